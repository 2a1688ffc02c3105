#include "pbs/share.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/message.h"
#include "host/affinity.h"
#include "host/cgroup.h"
#include "pbs/job.h"

static struct share share_of_group(const char *path, const char *job)
{
    const struct cpuset cpuset = job_cgroup_read(path, job);
    return (struct share){
        .held = cpuset.cpus,
        .mems = cpuset.mems,
        .source = path ? format("the cpuset %s", path) : NULL,
        .group = cpuset.cpus ? job_cgroup_level(path, job) : NULL,
    };
}

static struct share share_of_own_group(const char *job)
{
    const char *path = job ? job_cgroup_of_process(getpid()) : NULL;
    if (!job_cgroup_level(path, job) || job_cgroup_is_mounted())
        return share_of_group(path, job);
    /* A container may have no cgroup mounted, yet the kernel confines it all the same. */
    const char *level = job_cgroup_level(file_line("/proc/self/cpuset"), job);
    return (struct share){.held = level ? affinity_reach() : NULL,
                          .source = format("the cpuset %s", path),
                          .group = level};
}

struct share share_of_launcher(const char *job)
{
    hwloc_bitmap_t mask = affinity_of(0);
    struct share share = share_of_own_group(job);
    if (!share.held)
        return (struct share){
            .held = mask,
            .source = job ? "the affinity mask; the job has no cpuset" : "the affinity mask",
            .masked = true,
            .contested = job != NULL,
        };
    share.masked = !hwloc_bitmap_isequal(share.held, mask);
    if (share.masked)
        share.source = format("%s, narrowed by the affinity mask", share.source);
    share.held = mask;
    return share;
}

static struct share share_in_job(const char *job, const struct options *options)
{
    struct share share = share_of_own_group(job);
    if (share.held)
        return share;

    const bool decided = options->origin[ORIGIN_JOB] != NULL;
    const char *group = decided ? options->origin[ORIGIN_GROUP] : job_cgroup_search(job);
    share = share_of_group(group, job);
    if (share.held)
        return share;
    if (decided && group)
        return (struct share){.source = format("cannot read the job's cpuset %s", group)};
    return (struct share){.held = affinity_reach(), .source = "the host", .contested = !decided};
}

struct share share_of_rank(const char *job, const struct options *options, const struct rank *rank)
{
    const char *first_host = options->origin[ORIGIN_HOST];
    const char *first_mask = options->origin[ORIGIN_MASK];
    hwloc_bitmap_t mask =
        first_mask && equal(first_host, host_name()) ? set_parse(first_mask, NULL) : NULL;

    if (!job && !first_host && rank->variables && job_cgroup_search(NULL))
        return (struct share){.source = "this host runs batch jobs, but the launcher did not pass "
                                        "PBS_JOBID to the ranks"};
    struct share share = {.held = mask, .source = "the affinity mask"};
    if (job)
        share = share_in_job(job, options);
    else if (!mask) /* The launcher may have bound the rank already. */
        share.held = affinity_of(rank->variables ? rank->daemon.pid : 0);
    if (!share.held)
        return share;

    share.held = set_common(share.held, affinity_reach());
    if (mask && hwloc_bitmap_intersects(share.held, mask))
        share.held = set_common(share.held, mask);
    if (hwloc_bitmap_iszero(share.held))
        return (struct share){.source = format("ranks start in a cpuset that has no CPU of %s; "
                                               "launch them through the scheduler, not ssh",
                                               share.source)};
    return share;
}

struct share share_of_whole(const struct machine *machine)
{
    return (struct share){.held = set_copy(machine->cpus), .source = "--topology"};
}

const char *share_narrow(struct share *share, const struct options *options)
{
    share->cpus = set_common(share->held, options->cpus ? options->cpus : share->held);
    const char *culprit = hwloc_bitmap_iszero(share->cpus) ? "--cpus" : "--exclude";
    if (options->exclude)
        hwloc_bitmap_andnot(share->cpus, share->cpus, options->exclude);
    if (!hwloc_bitmap_iszero(share->cpus))
        return NULL;
    share->cpus = share->held;
    return format("%s leaves none of the CPUs %s", culprit, set_format(share->held));
}

void share_add_gpus(struct share *share, const char *job, const struct machine *machine,
                    const struct options *options, const struct rank *rank)
{
    if (!options->gpus)
        return;
    /* A mask narrows what one launch uses, not what the job holds. */
    hwloc_const_bitmap_t held = share->group ? job_cgroup_read(share->group, job).cpus : NULL;
    const bool unshared =
        !job || machine_count_cores(machine, held ? held : share->held) == machine->core_count;
    share->gpus = gpus_granted(machine, options, rank, unshared);
}

bool share_may_be_pinned(const struct share *share, const struct options *options,
                         const struct machine *machine)
{
    size_t ncpus = 0;
    parse_number(getenv("NCPUS"), MAX_JOB_RANKS, &ncpus);
    const size_t cores =
        machine ? machine_count_cores(machine, share->held) : set_size(share->held);
    if (options->cpus || ncpus >= cores || job_hosts().slots_here >= cores)
        return true;
    warn("not pinning: the job has no cpuset and holds %zu of %s's %s, so other jobs may be on "
         "them; on an exclusive host, use --cpus all",
         MAX(ncpus, job_hosts().slots_here), host_name(), plural(cores, "core"));
    return false;
}
