/* A job's control group. Paths are relative to the cpuset mount, and come from the kernel. */
#pragma once

#include <sys/types.h>

#include "base/set.h"

struct cpuset {
    hwloc_bitmap_t cpus; /* null if there is no cpuset */
    hwloc_bitmap_t mems; /* null if unknown */
};

/* The group that governs a process's cpuset, or null. */
const char *job_cgroup_of_process(pid_t pid);
/* The same, given the text of /proc/PID/cgroup. */
const char *job_cgroup_in_listing(const char *listing);

/* `path` cut off after the component that names the job, or null if none does. */
const char *job_cgroup_level(const char *path, const char *job);

/* The cpuset of `path`, or of its nearest parent that has one and still belongs to the job. */
struct cpuset job_cgroup_read(const char *path, const char *job);

/* Whether libcgroup finds a cpuset mount here. */
bool job_cgroup_is_mounted(void);

/* False if `level` may be a sibling subjob's: PBS Pro numbers those groups in its own way. */
bool job_cgroup_is_certain(const char *level, const char *job);

/* Looks through the mount for a job's group. Null if there is none. */
const char *job_cgroup_search(const char *job);

/* Whether any batch job has a group on this host, and whether `path` is inside one. */
bool job_cgroup_any(void);
bool job_cgroup_is_some_jobs(const char *path);

/* Whether this process's group is the root of a cgroup namespace, which hides its name. */
bool job_cgroup_is_hidden(void);
