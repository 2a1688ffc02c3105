/*
 * One plan for all the ranks of a launch on this host. The first to come makes it and writes it to
 * the record; each rank then locks its own line. The plan holds while any of them lives.
 */
#pragma once

#include "pin/host_plan.h"

/*
 * The assignment for local rank `number` of `demand`, or for whichever is free if that is
 * UNKNOWN_RANK. Its `cpus` are NULL if the host can't be pinned. `launch` is a text that all the
 * launch's ranks here have in common. Only the first rank is left with messages to print.
 */
struct assignment shared_plan_take(const char *launch, size_t number, const struct handoff *handoff,
                                   const struct rank *rank, const struct demand *demand);
