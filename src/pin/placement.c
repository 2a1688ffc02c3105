#include "pin/placement.h"

#include <sys/param.h>

#include "base/arena.h"
#include "plan/devices.h"

void workload_add_holding(struct workload *workload, const struct handoff *handoff)
{
    const struct holding holding = holding_here(handoff->job.holdings);
    workload->slots = holding.slots;
    workload->slots_exact = holding.threads.count > 0;
    if (handoff->options.auto_threads) {
        workload->threads = (struct threads){.origin = ORIGIN_AUTO};
        workload->threaded = true;
    }
    if (workload->threads.origin != ORIGIN_PBS || handoff->job.enclosure)
        return;
    if (holding.threads.count == 1)
        workload->threads = threads_of_count(holding.threads.at[0],
                                             holding.threads_chosen ? ORIGIN_USER : ORIGIN_PBS);
    else if (workload->rank_threads.count == 0 && !workload->alone)
        workload->rank_threads = holding.threads;
}

/* A core is taken along with all its hardware threads. */
static hwloc_bitmap_t free_cores(const struct machine *machine, hwloc_const_bitmap_t share,
                                 hwloc_const_bitmap_t taken)
{
    hwloc_bitmap_t cpus = set_copy(share);
    for (size_t i = 0; i < machine->core_count; i++)
        if (hwloc_bitmap_intersects(machine->cores[i].cpus, taken))
            hwloc_bitmap_andnot(cpus, cpus, machine->cores[i].cpus);
    return cpus;
}

static size_t own_threads(const struct workload *workload, size_t rank)
{
    return workload->rank_threads.count >= workload->ranks ? workload->rank_threads.at[rank] : 0;
}

/*
 * Ranks without a thread count of their own share what the others leave. Counts that would leave
 * half of the cores idle give way to an even split, or where that is too narrow are scaled up.
 */
static size_t *widths_by_threads(const struct workload *workload, size_t cores)
{
    size_t *widths = arena_alloc(workload->ranks, sizeof *widths);
    size_t unsized = 0;
    size_t sum = 0;
    size_t most = 0;
    for (size_t rank = 0; rank < workload->ranks; rank++) {
        widths[rank] = own_threads(workload, rank);
        unsized += widths[rank] == 0;
        sum += widths[rank];
        most = MAX(most, widths[rank]);
    }
    const size_t scale = unsized || !sum ? 1 : MAX(cores / sum, 1);
    if (scale > 1 && most * workload->ranks <= cores)
        return nullptr;
    const size_t left_each = unsized && cores > sum ? (cores - sum) / unsized : 0;
    for (size_t rank = 0; rank < workload->ranks; rank++)
        widths[rank] = widths[rank] ? widths[rank] * scale : MAX(left_each, 1);
    return widths;
}

static size_t *equal_widths(size_t ranks, size_t width)
{
    size_t *widths = arena_alloc(ranks, sizeof *widths);
    for (size_t rank = 0; rank < ranks; rank++)
        widths[rank] = width;
    return widths;
}

/* PBS's thread count holds only if it leaves every thread one of the `cpus`. */
static size_t planned_threads(const struct workload *workload, size_t cpus)
{
    const struct threads threads = workload->threads;
    /* A cpuset may hold siblings that weren't asked for. */
    const size_t room = workload->slots_exact ? MIN(cpus, workload->slots) : cpus;
    const bool fits = workload->ranks * threads.count <= room;
    return workload->rank_threads.count ? 0 : fits ? threads.count : threads_chosen(threads);
}

size_t workload_width(const struct workload *workload, const struct options *options, size_t rank)
{
    const struct numbers listed = options->widths;
    if (listed.count == 1 || listed.count >= workload->ranks)
        return listed.at[listed.count == 1 ? 0 : rank];
    const size_t own = own_threads(workload, rank);
    return own ? own : MAX(threads_chosen(workload->threads), 1);
}

