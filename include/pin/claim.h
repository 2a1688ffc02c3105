/* Taking cores for a launch beside the job's others, and moving onto them. */
#pragma once

#include "pin/placement.h"

/* The record's reservations, as this launch sees them. A described machine has none. */
struct reservations claim_reservations(const struct handoff *handoff);

/* Why a site's default is not to bind these ranks, or null. */
const char *site_objection(const struct resources *resources, const struct handoff *handoff,
                           const struct workload *workload);

/*
 * Places the ranks, and reserves their cores if the command is to run now. If the host can't be
 * pinned, a message says why.
 */
struct placement claim_cores(const struct resources *resources, const struct handoff *handoff,
                             const struct workload *workload);

/* The same for what waits. It returns false, having reserved nothing, while too little is free. */
bool claim_if_free(struct reservations *reservations, const struct resources *resources,
                   const struct handoff *handoff, const struct workload *workload,
                   struct placement *placement);

/*
 * Binds this process, and adds the changes that its program is to start with. `enclosure` has its
 * kind and its holder. Returns false, with a message, if the kernel refuses.
 */
bool occupy(const struct assignment *own, const struct handoff *handoff, struct threads threads,
            struct enclosure enclosure, struct changes *changes, struct messages *messages);
