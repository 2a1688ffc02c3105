/*
 * The per-host record: one private file with a slot for each of a user's ranks. It keeps launches
 * side by side off each other's cores, and lets one rank plan for all its neighbours. A slot lives
 * as long as the process that holds it, so nothing has to clean up.
 */
#pragma once

#include "base/set.h"
#include "mpi/rank.h"

enum reservation_state {
    RESERVATION_PLANNED, /* reserved for a rank that has not come yet */
    RESERVATION_OFFERED, /* for a rank that may never come; the next plan withdraws it */
    RESERVATION_TAKEN,
    RESERVATION_TOLD, /* no rank's: it marks a message as said */
};

struct reservation {
    uint64_t launch;
    struct process holder;
    enum reservation_state state;
    size_t rank, cores, threads;
    const char *cpus; /* empty if the rank can't be bound */
    const char *reserved, *mems, *gpu;
    size_t offset; /* in the file */
};

struct record {
    int fd; /* -1 if the record can't be kept: it then works in memory, and `problem` says why */
    const char *problem;
    struct reservation *slots;
    size_t count;
};

/* What other launches hold. */
struct busy {
    hwloc_bitmap_t cpus;
    struct words gpus;
};

enum record_use { RECORD_READ, RECORD_WRITE };

/* Opens and locks the record in `directory`, or with NULL in /dev/shm. */
struct record record_open(const char *directory, enum record_use use);
void record_close(struct record *record);

/* Drops the slots of dead processes, and returns what the rest reserve. */
struct busy record_sweep(struct record *record);

/* Adds in memory. Strings that are NULL count as empty. */
void record_add(struct record *record, struct reservation slot);
void record_save(struct record *record);

/* The slot that `holder` has taken already, or NULL. */
const struct reservation *record_held_by(const struct record *record, struct process holder);

/*
 * Gives `holder` a launch's slot for `rank`, or with UNKNOWN_RANK its next one; NULL if there is
 * none. `recycle` allows a slot whose rank has ended, for a daemon that starts ranks again.
 */
const struct reservation *record_take(struct record *record, uint64_t launch, size_t rank,
                                      struct process holder, bool recycle);

/* True for the first caller with this `topic`, for as long as that `holder` lives. */
bool record_first_to_tell(struct record *record, uint64_t topic, struct process holder);

/* Adds the slots in a file's bytes, up to the first damaged one. */
void record_decode(struct record *record, struct text bytes);
