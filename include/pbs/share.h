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

/* A cgroup's cpuset. `cpus` is null if it has none. */
struct job_group {
    const char *path;
    hwloc_const_bitmap_t cpus, mems;
    bool in_child; /* it is one task's, and narrower than the job's */
};

/* What was read of this host. */
struct share_evidence {
    struct job_group own;       /* the one that this process is in, if that is the job's */
    struct job_group hinted;    /* the one with the same path as on the first host */
    struct job_group found;     /* one that a search has shown to be the job's */
    hwloc_const_bitmap_t reach; /* the CPUs that the kernel would let this process use */
    bool in_container;          /* a cgroup namespace hides the name of a narrower cpuset */
    bool container_in_job;      /* that namespace was made inside a job */
    bool beside_jobs;           /* batch jobs run here, and this process is in none of them */
};

/* How sure it is that no other job runs on the CPUs. */
enum tenure {
    TENURE_OWN,       /* the job's cpuset, or a host without batch jobs */
    TENURE_CONTAINER, /* a cpuset with a hidden name, which may be the job's */
    TENURE_HOST,      /* a job without a cpuset */
    TENURE_NO_JOB,    /* no sign of a job, on a host that runs some */
};

struct share {
    hwloc_const_bitmap_t held; /* the job's CPUs; if null, `source` says why they are unknown */
    hwloc_const_bitmap_t mask; /* a narrower affinity mask, or null */
    hwloc_const_bitmap_t mems; /* cpuset.mems, or null */
    const char *source;
    const char *cgroup; /* the job's level of the cgroup path, or null */
    enum tenure tenure;
    bool in_child; /* `held` is only the cpuset of one of the job's tasks */
    bool bounds;   /* the CPUs outside `held` belong to others */
};

struct share_evidence share_read(struct share_hints hints);

/* A pure function. */
struct share share_from(struct share_hints hints, const struct share_evidence *evidence);
