/*
 * The roster: the assignments of all of a launch's ranks on this host. The first rank to come plans
 * and writes it to the record. Each rank locks its own line, and the roster holds while any lives.
 */
#pragma once

#include "pin/claim.h"

/*
 * The assignment for local rank `number`, or for whichever is free if that is UNKNOWN_RANK. Its
 * `cpus` are null if the host can't be pinned. `launch` is a text that all the launch's ranks here
 * have in common. Only a rank that plans gets messages.
 */
struct assignment roster_take(const char *launch, size_t number, struct handoff handoff,
                              const struct rank *rank, const struct workload *workload,
                              struct messages *messages);