static struct request request_for(const struct handoff *handoff, const struct workload *workload,
                                  size_t cores, size_t cpus)
{
    const struct options *options = &handoff->options;
    const bool exact = workload->alone || options->wait;
    struct request request = {.ranks = workload->ranks,
                              .threads = planned_threads(workload, exact ? 0 : cpus),
                              .threads_loose = workload->threads.origin != ORIGIN_TYPED,
                              .mapping = handoff->launch.mapping};
    if (exact || options->widths.count == 1 || options->widths.count >= workload->ranks) {
        size_t *widths = arena_alloc(workload->ranks, sizeof *widths);
        for (size_t rank = 0; rank < workload->ranks; rank++)
            widths[rank] = workload_width(workload, options, rank);
        request.widths = widths;
    } else if (workload->rank_threads.count >= workload->ranks) {
        request.widths = widths_by_threads(workload, cores);
    }
    return request;
}

/* A rank's number picks its cores, so racing ranks stay apart and in order without a record. */
static hwloc_const_bitmap_t preferred_cpus(const struct machine *machine,
                                           hwloc_const_bitmap_t share,
                                           const struct workload *workload, size_t width)
{
    const size_t room =
        MAX(machine_count_cores(machine, share), MIN(workload->slots, set_size(share)));
    const size_t ranks = MAX(MIN(workload->turns, room / width), 1);
    const struct request all = {.ranks = ranks, .widths = equal_widths(ranks, width)};
    return plan_make(machine, share, &all).domains[workload->turn % ranks].cpus;
}

void tell_too_many_threads(struct messages *messages, size_t rank, size_t threads, size_t cpus)
{
    tell_here(messages, MESSAGE_CROWDED,
              "local rank %zu has %zu threads for %s; lower its thread count, or widen it with -c",
              rank, threads, plural(cpus, "CPU"));
}

void tell_lowered_threads(struct messages *messages, const struct handoff *handoff,
                          const char *count)
{
    /* This happens on every host of most PBS jobs, so the first host speaks for all. */
    const bool is_far = handoff->host && !handoff_is_from_here(handoff);
    if (!is_far && !options_say_wait(&handoff->options))
        tell_here(messages, MESSAGE_THREADS,
                  "lowered OMP_NUM_THREADS from PBS's default, the whole chunk, to %s; -t chooses "
                  "another count",
                  count);
}

static void assign_threads(struct placement *placement, const struct handoff *handoff,
                           const struct workload *workload, bool all_fit)
{
    const struct threads threads = workload->threads;
    /* A crowded plan has its own warning. */
    bool warned = placement->plan.crowding != CROWDING_NONE;
    size_t lowered = 0;
    bool evenly = true;
    for (size_t rank = 0; rank < placement->plan.ranks; rank++) {
        const struct domain *domain = &placement->plan.domains[rank];
        const size_t cpus = set_size(domain->cpus);
        size_t count = own_threads(workload, rank);
        if (!count) {
            count = threads_for_rank(threads, all_fit, domain->cores, cpus);
            evenly &= !lowered || lowered == count;
            lowered = count < threads.count ? count : lowered;
        }
        placement->ranks[rank].threads = count;
        if (workload->threaded && threads_are_adjustable(threads) && count >= domain->cores)
            placement->ranks[rank].reserved.cpus = domain->cpus;
        if (!warned && count > cpus) {
            tell_too_many_threads(&placement->messages, rank, count, cpus);
            warned = true;
        }
    }
    if (lowered)
        tell_lowered_threads(&placement->messages, handoff,
                             evenly ? format("%zu", lowered) : "each rank's cores");
}

