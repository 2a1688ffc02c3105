/* The first host's work on a command: gather facts, decide, act. */
#pragma once

#include "launch/decide.h"
#include "launch/invocation.h"
#include "pin/placement.h"
#include "pin/rank_map.h"

/* All that gather.c finds out. */
struct launch {
    char **command;
    char **launcher_word; /* within `command`, behind wrappers such as env */
    struct launcher launcher;
    struct facts facts;
    struct changes undone; /* what an earlier pbspin had exported */
    struct messages messages;

    /* These are empty for a command that passes through, unless it is a dry run. */
    struct handoff handoff; /* but this always has the options and the job's id */
    struct resources resources;
    struct holdings holdings;
    struct rank_map map;
    struct workload workload;
};

/* Also takes what an earlier pbspin exported out of this process. Wrong usage is fatal. */
struct launch launch_gather(const struct invocation *invocation);

/* As many ranks as this host has cores for. */
size_t launch_ranks_that_fill(const struct launch *launch);

/* The name that ps(1) shows while pbspin waits for cores. */
#define WAITER_NAME "waiting-pbspin"

/* Whether hooks are for launchers that are still to come, in a script or a shell. */
bool launch_awaits_launcher(const struct launch *launch);

/* What wait.c has obtained for a task or a launch that waits. */
struct turn {
    bool taken;                 /* false for anything that doesn't wait */
    struct placement placement; /* has ranks if some run here, and can be pinned */
};

/*
 * Gathers the facts, and waits for cores if the options say so. Where pbspin chooses the hosts, the
 * facts are those of a line that names them.
 */
struct launch launch_in_turn(const struct invocation *invocation, struct turn *turn);

enum route {
    ROUTE_NONE,
    ROUTE_VARIABLES, /* the MPI is given the plan, with or without the agent */
    ROUTE_AGENT,
};

/* What act.c has made of a launch. */
struct outcome {
    struct decision decision;
    enum route route;
    struct placement placement; /* has ranks if this host was planned here */
    struct handoff handoff;     /* as the agents get it */
    char **command;
    struct changes changes;
    struct messages messages;
};

/* What was done, in a word, and why, for a report or a site's log. */
const char *outcome_action(const struct outcome *outcome);
const char *outcome_reason(const struct outcome *outcome);

/* Decides, and does all but the exec. It reserves and binds only if the command is to run now. */
struct outcome launch_act(const struct launch *launch, const struct turn *turn);
