/* The first host's work: from the options to the changes that make the launcher place its ranks. */
#pragma once

#include "mpi/launcher.h"
#include "pin/placement.h"

enum route { ROUTE_NONE, ROUTE_VARIABLES, ROUTE_AGENT };

struct launch {
    const struct options *options;
    const char *job;
    struct launcher launcher;
    struct share share;
    struct demand demand;
    const struct machine *machine; /* loaded only if needed; always for a dry run */
    struct placement placement;    /* has ranks on the variables route, and in a dry run */
    enum route route;
    const char *unreachable; /* why no hook will fire, or NULL */
    struct changes changes;
};

/* Queues its warnings. Only MODE_LAUNCH reserves cores. Wrong usage is fatal. */
struct launch launch_prepare(const struct options *options);

/*
 * The agent route, in launch_agents.c: switches the MPI's binding off and exports the hooks. With
 * ROUTE_NONE, agents bind nothing, and start only to raise the locked-memory limit on other hosts.
 */
void launch_leave_to_agents(struct launch *launch, bool may_leave_host);

/* The launch's options, with what only this host knows. */
struct options launch_agents_options(const struct launch *launch);
