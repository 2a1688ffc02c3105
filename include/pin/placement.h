/* From what a launch needs of a host to what each of its ranks gets there. */
#pragma once

#include "pbs/share.h"
#include "pin/handoff.h"
#include "plan/plan.h"

/* What there is to place ranks on. */
struct host {
    struct share share;
    hwloc_const_bitmap_t cpus;     /* the part of the share that --cpus and --exclude leave */
    const struct machine *machine; /* NULL until it is needed */
    struct grant grant;            /* only with --gpus */
    struct devices nics;           /* only with --nics, and if there is a choice */
};

/* What a launch needs of a host. */
struct demand {
    size_t ranks;
    /*
     * One rank that plans for itself, as nobody knows how many will come. It gets no more cores
     * than it has threads. If `turns` is not 0, it prefers the place of rank `turn` among that
     * many.
     */
    bool alone;
    size_t turn, turns;
    struct threads threads;
    struct numbers rank_threads; /* by rank, where they differ; 0 for none */
    bool threaded;               /* the program is known to use the thread count that it is given */
    bool threads_told;           /* lowering that count needs no message here */
    size_t slots;     /* the job's here; as many threads may share cores without a warning */
    bool slots_exact; /* the scheduler has said so, and they are not just a lower bound */
    struct mapping mapping;
    const char *spreading; /* a better remedy for crowding than more cores, or NULL */
};

/* What one rank gets. */
struct assignment {
    hwloc_const_bitmap_t cpus;
    hwloc_const_bitmap_t mems; /* within cpuset.mems */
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
};

/* How many of `cpus` count for PBS's threads. A cpuset may hold siblings that weren't asked for. */
size_t demand_cpus(const struct demand *demand, size_t cpus);

/* Queues its messages. */
struct placement placement_make(const struct host *host, const struct settings *settings,
                                const struct demand *demand, struct reserved taken);

/* Queues the warning for a rank whose threads outnumber its CPUs. */
void tell_too_many_threads(size_t rank, size_t threads, size_t cpus);

void tell_lowered_threads(const struct demand *demand, const char *count);

/* The warning for ranks that choose their own CPUs, given the tool that they use. */
#define BINDS_ITSELF                                                                               \
    "standing aside, as the ranks bind themselves with %s; drop that to let pbspin place them"

/* The two below are in placement_devices.c. */

/* The GPUs to plan for. It leaves out busy ones, for as long as every rank can still have one. */
struct devices placement_gpus(const struct host *host, struct reserved taken, size_t ranks);

/* Gives the planned ranks their `gpus` and the host's adapters. */
void placement_assign_devices(struct placement *placement, const struct host *host,
                              const struct demand *demand, struct devices gpus);
