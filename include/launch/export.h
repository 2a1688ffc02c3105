/* The variables that the launcher and the preload library read. */
#pragma once

#include "launch/launch.h"

/* Gives the MPI a placement as fixed CPU sets. Returns why that can't be done, or null. */
const char *export_fixed_sets(const struct launch *launch, const struct placement *placement,
                              struct changes *changes);

/* Switches the MPI's own binding off. */
void export_unbinding(const struct launch *launch, bool with_agent, struct changes *changes);

/* Why no hook can carry this hand-off, or null. */
const char *hooks_problem(const struct handoff *handoff);

/* Whether the user has written "pbspin --rank" on the line. */
bool has_own_agents(const struct launch *launch);

/* Why the hooks would not reach the ranks, or null. */
const char *hooks_obstacle(const struct launch *launch);

/* Adds the hooks that start the agents. With `catching`, launchers in scripts are caught too. */
void export_hooks(const struct launch *launch, const struct handoff *handoff, bool catching,
                  struct changes *changes);

/* Exports only what it takes to catch a launcher, so that a job without one notices nothing. */
void export_site_hooks(const struct options *options, struct changes *changes);
