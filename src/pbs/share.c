#include "pbs/share.h"

#include <unistd.h>

#include "base/file.h"
#include "host/affinity.h"
#include "host/cgroup.h"
#include "host/record.h"

static struct share share_of_cgroup(const char *path, const char *job)
{
    const struct cpuset cpuset = job_cgroup_read(path, job);
    return (struct share){
        .held = cpuset.cpus,
        .mems = cpuset.mems,
        .source = path ? format("the cpuset %s", path) : NULL,
        .cgroup = cpuset.cpus ? job_cgroup_level(path, job) : NULL,
    };
}

static struct share read_own_cgroup(const char *path, const char *job)
{
    if (!job_cgroup_is_mounted()) {
        /* A container may have no cgroup mounted, yet the kernel confines it all the same. */
        const bool confined = job_cgroup_level(file_line("/proc/self/cpuset"), job) != NULL;
        return (struct share){.held = confined ? affinity_reach() : NULL};
    }
    struct share share = share_of_cgroup(path, job);
    hwloc_const_bitmap_t whole =
        share.held && !equal(path, share.cgroup) ? job_cgroup_read(share.cgroup, job).cpus : NULL;
    share.in_child = whole && !hwloc_bitmap_isequal(whole, share.held);
    return share;
}

/* libcgroup takes half a millisecond to start, so its answer is kept while the kernel agrees. */
static struct share share_of_own_cgroup(const char *job)
{
    enum { CPUS, MEMS, IN_CHILD, FIELDS };
    const char *path = job_cgroup_of_process(getpid());
    if (!job_cgroup_level(path, job))
        return (struct share){0};
    const int fd = record_open("cpuset", path);
    const struct words kept = words_split(record_read(fd), " ");
    struct share share = {0};
    if (kept.count == FIELDS && equal(kept.at[CPUS], set_format(affinity_reach()))) {
        share.held = set_parse(kept.at[CPUS], NULL);
        share.mems = set_parse(kept.at[MEMS], NULL);
        share.in_child = equal(kept.at[IN_CHILD], "1");
    } else if ((share = read_own_cgroup(path, job)).mems) {
        record_write(
            fd, format("%s %s %d", set_format(share.held), set_format(share.mems), share.in_child));
    }
    if (fd >= 0)
        close(fd);
    share.source = format("the cpuset %s", path);
    share.cgroup = job_cgroup_level(path, job);
    return share;
}

static struct share share_without_cpuset(void)
{
    struct share share = {.held = affinity_reach(),
                          .source = "the host; the job has no cpuset",
                          .tenure = TENURE_HOST};
    const char *online = file_line("/sys/devices/system/cpu/online");
    if (!job_cgroup_is_hidden() || equal(online, set_format(share.held)))
        return share;
    /* If the first process is outside the namespace, that was made inside the job. */
    const char *first = job_cgroup_of_process(1);
    share.source = "the cpuset of its cgroup namespace";
    share.tenure = first && starts_with(first, "/..") ? TENURE_OWN : TENURE_CONTAINER;
    return share;
}

static struct share share_in_job(struct share_hints hints)
{
    struct share share = share_of_own_cgroup(hints.job);
    if (share.held)
        return share;

    /* ssh starts ranks outside the job's cgroup. */
    const char *cgroup = hints.cgroup && job_cgroup_is_certain(hints.cgroup, hints.job)
                             ? hints.cgroup
                             : job_cgroup_search(hints.job);
    share = share_of_cgroup(cgroup ? cgroup : hints.cgroup, hints.job);
    if (share.held)
        return share;
    share = share_without_cpuset();
    if (hints.cgroup && share.tenure == TENURE_HOST)
        return (struct share){.source = format("cannot read the job's cpuset %s", hints.cgroup)};
    return share;
}

struct share share_find(struct share_hints hints)
{
    struct share share = {.held = hints.mask, .source = "the affinity mask"};
    if (hints.job)
        share = share_in_job(hints);
    else if (!getenv("SLURM_JOB_ID") && job_cgroup_any() &&
             !job_cgroup_is_some_jobs(job_cgroup_of_process(getpid())))
        share.tenure = TENURE_NO_JOB;
    if (hints.domain) {
        share.held = hints.domain;
        share.source = "the domain of the rank or task around it";
        share.tenure = TENURE_OWN;
    }
    if (!share.held)
        return share;

    hwloc_const_bitmap_t own = affinity_of(0);
    if (!hwloc_bitmap_isincluded(share.held, own))
        share.held = set_common(share.held, affinity_reach());
    if (hwloc_bitmap_iszero(share.held))
        return (struct share){.source = format("ranks start in a cpuset that has no CPU of %s; "
                                               "launch them through the scheduler, not ssh",
                                               share.source)};
    if (hints.mask && hwloc_bitmap_intersects(share.held, hints.mask) &&
        !hwloc_bitmap_isincluded(share.held, hints.mask))
        share.mask = set_common(share.held, hints.mask);
    return share;
}
