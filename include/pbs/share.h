/* The share: the CPUs of this host that a launch may use. */
#pragma once

#include "base/set.h"

/* What is known before looking. Any of it may be missing. */
struct share_hints {
    const char *job;
    const char *cgroup;          /* the job's level of the cgroup path on the first host */
    hwloc_const_bitmap_t mask;   /* the affinity mask around pbspin */
    hwloc_const_bitmap_t domain; /* of the rank or task that pbspin runs inside */
};

/* How sure it is that no other job runs on the CPUs. */
enum tenure {
    TENURE_OWN,       /* the job's cpuset, or a host without batch jobs */
    TENURE_CONTAINER, /* a cpuset with a hidden name, which may be the job's */
    TENURE_HOST,      /* a job without a cpuset */
    TENURE_NO_JOB,    /* no sign of a job, on a host that runs some */
};

struct share {
    hwloc_const_bitmap_t
        held; /* the job's CPUs; NULL if they can't be known, and `source` says why */
    hwloc_const_bitmap_t mask; /* a narrower affinity mask, or NULL */
    hwloc_const_bitmap_t mems; /* cpuset.mems, or NULL */
    const char *source;
    const char *cgroup; /* the job's level of the cgroup path, or NULL */
    enum tenure tenure;
    bool in_child; /* `held` is only the cpuset of one of the job's tasks */
};

struct share share_find(struct share_hints hints);
