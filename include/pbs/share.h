/* The share: the CPUs of this host that a launch may use. */
#pragma once

#include "base/set.h"

/* What is known before looking. Any of it may be missing. */
struct share_hints {
    const char *job;
    bool told;                   /* the first host has looked, so a NULL `cgroup` means none */
    const char *cgroup;          /* the job's level of the cgroup path there */
    hwloc_const_bitmap_t mask;   /* the affinity mask around pbspin */
    hwloc_const_bitmap_t domain; /* of the rank or task that pbspin runs inside */
};

struct share {
    hwloc_const_bitmap_t
        held; /* the job's CPUs; NULL if they can't be known, and `source` says why */
    hwloc_const_bitmap_t mask; /* a narrower affinity mask, or NULL */
    hwloc_const_bitmap_t mems; /* cpuset.mems, or NULL */
    const char *source;
    const char *cgroup; /* the job's level of the cgroup path, or NULL */
    bool contested;     /* a job without a cpuset: others may be on the same CPUs */
};

struct share share_find(struct share_hints hints);
