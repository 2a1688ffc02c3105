#include "pin/resources.h"

#include "mpi/network.h"

static struct share find_share(const struct handoff *handoff, const struct rank *rank)
{
    const bool is_rank = rank && rank->variables;
    const struct enclosure outer = enclosure_decode(handoff->job.enclosure, handoff->job.id);
    struct share_hints hints = {
        .job = handoff->job.id,
        .cgroup = rank ? handoff->job.cgroup : nullptr,
        .mask = handoff_is_from_here(handoff) ? handoff->job.mask : nullptr,
        .domain = outer.kind == ENCLOSURE_PROGRAM ? nullptr : outer.cpus,
    };
    /* A rank's own mask may be the launcher's doing, and so may its daemon's inside a job. */
    if (!hints.mask && !(is_rank && hints.job))
        hints.mask = affinity_of(is_rank ? rank->daemon.pid : 0);
    if (hints.mask && hwloc_bitmap_iszero(hints.mask))
        hints.mask = affinity_of(0);
    const struct share_evidence evidence = share_read(hints);
    return share_from(hints, &evidence);
}

static void choose_cpus(struct resources *resources, const struct options *options)
{
    hwloc_const_bitmap_t held = resources->share.held;
    hwloc_const_bitmap_t listed = options->cpus ? set_common(held, options->cpus) : held;
    resources->cpus = options->exclude ? set_without(listed, options->exclude) : listed;
    if (hwloc_bitmap_iszero(resources->cpus)) {
        const bool lists_none = hwloc_bitmap_iszero(listed);
        resources->cpus = lists_none ? held : listed;
        resources->empty_choice =
            format("%s leaves none of the CPUs %s", lists_none ? "--cpus" : "--exclude",
                   set_format(resources->cpus));
    }
    resources->spares = options_spare_cpus(options) &&
                        hwloc_bitmap_intersects(held, options->spared) &&
                        !hwloc_bitmap_isincluded(held, options->spared);
    if (resources->spares)
        resources->cpus = set_without(held, options->spared);
}

static struct grant find_gpus(const struct resources *resources, const struct handoff *handoff,
                              const struct rank *rank)
{
    const struct machine *machine = resources->machine;
    const bool unshared = !handoff->job.id || machine_count_cores(machine, resources->share.held) ==
                                                  machine->core_count;
    const bool is_far = rank && rank->variables && !handoff_is_from_here(handoff);
    return gpus_granted(machine, handoff->job.gpus, is_far ? &rank->daemon_environment : nullptr,
                        unshared);
}

struct resources resources_find(const struct handoff *handoff, const struct rank *rank)
{
    const struct options *options = &handoff->options;
    const struct machine *machine =
        machine_load(options->topology, options->topology || options->gpus || options->nics);
    struct resources resources = {
        .share = options->topology ? (struct share){.held = machine->cpus, .source = "--topology"}
                                   : find_share(handoff, rank)};
    if (!resources.share.held)
        return resources;
    choose_cpus(&resources, options);
    if (!machine || !hwloc_bitmap_intersects(machine->cpus, resources.cpus))
        return resources;

    resources.machine = machine;
    if (options->gpus)
        resources.grant = find_gpus(&resources, handoff, rank);
    if (options->nics)
        resources.nics = network_allowed(nics_of_fabric(machine->devices));
    return resources;
}

const char *resources_obstacle(const struct resources *resources, const struct handoff *handoff)
{
    const struct share *share = &resources->share;
    if (!share->held)
        return share->source;
    if (!resources->machine)
        return format("hwloc does not find the CPUs %s", set_format(resources->cpus));
    if (share->tenure == TENURE_OWN || handoff->options.cpus)
        return nullptr;
    if (share->tenure == TENURE_NO_JOB)
        return "this host runs batch jobs, but PBS_JOBID is not set; pass it on, or start this "
               "through the scheduler";

    const struct holding holding = holding_here(handoff->job.holdings);
    const size_t size = share->tenure == TENURE_CONTAINER
                            ? machine_count_cores(resources->machine, share->held)
                            : set_size(share->held);
    if (holding.whole || holding.slots >= size)
        return nullptr;
    if (handoff->job.unanswered)
        return format("the job has no cpuset, and %s, so other jobs may be on this host; on an "
                      "exclusive host, use --cpus all",
                      handoff->job.unanswered);
    return format("the job has no cpuset and holds %zu of the host's %s, so other jobs may be on "
                  "them; on an exclusive host, use --cpus all",
                  holding.slots, plural(set_size(share->held), "CPU"));
}

hwloc_const_bitmap_t resources_unpinned_cpus(const struct resources *resources,
                                             const struct options *options)
{
    hwloc_const_bitmap_t mask = options->cpus ? nullptr : resources->share.mask;
    return mask && hwloc_bitmap_intersects(mask, resources->cpus)
               ? set_common(mask, resources->cpus)
               : resources->cpus;
}
