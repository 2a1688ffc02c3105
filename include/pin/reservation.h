/*
 * Reservations keep a job's launches and tasks off each other's cores and GPUs. Each is a lock on
 * one byte of a file in the record, so it lasts exactly as long as its process. Nobody holds the
 * file as a whole: a launch plans, tries to take its part, and plans again if another was quicker.
 */
#pragma once

#include "host/record.h"
#include "pin/enclosure.h"

struct reserved {
    hwloc_const_bitmap_t cpus, gpus;
};

struct spans {
    struct span *at;
    size_t count;
};

struct reservations {
    int fd; /* -1 without a record; nothing is ever reserved then */
    /* The CPUs of an enclosure are reserved anew among the processes inside it. */
    struct enclosure outer;
    /* When all cores are taken, ranks that come one at a time fill them again in further layers. */
    size_t layer;
    struct spans seen; /* the locks that were read since the last wait */
};

struct reservations reservations_open(struct enclosure outer);

/* What other processes hold. */
struct reserved reservations_read(struct reservations *reservations);

/* Takes all of `wanted`, or nothing if another process holds any of it. */
bool reservations_take(const struct reservations *reservations, struct reserved wanted);

/* Holds `wanted` along with whoever else does. */
void reservations_join(const struct reservations *reservations, struct reserved wanted);

void reservations_release(const struct reservations *reservations, struct reserved held);

/*
 * What the first host can only count, such as another host's cores, has numbered tallies. Reading
 * gives what other processes hold of the first `count`, and keeps them from adding to any until
 * this one has called reservations_close_tallies().
 */
size_t *reservations_read_tallies(struct reservations *reservations, size_t count);
void reservations_add(const struct reservations *reservations, size_t tally, size_t amount);
void reservations_close_tallies(const struct reservations *reservations);

/* Returns a descriptor, once all who came earlier for the same `key` have closed theirs. */
int reservations_queue(const char *key);

/* Sleeps until some of what was read is free. Returns false at the `deadline`; 0 is none. */
bool reservations_await(struct reservations *reservations, uint64_t deadline);

/* A GPU can have many holders. These count them, and give the set's member for the next. */
size_t reserved_gpu_load(struct reserved taken, unsigned gpu);
unsigned reserved_gpu_member(struct reserved taken, unsigned gpu);
