/* The thread count, and whose word it is. */
#pragma once

#include "base/changes.h"
#include "mpi/rank.h"

#define THREADS_VARIABLE "OMP_NUM_THREADS"

struct threads {
    const char *value; /* as OpenMP gets it, or NULL */
    size_t count;      /* 0 when unknown */
    bool from_pbs;     /* PBS's default, which pbspin may lower; any other count is the user's */
};

/* Reads a value of OMP_NUM_THREADS, given that of NCPUS. Either may be NULL. */
struct threads threads_parse(const char *value, const char *ncpus);

/* From -t, else from the environment. */
struct threads threads_here(const struct options *options);

/* A rank's count: its own, or the first host's where the launcher didn't forward that. */
struct threads threads_of_rank(const struct options *options, const struct rank *rank);

/* The count that a rank runs with in a domain of so many cores. */
size_t threads_in_domain(struct threads threads, size_t cores);

/* Drops inherited bindings that name CPUs. `bind` is --bind-threads. */
void threads_set_binding(struct changes *changes, bool bind);
