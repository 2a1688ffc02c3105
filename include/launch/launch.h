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

/* Whether hooks are for launchers that are still to come, in a script or a shell. */
bool launch_awaits_launcher(const struct launch *launch);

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

/* Decides, and does all but the exec. It reserves and binds only if the command is to run now. */
struct outcome launch_act(const struct launch *launch);
