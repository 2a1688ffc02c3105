/* The ranks that run on this host now, whoever started them. */
#pragma once

#include "base/set.h"
#include "mpi/rank.h"

struct running_thread {
    pid_t id;
    hwloc_bitmap_t cpus;
    bool busy;
};

/* A rank with all its processes, as it may be a script around the program. */
struct running_rank {
    struct rank rank;
    struct process program; /* the youngest of them */
    struct running_thread *threads;
    size_t thread_count;
};

struct running_ranks {
    const char *job;   /* NULL outside a job */
    const char *group; /* the job's level of the cgroup path, if one of its processes shows it */
    bool job_seen;
    struct running_rank *ranks; /* by launch, then by number */
    size_t count;
};

/* With NULL, takes the one job that has ranks here, if any. Watches threads for a tenth of a
 * second. */
struct running_ranks running_ranks_find(const char *job);
