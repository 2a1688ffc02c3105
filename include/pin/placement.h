/* A host's plan for one launch, made the same way on either route. */
#pragma once

#include "pbs/share.h"
#include "pbs/threads.h"
#include "pin/record.h"
#include "plan/plan.h"

/* What a launch needs of this host. */
struct demand {
    size_t ranks;
    bool open_ended; /* `ranks` is only a limit: plan as many narrow domains as there is room for */
    struct threads threads;
    struct numbers segment_threads; /* by rank, where colon segments differ; 0 for none */
};

struct placement {
    struct plan plan;     /* its `mems` are all within cpuset.mems */
    hwloc_bitmap_t taken; /* the part of the share that other launches reserve */
    size_t *threads;      /* by rank; 0 when unknown */
    size_t lowered;       /* PBS's thread count after lowering, or 0 if it stands */
    bool lowered_unevenly;
    struct gpu *gpus; /* by rank, or NULL */
    struct words warnings;
};

struct placement placement_make(const struct machine *machine, const struct share *share,
                                const struct options *options, const struct demand *demand,
                                struct busy busy);

/* Queues its messages. Until then a placement can be dropped without a trace. */
void placement_tell(const struct placement *placement, const struct options *options);

/* Adds a slot like `pattern` for each rank, and saves the record. */
void placement_reserve(const struct placement *placement, struct record *record,
                       struct reservation pattern);

/* The warning for a rank whose threads outnumber its CPUs. */
const char *too_many_threads(size_t rank, size_t threads, size_t cpus);

/* Queues a note if the record could not be kept. */
void tell_if_unrecorded(const struct record *record);
