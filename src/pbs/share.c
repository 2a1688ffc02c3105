#include "pbs/share.h"

#include <unistd.h>

#include "base/fields.h"
#include "base/file.h"
#include "host/affinity.h"
#include "host/cgroup.h"
#include "host/record.h"

static struct job_group read_group(const char *path, const char *job)
{
    const struct cpuset cpuset = job_cgroup_read(path, job);
    const char *level = job_cgroup_level(path, job);
    hwloc_const_bitmap_t whole =
        cpuset.cpus && !equal(path, level) ? job_cgroup_read(level, job).cpus : nullptr;
    return (struct job_group){path, cpuset.cpus, cpuset.mems,
                              whole && !hwloc_bitmap_isequal(whole, cpuset.cpus)};
}

/* libcgroup takes half a millisecond to start, so its answer is kept while the kernel agrees. */
static struct job_group read_own_group(const char *job, hwloc_const_bitmap_t reach)
{
    static const struct field fields[] = {FIELD(struct job_group, cpus),
                                          FIELD(struct job_group, mems),
                                          FIELD(struct job_group, in_child),
                                          {}};
    struct job_group group = {.path = job_cgroup_of_process(getpid())};
    if (!job_cgroup_level(group.path, job))
        return group;
    const char *key = format("cpuset %s", group.path);
    if (fields_decode(fields, &group, record_recall(key)) && group.cpus &&
        hwloc_bitmap_isequal(group.cpus, reach))
        return group;

    group = read_group(group.path, job);
    if (group.cpus)
        record_keep(key, fields_encode(fields, &group));
    /* A container may have no cgroup mounted, yet the kernel confines it all the same. */
    if (!job_cgroup_is_mounted() && job_cgroup_level(file_line("/proc/self/cpuset"), job))
        group.cpus = reach;
    return group;
}

struct share_evidence share_read(struct share_hints hints)
{
    struct share_evidence evidence = {.reach = affinity_reach()};
    if (!hints.job) {
        evidence.beside_jobs = !getenv("SLURM_JOB_ID") && job_cgroup_any() &&
                               !job_cgroup_is_some_jobs(job_cgroup_of_process(getpid()));
        return evidence;
    }
    evidence.own = read_own_group(hints.job, evidence.reach);
    if (evidence.own.cpus)
        return evidence;

    /* ssh starts ranks outside the job's cgroup. */
    evidence.hinted = read_group(hints.cgroup, hints.job);
    evidence.found = read_group(job_cgroup_search(hints.job), hints.job);
    evidence.in_container =
        job_cgroup_is_hidden() &&
        !equal(file_line("/sys/devices/system/cpu/online"), set_format(evidence.reach));
    /* If the first process is outside the namespace, that was made inside the job. */
    const char *first = evidence.in_container ? job_cgroup_of_process(1) : nullptr;
    evidence.container_in_job = first && starts_with(first, "/..");
    return evidence;
}

static struct share share_in_job(struct share_hints hints, const struct share_evidence *evidence)
{
    /* The first host's path may be that of a sibling subjob here. */
    const bool trusts_hint =
        !evidence->found.cpus || (hints.cgroup && job_cgroup_is_certain(hints.cgroup, hints.job));
    const struct job_group group = evidence->own.cpus ? evidence->own
                                   : trusts_hint      ? evidence->hinted
                                                      : evidence->found;
    if (group.cpus)
        return (struct share){.held = group.cpus,
                              .mems = group.mems,
                              .source = format("the cpuset %s", group.path),
                              .cgroup = job_cgroup_level(group.path, hints.job),
                              .in_child = group.in_child,
                              .bounds = true};
    if (evidence->in_container)
        return (struct share){.held = evidence->reach,
                              .source = "the cpuset of its cgroup namespace",
                              .tenure = evidence->container_in_job ? TENURE_OWN : TENURE_CONTAINER};
    if (hints.cgroup)
        return (struct share){.source = format("cannot read the job's cpuset %s", hints.cgroup)};
    return (struct share){.held = evidence->reach,
                          .source = "the host; the job has no cpuset",
                          .tenure = TENURE_HOST};
}

struct share share_from(struct share_hints hints, const struct share_evidence *evidence)
{
    struct share share = {.held = hints.mask,
                          .source = "the affinity mask",
                          .tenure = evidence->beside_jobs ? TENURE_NO_JOB : TENURE_OWN};
    if (hints.job)
        share = share_in_job(hints, evidence);
    if (hints.domain) {
        share.held = hints.domain;
        share.source = "the domain of the rank or task around it";
        share.tenure = TENURE_OWN;
        share.bounds = true;
    }
    if (!share.held)
        return share;

    share.held = set_common(share.held, evidence->reach);
    if (hwloc_bitmap_iszero(share.held))
        return (struct share){.source = format("ranks start in a cpuset that has no CPU of %s; "
                                               "launch them through the scheduler, not ssh",
                                               share.source)};
    if (hints.mask && hwloc_bitmap_intersects(share.held, hints.mask) &&
        !hwloc_bitmap_isincluded(share.held, hints.mask))
        share.mask = set_common(share.held, hints.mask);
    return share;
}
