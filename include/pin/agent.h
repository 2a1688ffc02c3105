/* The agent: binds the one rank that it is about to become. */
#pragma once

#include "mpi/rank.h"
#include "pin/handoff.h"

/* The warning for ranks that choose their own CPUs, given the tool that they use. */
#define BINDS_ITSELF                                                                               \
    "standing aside, as the ranks bind themselves with %s; drop that to let pbspin place them"

/*
 * Binds this process, prints the `earlier` messages and its own, and returns the changes that its
 * program is to start with. A rank that can't be bound still runs, unless --strict is given.
 */
struct changes agent_bind(const struct handoff *handoff, const struct rank *rank, char **command,
                          struct messages earlier);

/* The words that start the agent, up to the rank's own command. */
struct words agent_command(const struct handoff *handoff);

/*
 * pbs_attach resets the mask, so the agent has to come after it. If `command` has it, returns the
 * command with an agent put there; else null.
 */
char **agent_after_attach(const struct handoff *handoff, char **command);
