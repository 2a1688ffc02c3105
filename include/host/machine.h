/* A host's cores and the borders between them, flattened from hwloc's tree. */
#pragma once

#include "base/set.h"
#include "host/device.h"

/* From the costliest border to cross to the cheapest. */
enum border { BORDER_NUMA, BORDER_PACKAGE, BORDER_L3, BORDER_COUNT };

struct core {
    hwloc_const_bitmap_t cpus;
    size_t inside[BORDER_COUNT]; /* which node, package and L3 cache, counted from 0 */
    bool slow;
};

/* A NUMA node as placement sees it: DDR and HBM on the same cores are one. */
struct numa {
    hwloc_bitmap_t cpus, mems;
};

struct machine {
    bool live; /* this host, not a description of one */
    hwloc_const_bitmap_t cpus;
    hwloc_const_bitmap_t mems; /* the NUMA nodes that memory may come from */
    struct core *cores;        /* sorted by `inside`, so neighbours are adjacent */
    struct numa *numa;
    struct devices devices; /* only if devices were asked for */
    size_t core_count, numa_count, package_count;
};

/*
 * Loads an hwloc XML file or synthetic string, where a bad one is fatal, or with null discovers
 * this host, returning null if that fails. PCI devices cost milliseconds, so they must be asked
 * for.
 */
struct machine *machine_discover(const char *description, bool with_devices);

/* In machine_cache.c. The same, but this host is discovered only once for a job. */
const struct machine *machine_load(const char *description, bool with_devices);

/* How many cores have a CPU in `cpus`. */
size_t machine_count_cores(const struct machine *machine, hwloc_const_bitmap_t cpus);

/* Those cores, as indexes into machine->cores. */
hwloc_bitmap_t machine_cores_of(const struct machine *machine, hwloc_const_bitmap_t cpus);
