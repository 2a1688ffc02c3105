/* Choosing network adapters, through the variables of UCX, NCCL, libfabric and Cray MPICH. */
#pragma once

#include "base/text.h"
#include "host/device.h"

/* The adapters that the user's own lists allow. */
struct devices network_allowed(struct devices nics);

/*
 * The settings for one rank, as changes_add_settings() takes them. `chosen` has the indexes into
 * `nics` for each of the host's `ranks`; with 0 ranks, it has those of this rank alone.
 */
const char *network_settings(struct devices nics, const struct numbers *chosen, size_t rank,
                             size_t ranks);

/* The adapters that this process's variables select for local rank `rank`, or null. */
const char *network_selection(size_t rank);
