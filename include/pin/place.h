/*
 * A pinned process's note to its descendants, and to --verify, of where pbspin put it. No MPI reads
 * it, and it means nothing on another host or in another job.
 */
#pragma once

#include <sys/types.h>

#include "base/set.h"

#define PLACE_VARIABLE "PBSPIN_PLACE"

struct place {
    hwloc_const_bitmap_t cpus; /* NULL if there is no place */
    pid_t holder;              /* the rank's or task's first process */
    bool open;                 /* launches from inside may use the whole share, not just `cpus` */
    size_t threads;            /* a count that pbspin chose for it, or 0 */
};

const char *place_encode(struct place place, const char *job);

/* `word` may be NULL. */
struct place place_decode(const char *word, const char *job);
