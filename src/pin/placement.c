#include "pin/placement.h"

#include <sys/param.h>

#include "base/arena.h"
#include "plan/devices.h"

static hwloc_bitmap_t free_cores(const struct machine *machine, hwloc_const_bitmap_t share,
                                 hwloc_const_bitmap_t taken)
{
    hwloc_bitmap_t cpus = set_copy(share);
    for (size_t i = 0; i < machine->core_count; i++)
        if (hwloc_bitmap_intersects(machine->cores[i].cpus, taken))
            hwloc_bitmap_andnot(cpus, cpus, machine->cores[i].cpus);
    return cpus;
}

static size_t own_threads(const struct demand *demand, size_t rank)
{
    return demand->rank_threads.count >= demand->ranks ? demand->rank_threads.at[rank] : 0;
}

/* Ranks without a thread count of their own share what the others leave. */
static size_t *widths_by_threads(const struct demand *demand, size_t cores)
{
    size_t *widths = arena_alloc(demand->ranks, sizeof *widths);
    size_t unsized = 0;
    for (size_t rank = 0; rank < demand->ranks; rank++) {
        widths[rank] = own_threads(demand, rank);
        unsized += widths[rank] == 0;
        cores -= MIN(cores, widths[rank]);
    }
    for (size_t rank = 0; rank < demand->ranks && unsized > 0; rank++)
        widths[rank] = widths[rank] ? widths[rank] : MAX(cores / unsized, 1);
    return widths;
}

static size_t *equal_widths(size_t ranks, size_t width)
{
    size_t *widths = arena_alloc(ranks, sizeof *widths);
    for (size_t rank = 0; rank < ranks; rank++)
        widths[rank] = width;
    return widths;
}

size_t demand_cpus(const struct demand *demand, size_t cpus)
{
    return demand->slots_exact ? MIN(cpus, demand->slots) : cpus;
}

/* PBS's thread count holds only if it leaves every thread one of the `cpus`. */
static struct request request_for(const struct settings *settings, const struct demand *demand,
                                  size_t cores, size_t cpus)
{
    const struct threads threads = demand->threads;
    struct request request = {
        .ranks = demand->ranks, .threads = threads.count, .mapping = demand->mapping};
    if (demand->rank_threads.count ||
        (threads.from_pbs &&
         (demand->alone || demand->ranks * threads.count > demand_cpus(demand, cpus))))
        request.threads = 0;

    size_t width = settings->widths.count == 1 ? settings->widths.at[0] : 0;
    if (demand->alone && !width)
        width = MAX(request.threads, 1);
    if (width) {
        request.widths = equal_widths(request.ranks, width);
    } else if (settings->widths.count >= demand->ranks) {
        request.widths = settings->widths.at;
    } else if (demand->rank_threads.count >= demand->ranks) {
        request.widths = widths_by_threads(demand, cores);
    }
    return request;
}

/* A rank's number picks its cores, so racing ranks stay apart and in order without a record. */
static hwloc_const_bitmap_t preferred_cpus(const struct machine *machine,
                                           hwloc_const_bitmap_t share, const struct demand *demand,
                                           size_t width)
{
    const size_t room =
        MAX(machine_count_cores(machine, share), MIN(demand->slots, set_size(share)));
    const size_t ranks = MAX(MIN(demand->turns, room / width), 1);
    const struct request all = {.ranks = ranks, .widths = equal_widths(ranks, width)};
    return plan_make(machine, share, &all).domains[demand->turn % ranks].cpus;
}

void tell_too_many_threads(size_t rank, size_t threads, size_t cpus)
{
    tell_here(MESSAGE_CROWDED,
              "local rank %zu has %zu threads for %s; lower its thread count, or widen it with -c",
              rank, threads, plural(cpus, "CPU"));
}

void tell_lowered_threads(const struct demand *demand, const char *count)
{
    if (!demand->threads_told)
        tell_here(MESSAGE_THREADS,
                  "lowered OMP_NUM_THREADS from PBS's default, the whole chunk, to %s; -t chooses "
                  "another count",
                  count);
}