static void assign_domains(struct placement *placement, const struct resources *resources)
{
    hwloc_const_bitmap_t allowed = resources->machine->mems;
    if (resources->share.mems && hwloc_bitmap_intersects(resources->share.mems, allowed))
        allowed = set_common(resources->share.mems, allowed);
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

static void tell_crowding(struct placement *placement, const struct resources *resources,
                          const struct handoff *handoff, size_t needed, hwloc_const_bitmap_t cpus)
{
    struct messages *messages = &placement->messages;
    const size_t cores = machine_count_cores(resources->machine, cpus);
    const bool is_narrowed =
        needed <= machine_count_cores(resources->machine, resources->share.held) &&
        needed > machine_count_cores(resources->machine, resources->cpus);
    const char *remedy =
        is_narrowed ? "the job has enough: widen --cpus or narrow --exclude"
        : resources->share.in_child
            ? format("the launcher's daemon is confined to %s, which is one task's; "
                     "ask for the job without a cpuset for each task (Torque's cpt)",
                     resources->share.source)
        : handoff->job.enclosure    ? "widen the task or rank around the launch with -c"
        : handoff->launch.spreading ? handoff->launch.spreading
                                    : "run fewer ranks or threads, or ask for more cores";
    if (needed <= cores)
        tell_here(messages, MESSAGE_CROWDED,
                  "cores are shared, as the line's mapping gives some part of the host more than "
                  "it has cores for; drop the mapping");
    else if (placement->plan.crowding == CROWDING_SHARED_CPUS)
        tell_here(messages, MESSAGE_CROWDED, "CPUs are shared, as %zu ranks have only %s; %s",
                  placement->plan.ranks, plural(set_size(cpus), "CPU"), remedy);
    else
        tell_here(messages, MESSAGE_CROWDED,
                  "cores are shared, as the launch needs %zu and has only %s (%s); %s", needed,
                  plural(cores, "core"), plural(set_size(cpus), "CPU"), remedy);
}

static bool fits_in(hwloc_const_bitmap_t cpus, const struct resources *resources,
                    const struct handoff *handoff, const struct workload *workload)
{
    const size_t cores = machine_count_cores(resources->machine, cpus);
    const struct request request = request_for(handoff, workload, cores, cores);
    return request_cores(&request) <= cores;
}

/* Limits that the user didn't set hold only if the launch fits in them. */
static hwloc_const_bitmap_t usable_cpus(const struct resources *resources,
                                        const struct handoff *handoff,
                                        const struct workload *workload, struct messages *messages)
{
    hwloc_const_bitmap_t cpus = resources->cpus;
    if (resources->spares && !fits_in(cpus, resources, handoff, workload)) {
        cpus = resources->share.held;
        tell_here(messages, MESSAGE_REPLACED,
                  "ignoring the site's --exclude, which leaves too few cores");
    }
    if (!resources->share.mask || handoff->options.cpus)
        return cpus;
    /* A mask that is too small is an accident, as when a driver has loaded OpenMP. */
    hwloc_const_bitmap_t masked = set_common(cpus, resources->share.mask);
    if (fits_in(masked, resources, handoff, workload))
        return masked;
    tell_here(messages, MESSAGE_REPLACED,
              "the inherited affinity mask %s is too small for the launch, so it uses the job's "
              "CPUs %s; --cpus chooses others",
              set_format(resources->share.mask), set_format(cpus));
    return cpus;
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

static void tell_sharing(struct messages *messages, const struct options *options,
                         const struct workload *workload, size_t left, size_t needed)
{
    if (options_say_wait(options) && !options_take_turns(options)) {
        tell_here(messages, MESSAGE_WAITING,
                  "it would wait, as it needs %s and your other launches leave %zu",
                  plural(needed, "core"), left);
        return;
    }
    const char *remedy =
        options->wait     ? "look for ranks that an earlier launch has left on this host"
        : workload->alone ? "--task would wait for free cores"
        : threads_are_adjustable(workload->threads)
            ? "give each a part with -t or -c, or have it wait for cores with --wait"
            : "--wait would start it when its cores are free";
    tell_here(messages, MESSAGE_CROWDED,
              "your other launches leave %s and this one needs %zu, so they will share; %s",
              plural(left, "core"), needed, remedy);
}

static void tell_ignored_options(struct messages *messages, const struct resources *resources,
                                 const struct handoff *handoff, size_t ranks)
{
    const struct options *options = &handoff->options;
    const struct gpu_hints gpus = handoff->job.gpus;
    if (resources->empty_choice)
        tell_here(messages, MESSAGE_IGNORED, "%s, so all of them are used",
                  resources->empty_choice);
    if (options->gpus && resources->grant.gpus.count == 0)
        tell_here(messages, MESSAGE_IGNORED,
                  "--gpus finds no GPU that the job holds here; ask the scheduler for some, and %s",
                  gpus.users && gpus.lists ? format("see that '%s' doesn't hide them",
                                                    words_split(gpus.lists, "\n").at[0])
                                           : "start the ranks through it, not ssh");
    if (options->nics && resources->nics.count == 0)
        tell_here(messages, MESSAGE_IGNORED,
                  "--nics finds no active RDMA adapter here that your variables leave it to "
                  "choose; drop it");
    if (options->widths.count > 1 && options->widths.count < ranks)
        tell_here(messages, MESSAGE_IGNORED,
                  "-c lists %zu widths for %zu ranks, so all get the same", options->widths.count,
                  ranks);
}

struct placement placement_make(const struct resources *resources, const struct handoff *handoff,
                                const struct workload *workload, struct reserved taken)
{
    const struct machine *machine = resources->machine;
    struct placement placement = {.taken = taken, .apart = true};
    tell_ignored_options(&placement.messages, resources, handoff, workload->ranks);
    hwloc_const_bitmap_t share = usable_cpus(resources, handoff, workload, &placement.messages);
    struct request request =
        request_for(handoff, workload, machine_count_cores(machine, share), set_size(share));
    hwloc_const_bitmap_t own =
        workload->turns && !handoff->options.gpus
            ? preferred_cpus(machine, share, workload, request_cores(&request))
            : nullptr;
    hwloc_const_bitmap_t cpus = free_cores(machine, share, taken.cpus);
    if (own && !hwloc_bitmap_intersects(own, taken.cpus)) {
        cpus = own;
    } else if (!hwloc_bitmap_isequal(cpus, share)) {
        const size_t left = machine_count_cores(machine, cpus);
        const struct request beside = request_for(handoff, workload, left, left);
        placement.apart = request_cores(&beside) <= left;
        if (placement.apart) {
            request = beside;
        } else {
            tell_sharing(&placement.messages, &handoff->options, workload, left,
                         request_cores(&beside));
            cpus = share;
        }
    }

    const struct devices gpus = placement_gpus(resources, taken, request.ranks);
    request.gpus = gpus_by_numa(gpus, machine, cpus);
    placement.plan = plan_make(machine, cpus, &request);
    const size_t needed = request_cores(&request);
    const bool keeps_to_slots = needed > machine_count_cores(machine, cpus) &&
                                needed <= MIN(workload->slots, set_size(cpus));
    if (placement.plan.crowding != CROWDING_NONE && !keeps_to_slots)
        tell_crowding(&placement, resources, handoff, needed, cpus);
    assign_domains(&placement, resources);
    placement_assign_devices(&placement, resources, workload, gpus,
                             workload->alone || handoff->options.wait);
    assign_threads(&placement, handoff, workload, request.threads > 0);
    placement.reserved = all_reserved(&placement);
    for (size_t rank = 0; rank < request.ranks; rank++)
        placement.ranks[rank].share =
            handoff->options.wait ? placement.reserved.cpus : resources->share.held;
    if (workload->alone && !hwloc_bitmap_isequal(cpus, share))
        placement.worth_waiting |= straddles_needlessly(machine, share, placement.plan.domains);
    return placement;
}
