/* The thread count, and whose word it is. */
#pragma once

#include "base/changes.h"

#define THREADS_VARIABLE "OMP_NUM_THREADS"

struct threads {
    const char *value; /* as OpenMP gets it, or NULL */
    size_t count;      /* 0 when unknown */
    bool from_pbs;     /* PBS's default, which pbspin may lower; any other count is the user's */
};

/* Reads a value of OMP_NUM_THREADS, given that of NCPUS. Either may be NULL. */
struct threads threads_parse(const char *value, const char *ncpus);

/* The count in the environment. */
struct threads threads_here(void);

/*
 * A rank's count on a host other than the `first`: its own, or the first host's where the launcher
 * didn't forward that. `daemon` is the environment of the launcher's daemon.
 */
struct threads threads_of_far_rank(struct threads first, struct words daemon, bool forwarded);

/* Drops inherited thread bindings that name CPUs or ignore the mask. `bind` is --bind-threads. */
void threads_set_binding(struct changes *changes, bool bind);

/* Sets the thread count, unless it is 0, which stands for none given. */
void threads_export(struct changes *changes, size_t count);