static void assign_threads(struct placement *placement, const struct demand *demand, bool fitted)
{
    const struct threads threads = demand->threads;
    /* A crowded plan has its own warning. */
    bool warned = placement->plan.crowding != CROWDING_NONE;
    size_t lowered = 0;
    bool evenly = true;
    for (size_t rank = 0; rank < placement->plan.ranks; rank++) {
        const struct domain *domain = &placement->plan.domains[rank];
        size_t count = own_threads(demand, rank);
        if (!count) {
            const bool stands =
                !threads.from_pbs || (fitted && threads.count <= set_size(domain->cpus));
            count = stands ? threads.count : MIN(threads.count, domain->cores);
            evenly &= !lowered || lowered == count;
            lowered = count < threads.count ? count : lowered;
        }
        placement->ranks[rank].threads = count;
        if (demand->threaded && threads.from_pbs && count >= domain->cores)
            placement->ranks[rank].reserved.cpus = domain->cpus;
        if (!warned && count > set_size(domain->cpus)) {
            tell_too_many_threads(rank, count, set_size(domain->cpus));
            warned = true;
        }
    }
    if (lowered)
        tell_lowered_threads(demand, evenly ? format("%zu", lowered) : "each rank's cores");
}

static void assign_domains(struct placement *placement, const struct host *host)
{
    hwloc_const_bitmap_t allowed = host->machine->mems;
    if (host->share.mems && hwloc_bitmap_intersects(host->share.mems, allowed))
        allowed = set_common(host->share.mems, allowed);
    hwloc_const_bitmap_t no_gpus = set_new();
    placement->ranks = arena_alloc(placement->plan.ranks, sizeof *placement->ranks);
    for (size_t rank = 0; rank < placement->plan.ranks; rank++) {
        const struct domain *domain = &placement->plan.domains[rank];
        placement->ranks[rank] = (struct assignment){
            .cpus = domain->cpus,
            .mems = hwloc_bitmap_intersects(domain->mems, allowed)
                        ? set_common(domain->mems, allowed)
                        : allowed,
            .reserved = {domain->reserved, no_gpus},
            .settings = "",
        };
    }
}

static void tell_crowding(const struct host *host, const struct plan *plan,
                          const struct demand *demand, size_t needed, hwloc_const_bitmap_t cpus)
{
    const size_t cores = machine_count_cores(host->machine, cpus);
    const char *remedy =
        host->share.in_child
            ? format("the launcher's daemon is confined to %s, which is one task's; "
                     "ask for the job without a cpuset for each task (Torque's cpt)",
                     host->share.source)
        : demand->spreading ? demand->spreading
                            : "run fewer ranks or threads, or ask for more cores";
    const bool keeps_to_slots = needed > cores && needed <= MIN(demand->slots, set_size(cpus));
    if (plan->crowding == CROWDING_NONE || keeps_to_slots)
        return;
    if (needed <= cores)
        tell_here(MESSAGE_CROWDED, "cores are shared, as the line's mapping gives some part of the "
                                   "host more than it has cores for; drop the mapping");
    else if (plan->crowding == CROWDING_SHARED_CPUS)
        tell_here(MESSAGE_CROWDED, "CPUs are shared, as %zu ranks have only %s; %s", plan->ranks,
                  plural(set_size(cpus), "CPU"), remedy);
    else
        tell_here(MESSAGE_CROWDED,
                  "cores are shared, as the launch needs %zu and has only %s (%s); %s", needed,
                  plural(cores, "core"), plural(set_size(cpus), "CPU"), remedy);
}

/* A mask that the launch doesn't fit in is an accident, as when a driver has loaded OpenMP. */
static hwloc_const_bitmap_t within_mask(const struct host *host, const struct settings *settings,
                                        const struct demand *demand)
{
    if (!host->share.mask || settings->cpus)
        return host->cpus;
    hwloc_const_bitmap_t masked = set_common(host->cpus, host->share.mask);
    const size_t cores = machine_count_cores(host->machine, masked);
    const struct request request = request_for(settings, demand, cores, cores);
    if (request_cores(&request) <= cores)
        return masked;
    tell_here(
        MESSAGE_REPLACED,
        "the inherited affinity mask %s is too small for the launch, so it uses the job's CPUs "
        "%s; --cpus chooses others",
        set_format(host->share.mask), set_format(host->cpus));
    return host->cpus;
}

