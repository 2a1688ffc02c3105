/*
 * Reservations keep a job's launches and tasks off each other's cores and GPUs. Each is a lock on
 * one byte of a file in the record, so it lasts exactly as long as its process. Nobody holds the
 * file as a whole: a launch plans, tries to take its part, and plans again if another was quicker.
 */
#pragma once

#include "pin/enclosure.h"

struct reserved {
    hwloc_const_bitmap_t cpus, gpus;
};

struct reservations {
    int fd; /* -1 without a record; nothing is ever reserved then */
    /* The CPUs of an enclosure are reserved anew among the processes inside it. */
    struct enclosure outer;
    /* When all cores are taken, ranks that come one at a time fill them again in further layers. */
    size_t layer;
};

struct reservations reservations_open(struct enclosure outer);

/* What other processes hold. */
struct reserved reservations_read(const struct reservations *reservations);

/* Takes all of `wanted`, or nothing if another process holds any of it. */
bool reservations_take(const struct reservations *reservations, struct reserved wanted);

/* Holds `wanted` along with whoever else does. */
void reservations_join(const struct reservations *reservations, struct reserved wanted);

void reservations_release(const struct reservations *reservations, struct reserved held);

/*
 * Sleeps until all who came earlier, and wait for the same `cpus`, have had their turn. Closing the
 * descriptor that it returns ends this one's.
 */
int reservations_queue(const struct reservations *reservations, hwloc_const_bitmap_t cpus);

/* Sleeps until some of `taken` may have come free. */
void reservations_await(const struct reservations *reservations, struct reserved taken);

/*
 * A GPU can be reserved many times over. These count its holders, and give the next one's member.
 */
size_t reserved_gpu_load(struct reserved taken, unsigned gpu);
unsigned reserved_gpu_member(struct reserved taken, unsigned gpu);
