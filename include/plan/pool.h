/* The planner's two ways to divide a pool of cores. */
#pragma once

#include <stdint.h>

#include "plan/plan.h"

constexpr size_t NOBODY = SIZE_MAX;

/* The cores to plan on, in the machine's order. */
struct pool {
    const struct machine *machine;
    hwloc_const_bitmap_t share;
    struct core *cores;
    size_t count;
};

/*
 * Rules 3 to 5: gives rank i widths[i] whole cores, which the pool must have. Returns the rank that
 * owns each core, or NOBODY.
 */
size_t *divide_cores(const struct pool *pool, const struct request *request, const size_t *widths);

/* Rule 7: gives out hardware threads in proportion to `needs`, filling in each domain's `cpus`. */
void divide_hardware_threads(const struct pool *pool, const size_t *needs, struct plan *plan);
