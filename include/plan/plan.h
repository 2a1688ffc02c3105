/* The planner: a pure function that keeps the placement rules of pbspin(7). */
#pragma once

#include "host/machine.h"

/* A mapping from the launcher's line. UNIT_HOST leaves the places to the rules. */
struct mapping {
    enum { UNIT_HOST, UNIT_PACKAGE, UNIT_NUMA, UNIT_L3, UNIT_CORE } unit;
    size_t ranks; /* on each unit in turn; 0 deals them out one by one */
};

struct request {
    size_t ranks;
    size_t threads;       /* per rank, or 0 when unknown */
    bool threads_loose;   /* nobody asked for domains as narrow as that count */
    const size_t *widths; /* cores for each rank, or null to let the rules decide */
    const size_t *gpus;   /* for each of the machine's nodes, the GPUs that draw ranks; or null */
    struct mapping mapping;
};

struct domain {
    hwloc_bitmap_t cpus;
    hwloc_bitmap_t reserved; /* the part that later launches must keep off */
    hwloc_bitmap_t mems;     /* the NUMA nodes beside its cores, allowed or not */
    size_t cores;
    const struct core *first_core;
};

enum crowding { CROWDING_NONE, CROWDING_SHARED_CORES, CROWDING_SHARED_CPUS };

struct plan {
    struct domain *domains;
    size_t ranks;
    enum crowding crowding;
};

/* The cores that it takes to give every thread its own. */
size_t request_cores(const struct request *request);

/* How many of a mapping's units have a CPU of `share`. */
size_t plan_count_units(const struct machine *machine, hwloc_const_bitmap_t share,
                        struct mapping mapping);

/* `share` must hold a CPU of the machine, and the request a rank. The arena owns the result. */
struct plan plan_make(const struct machine *machine, hwloc_const_bitmap_t share,
                      const struct request *request);
