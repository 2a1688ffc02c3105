/* The thread count, and whose word it is. */
#pragma once

#include "base/changes.h"

#define THREADS_VARIABLE "OMP_NUM_THREADS"

enum origin {
    ORIGIN_USER,  /* found in the environment or on the launcher's line; or there is no count */
    ORIGIN_TYPED, /* -t COUNT */
    ORIGIN_PBS,   /* PBS's default, which pbspin may lower */
    ORIGIN_AUTO,  /* -t auto, which has no count until the rank has its cores */
};

struct threads {
    const char *value; /* as OpenMP gets it, or null */
    size_t count;      /* 0 when unknown */
    enum origin origin;
};

/* Reads a value of OMP_NUM_THREADS, given that of NCPUS. Either may be null. */
struct threads threads_parse(const char *value, const char *ncpus);
struct threads threads_of_count(size_t count, enum origin origin);

/* The count in the environment. */
struct threads threads_here(void);

/* Whether it is left to pbspin to fit the count to a rank's cores. */
bool threads_are_adjustable(struct threads threads);

/* The count if the user chose it, and else 0. */
size_t threads_chosen(struct threads threads);

/*
 * The count for a rank that has so many `cores` and `cpus`, or 0 if there is none. `all_fit` says
 * that the job has a CPU for each thread of the host's ranks.
 */
size_t threads_for_rank(struct threads threads, bool all_fit, size_t cores, size_t cpus);

/*
 * A rank's count: its own, or the `first` host's where the launcher didn't forward that. `daemon`
 * is the environment of the launcher's daemon on another host, and null on the first.
 */
struct threads threads_of_rank(struct threads first, const struct words *daemon, bool forwarded);

/* Sets the thread count, unless it is 0, which stands for none given. */
void threads_export(struct changes *changes, size_t count);
