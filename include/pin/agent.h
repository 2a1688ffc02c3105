/* The agent: binds the one rank that it is about to become. */
#pragma once

#include "mpi/rank.h"
#include "pin/handoff.h"

/*
 * Binds this process, and returns the changes that its program is to start with. A rank that can't
 * be bound still runs, unless --strict is given. `threads` is -t, or 0.
 */
struct changes agent_bind(const struct handoff *handoff, const struct rank *rank, size_t threads,
                          char **command);

/* Takes pbspin's hooks out of a rank's environment. */
void agent_clean(struct changes *changes);

/*
 * pbs_attach resets the mask, so the agent has to come after it. If `command` has it, returns the
 * command with an agent put there; else NULL.
 */
char **agent_after_attach(const struct handoff *handoff, char **command);
