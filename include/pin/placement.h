/* From a launch's ranks and threads on a host to what each of those ranks gets. */
#pragma once

#include "pin/resources.h"

/* What a launch will run on one host. */
struct workload {
    size_t ranks;
    /*
     * It is one rank that plans for itself, as nobody knows how many will come, and gets no more
     * cores than it has threads. If `turns` is not 0, it prefers the cores that rank `turn` would
     * have among that many.
     */
    bool alone;
    size_t turn, turns;
    struct threads threads;
    struct numbers rank_threads; /* by rank, where they differ; 0 for none */
    bool threaded;               /* the program is known to use the thread count that it is given */
    bool gpu_by_local_rank;      /* a rank takes the GPU that has its number among those it sees */
    size_t slots;     /* the job's here; as many threads may share cores without a warning */
    bool slots_exact; /* the scheduler has said so, and they are not just a lower bound */
};

/* Adds this host's slots and its chunks' threads, as the scheduler set them, and -t auto. */
void workload_add_holding(struct workload *workload, const struct handoff *handoff);

/* The cores for a rank that gets no more than it needs. */
size_t workload_width(const struct workload *workload, const struct options *options, size_t rank);

/* What one rank gets. */
struct assignment {
    hwloc_const_bitmap_t cpus;
    hwloc_const_bitmap_t share; /* all that its launch may use */
    hwloc_const_bitmap_t mems;  /* within cpuset.mems */
    struct reserved reserved;
    size_t threads;       /* 0 when unknown */
    const char *settings; /* select its devices; as changes_add_settings() takes them */
    struct words gpus;    /* their addresses */
    struct words nics;    /* their names */
};

struct placement {
    struct plan plan; /* has no ranks if the host can't be pinned */
    struct assignment *ranks;
    struct reserved taken;    /* by other launches */
    struct reserved reserved; /* by this one */
    bool worth_waiting; /* it shares a GPU, or crosses a NUMA border, only because of others */
    bool apart;         /* it keeps off what is taken */
    struct messages messages;
};

/* Places the ranks beside what is `taken`. It reserves nothing. */
struct placement placement_make(const struct resources *resources, const struct handoff *handoff,
                                const struct workload *workload, struct reserved taken);

void tell_too_many_threads(struct messages *messages, size_t rank, size_t threads, size_t cpus);
void tell_lowered_threads(struct messages *messages, const struct handoff *handoff,
                          const char *count);

/* The two below are in placement_devices.c. */

/* The GPUs to plan for. It leaves out busy ones, for as long as every rank can still have one. */
struct devices placement_gpus(const struct resources *resources, struct reserved taken,
                              size_t ranks);

/* Gives the planned ranks their `gpus` and the host's adapters. */
void placement_assign_devices(struct placement *placement, const struct resources *resources,
                              const struct workload *workload, struct devices gpus, bool one_each);
