/* Taking cores for a launch beside the job's others, and moving onto them. */
#pragma once

#include "pin/placement.h"

enum claim { CLAIM_NOTHING, CLAIM_NOW, CLAIM_IN_TURN };

/* The record's reservations, as this launch sees them. A described machine has none. */
struct reservations claim_reservations(const struct handoff *handoff);

/* Places the ranks, and reserves their cores. If the host can't be pinned, a message says why. */
struct placement claim_cores(const struct resources *resources, const struct handoff *handoff,
                             const struct workload *workload, enum claim claim);

/*
 * Binds this process, and adds the changes that its program is to start with. `enclosure` has its
 * kind and its holder. Returns false, with a message, if the kernel refuses.
 */
bool occupy(const struct assignment *own, const struct handoff *handoff, struct threads threads,
            struct enclosure enclosure, struct changes *changes, struct messages *messages);
