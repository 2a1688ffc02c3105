/* What this host has to place ranks on. The first host and the agents find it in the same way. */
#pragma once

#include "mpi/rank.h"
#include "pbs/holding.h"
#include "pbs/share.h"
#include "pin/handoff.h"

struct resources {
    struct share share;
    hwloc_const_bitmap_t cpus; /* the part of the share that --cpus and --exclude leave */
    bool spares;               /* only a site's --exclude makes that less than the share */
    const char *empty_choice;  /* says which of those left nothing, and so is ignored; or null */
    const struct machine *machine; /* null if hwloc does not find the share */
    struct grant grant;            /* only with --gpus */
    struct devices nics;           /* only with --nics */
};

/* Goes by --topology, if that is given. `rank` is null in front of the launcher. */
struct resources resources_find(const struct handoff *handoff, const struct rank *rank);

/* Why this host's CPUs are not the job's to pin on, or null if they are. */
const char *resources_obstacle(const struct resources *resources, const struct handoff *handoff);

/* Where a process may run that gets no domain of its own. */
hwloc_const_bitmap_t resources_unpinned_cpus(const struct resources *resources,
                                             const struct options *options);
