/* The share: the CPUs of this host that a launch may use. */
#pragma once

#include "pbs/gpu.h"

struct share {
    hwloc_bitmap_t held; /* the job's CPUs; NULL if they can't be known, and `source` says why */
    hwloc_bitmap_t cpus; /* those that --cpus and --exclude leave */
    hwloc_bitmap_t mems; /* cpuset.mems, or NULL */
    struct gpus gpus;    /* only with --gpus */
    const char *source;
    const char *group; /* the job's level of the cgroup path, or NULL */
    bool masked;       /* an affinity mask decides `held`, or narrows it */
    bool contested;    /* a job without a cpuset: others may be on the same CPUs */
};

/* For the process in front of the launcher. */
struct share share_of_launcher(const char *job);

/* For a rank, which may have been started outside the job, or by a pinned daemon. */
struct share share_of_rank(const char *job, const struct options *options, const struct rank *rank);

struct share share_of_whole(const struct machine *machine);

/* Applies --cpus and --exclude. If they leave nothing, keeps all and returns a message. */
const char *share_narrow(struct share *share, const struct options *options);

/* With --gpus, fills in `gpus`. `rank` is NULL on the first host. */
void share_add_gpus(struct share *share, const char *job, const struct machine *machine,
                    const struct options *options, const struct rank *rank);

/* Whether a contested share may be pinned all the same. Warns if not. `machine` may be NULL. */
bool share_may_be_pinned(const struct share *share, const struct options *options,
                         const struct machine *machine);
