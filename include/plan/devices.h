/*
 * GPUs draw ranks to their NUMA nodes before the plan is made. Devices go to the nearest ranks
 * after.
 */
#pragma once

#include "base/text.h"
#include "plan/plan.h"

/* For request.gpus. */
size_t *gpus_by_numa(struct devices gpus, const struct machine *machine,
                     hwloc_const_bitmap_t share);

/*
 * For each rank, the indexes of its GPUs, with the nearest first. Each gets `each` of them, which
 * there must be enough for unless that is 1. No GPU has two ranks more than another.
 */
struct numbers *gpus_assign(struct devices gpus, const struct machine *machine,
                            const struct plan *plan, size_t each);

/*
 * The index of the adapter nearest to `gpu`, or with null to `domain`. Among equals it is the one
 * with the least of `loads`, which it adds to.
 */
size_t nic_assign(struct devices nics, const struct machine *machine, size_t *loads,
                  const struct device *gpu, const struct domain *domain);
