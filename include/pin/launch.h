/* The first host's work: from what is asked to the changes that get the launcher's ranks placed. */
#pragma once

#include "mpi/launcher.h"
#include "pin/host_plan.h"
#include "pin/layout.h"

enum purpose { FOR_EXEC, FOR_SHELL, FOR_DRY_RUN, FOR_CHECK };

struct order {
    enum purpose purpose;
    char **command;
    const char *file; /* the command's file, if the preload library has caught it in a script */
    const char *mpi, *topology;
    size_t threads; /* -t, or 0 */
    bool insists;   /* pbspin's own line outweighs a "none" on the launcher's */
    bool off;       /* only undo what an earlier pbspin exported */
};

enum route {
    ROUTE_NONE,
    ROUTE_VARIABLES, /* the MPI is given the plan, with or without the agent */
    ROUTE_AGENT,
};

struct launch {
    struct order order;
    struct handoff handoff;
    struct launcher launcher;
    struct layout layout;
    struct host host;
    struct demand demand;
    bool is_program;            /* the command is itself placed, as the one rank of `placement` */
    bool guessed;               /* demand.ranks is */
    struct placement placement; /* has ranks if this host was planned here */
    enum route route;
    struct changes changes;
};

/* Queues its messages. Only FOR_EXEC reserves cores. Wrong usage is fatal. */
struct launch launch_prepare(struct order order, const struct handoff *handoff);

/* Takes out whatever an earlier pbspin exported, but for the variable `kept`, which may be NULL. */
void launch_undo(struct changes *changes, const char *kept);

/* In launch_facts.c. These fill in `host`, the hand-off's holdings, and all of `demand`. */

void launch_find_host(struct launch *launch);
void launch_find_holdings(struct launch *launch);
void launch_find_demand(struct launch *launch);

/* In task.c. */

/*
 * For --task: waits for cores, binds this process to them, and returns the program's changes. A
 * task that can never fit is fatal.
 */
struct changes launch_task(struct order order, const struct handoff *handoff);

/* Keeps a command that is no launcher to the share, or if it is threaded to cores of its own. */
void launch_place_program(struct launch *launch);

/* In export.c. */

/* Gives the MPI the plan as fixed CPU sets. Returns why that can't be done, or NULL. */
const char *launch_export_plan(struct launch *launch);

/* Switches the MPI's binding off unless it has the plan or the user's, and exports the hooks. */
void launch_export_hooks(struct launch *launch);

/* Exports only what it takes to catch a launcher, so that a job without one notices nothing. */
void launch_export_site_hooks(struct launch *launch);

/* Whether a site's hooks would reach the ranks of a launcher that pbspin knows. */
bool launch_is_reachable(const struct launch *launch);

/* Whether the hooks are for launchers that are still to come, in a script or a shell. */
bool launch_awaits_launcher(const struct launch *launch);