static struct reserved all_reserved(const struct placement *placement)
{
    hwloc_bitmap_t cpus = set_new();
    hwloc_bitmap_t gpus = set_new();
    for (size_t rank = 0; rank < placement->plan.ranks; rank++) {
        hwloc_bitmap_or(cpus, cpus, placement->ranks[rank].reserved.cpus);
        hwloc_bitmap_or(gpus, gpus, placement->ranks[rank].reserved.gpus);
    }
    return (struct reserved){cpus, gpus};
}

/* A task waits for one NUMA node, unless tasks as wide would then leave cores idle for good. */
static bool straddles_needlessly(const struct machine *machine, hwloc_const_bitmap_t share,
                                 const struct domain *domain)
{
    const struct numa *home = &machine->numa[domain->first_core->inside[BORDER_NUMA]];
    if (hwloc_bitmap_isincluded(domain->cpus, home->cpus))
        return false;
    size_t inside = 0;
    for (size_t i = 0; i < machine->numa_count; i++)
        inside +=
            machine_count_cores(machine, set_common(machine->numa[i].cpus, share)) / domain->cores;
    return inside >= machine_count_cores(machine, share) / domain->cores;
}

static void tell_sharing(const struct demand *demand, size_t left, size_t needed)
{
    const char *remedy =
        demand->alone ? "--task would wait for free cores"
        : demand->threads.from_pbs
            ? "give each a part with -t or -c, or have it wait for cores with --wait"
            : "--wait would start it when its cores are free";
    tell_here(MESSAGE_CROWDED,
              "your other launches leave %s and this one needs %zu, so they will share; %s",
              plural(left, "core"), needed, remedy);
}

struct placement placement_make(const struct host *host, const struct settings *settings,
                                const struct demand *demand, struct reserved taken)
{
    const struct machine *machine = host->machine;
    hwloc_const_bitmap_t share = within_mask(host, settings, demand);
    struct placement placement = {.taken = taken, .apart = true};
    const struct request whole =
        request_for(settings, demand, machine_count_cores(machine, share), set_size(share));
    hwloc_const_bitmap_t own = demand->turns && !settings->gpus
                                   ? preferred_cpus(machine, share, demand, request_cores(&whole))
                                   : NULL;
    hwloc_const_bitmap_t cpus = free_cores(machine, share, taken.cpus);
    struct request request = whole;
    if (own && !hwloc_bitmap_intersects(own, taken.cpus)) {
        cpus = own;
    } else if (!hwloc_bitmap_isequal(cpus, share)) {
        const size_t cores = machine_count_cores(machine, cpus);
        request = request_for(settings, demand, cores, cores);
        placement.apart = request_cores(&request) <= cores;
        if (!placement.apart) {
            tell_sharing(demand, cores, request_cores(&request));
            cpus = share;
            request = whole;
        }
    }
    if (settings->widths.count > 1 && settings->widths.count < demand->ranks)
        tell_here(MESSAGE_IGNORED, "-c lists %zu widths for %zu ranks, so all get the same",
                  settings->widths.count, demand->ranks);

    const struct devices gpus = placement_gpus(host, taken, request.ranks);
    request.gpus = gpus_by_numa(gpus, machine, cpus);
    placement.plan = plan_make(machine, cpus, &request);
    tell_crowding(host, &placement.plan, demand, request_cores(&request), cpus);
    assign_domains(&placement, host);
    placement_assign_devices(&placement, host, demand, gpus);
    assign_threads(&placement, demand, request.threads > 0);
    placement.reserved = all_reserved(&placement);
    if (demand->alone && !hwloc_bitmap_isequal(cpus, share))
        placement.worth_waiting |= straddles_needlessly(machine, share, placement.plan.domains);
    return placement;
}
