/* GPUs draw ranks to their NUMA nodes before the plan is made, and go to the nearest ranks after.
 */
#pragma once

#include "host/gpu.h"
#include "plan/plan.h"

/* For request.gpus. */
size_t *gpus_by_numa(struct gpus gpus, const struct machine *machine, hwloc_const_bitmap_t share);

/* Each rank's GPU. No GPU has two ranks more than another. */
struct gpu *gpus_assign(struct gpus gpus, const struct machine *machine, const struct plan *plan);
