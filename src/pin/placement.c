#include "pin/placement.h"

#include <sys/param.h>

#include "base/arena.h"
#include "base/message.h"
#include "mpi/hosts.h"

static hwloc_bitmap_t unreserved(const struct machine *machine, const struct share *share,
                                 struct busy busy)
{
    hwloc_bitmap_t cpus = set_copy(share->cpus);
    for (size_t i = 0; i < machine->core_count; i++)
        if (hwloc_bitmap_intersects(machine->cores[i].cpus, busy.cpus))
            hwloc_bitmap_andnot(cpus, cpus, machine->cores[i].cpus);
    return cpus;
}

static size_t segment_threads(const struct demand *demand, size_t rank)
{
    return demand->segment_threads.count == demand->ranks ? demand->segment_threads.at[rank] : 0;
}

/* Ranks of a segment without a thread count share what the others leave. */
static size_t *widths_of_segments(const struct demand *demand, size_t cores)
{
    size_t *widths = arena_alloc(demand->ranks, sizeof *widths);
    size_t unsized = 0;
    for (size_t rank = 0; rank < demand->ranks; rank++) {
        widths[rank] = segment_threads(demand, rank);
        unsized += widths[rank] == 0;
        cores -= MIN(cores, widths[rank]);
    }
    for (size_t rank = 0; rank < demand->ranks && unsized > 0; rank++)
        widths[rank] = widths[rank] ? widths[rank] : MAX(cores / unsized, 1);
    return widths;
}

static struct request request_for(const struct options *options, const struct demand *demand,
                                  size_t cores)
{
    const struct threads threads = demand->threads;
    struct request request = {.ranks = demand->ranks, .threads = threads.count};
    if (demand->segment_threads.count ||
        (threads.from_pbs && (demand->open_ended || demand->ranks * threads.count > cores)))
        request.threads = 0;

    size_t width = options->widths.count == 1 ? options->widths.at[0] : 0;
    if (demand->open_ended) {
        width = width ? width : MAX(request.threads, 1);
        request.ranks = MAX(MIN(demand->ranks, cores / width), 1);
    }
    if (width) {
        size_t *widths = arena_alloc(request.ranks, sizeof *widths);
        for (size_t rank = 0; rank < request.ranks; rank++)
            widths[rank] = width;
        request.widths = widths;
    } else if (options->widths.count >= demand->ranks) {
        request.widths = options->widths.at;
    } else if (demand->segment_threads.count == demand->ranks) {
        request.widths = widths_of_segments(demand, cores);
    }
    return request;
}

static void keep_memory_inside(const struct machine *machine, const struct share *share,
                               const struct plan *plan)
{
    hwloc_const_bitmap_t allowed = hwloc_topology_get_allowed_nodeset(machine->topology);
    if (share->mems && hwloc_bitmap_intersects(share->mems, allowed))
        allowed = set_common(share->mems, allowed);
    for (size_t rank = 0; rank < plan->ranks; rank++) {
        hwloc_bitmap_t mems = plan->domains[rank].mems;
        hwloc_bitmap_and(mems, mems, allowed);
        if (hwloc_bitmap_iszero(mems))
            hwloc_bitmap_copy(mems, allowed);
    }
}

const char *too_many_threads(size_t rank, size_t threads, size_t cpus)
{
    return format("%s: local rank %zu has %zu threads for %s; lower its thread count, or widen it "
                  "with -c",
                  host_name(), rank, threads, plural(cpus, "CPU"));
}

static void count_threads(struct placement *placement, const struct demand *demand)
{
    const struct plan *plan = &placement->plan;
    placement->threads = arena_alloc(plan->ranks, sizeof *placement->threads);
    /* A crowded plan has its own warning. */
    bool warned = plan->crowding != CROWDING_NONE;
    size_t inherited = 0;
    for (size_t rank = 0; rank < plan->ranks; rank++) {
        const struct domain *domain = &plan->domains[rank];
        size_t threads = segment_threads(demand, rank);
        if (!threads) {
            threads = threads_in_domain(demand->threads, domain->cores);
            placement->lowered_unevenly |= inherited && inherited != threads;
            inherited = threads;
            if (threads < demand->threads.count)
                placement->lowered = threads;
        }
        placement->threads[rank] = threads;
        if (!warned && threads > set_size(domain->cpus)) {
            words_add(&placement->warnings,
                      too_many_threads(rank, threads, set_size(domain->cpus)));
            warned = true;
        }
    }
}

static const char *crowding_warning(const struct plan *plan, size_t needed, size_t cores,
                                    hwloc_const_bitmap_t cpus)
{
    const char *remedy = "run fewer ranks or threads, or ask for more cores";
    if (plan->crowding == CROWDING_SHARED_CPUS)
        return format("%s: CPUs are shared, as %zu ranks have only %s; %s", host_name(),
                      plan->ranks, plural(set_size(cpus), "CPU"), remedy);
    return format("%s: cores are shared, as the launch needs %zu and has only %s (%s); %s",
                  host_name(), needed, plural(cores, "core"), plural(set_size(cpus), "CPU"),
                  remedy);
}

struct placement placement_make(const struct machine *machine, const struct share *share,
                                const struct options *options, const struct demand *demand,
                                struct busy busy)
{
    struct placement placement = {.taken = set_common(share->cpus, busy.cpus)};
    hwloc_const_bitmap_t cpus = unreserved(machine, share, busy);
    size_t cores = machine_count_cores(machine, cpus);
    struct request request = request_for(options, demand, cores);
    if (request_cores(&request) > cores && !hwloc_bitmap_isequal(cpus, share->cpus)) {
        words_add(&placement.warnings,
                  format("%s: your other launches leave %s and this one needs %zu, so they will "
                         "share; start it when one has ended",
                         host_name(), plural(cores, "core"), request_cores(&request)));
        cpus = share->cpus;
        cores = machine_count_cores(machine, cpus);
        request = request_for(options, demand, cores);
    }
    if (options->widths.count > 1 && options->widths.count < demand->ranks)
        words_add(&placement.warnings,
                  format("%s: -c lists %zu widths for %zu ranks, so all get the same", host_name(),
                         options->widths.count, demand->ranks));

    const struct gpus gpus = gpus_least_busy(share->gpus, busy.gpus, request.ranks);
    request.gpus = gpus_by_numa(gpus, machine, cpus);
    placement.plan = plan_make(machine, cpus, &request);
    if (gpus.count > 0)
        placement.gpus = gpus_assign(gpus, machine, &placement.plan);
    else if (options->gpus)
        words_add(&placement.warnings,
                  format("%s: --gpus finds no GPU that the job holds here; ask the scheduler for "
                         "some, and start the ranks through it, not ssh",
                         host_name()));
    if (placement.plan.crowding != CROWDING_NONE)
        words_add(&placement.warnings,
                  crowding_warning(&placement.plan, request_cores(&request), cores, cpus));
    keep_memory_inside(machine, share, &placement.plan);
    count_threads(&placement, demand);
    return placement;
}

void placement_tell(const struct placement *placement, const struct options *options)
{
    for (size_t i = 0; i < placement->warnings.count; i++)
        warn("%s", placement->warnings.at[i]);
    if (placement->lowered)
        note("%s: lowered OMP_NUM_THREADS from PBS's default, the whole chunk, to %s; -t chooses "
             "another count",
             host_name(),
             placement->lowered_unevenly ? "each rank's cores" : format("%zu", placement->lowered));
    if (!options->verbose || options->mode == MODE_DRY_RUN)
        return;
    struct words domains = {0};
    for (size_t rank = 0; rank < placement->plan.ranks; rank++)
        words_add(&domains, format("%s%s%s", set_format(placement->plan.domains[rank].cpus),
                                   placement->gpus ? " with GPU " : "",
                                   placement->gpus ? placement->gpus[rank].address : ""));
    note("%s: ranks on CPUs %s", host_name(), words_join(domains, " | "));
}

/* For each rank, how many ranks come before it on its NUMA node. */
static size_t *turns_on_nodes(const struct plan *plan)
{
    size_t *turns = arena_alloc(plan->ranks, sizeof *turns);
    for (size_t rank = 1; rank < plan->ranks; rank++)
        if (plan->domains[rank].first_core->inside[BORDER_NUMA] ==
            plan->domains[rank - 1].first_core->inside[BORDER_NUMA])
            turns[rank] = turns[rank - 1] + 1;
    return turns;
}

void placement_reserve(const struct placement *placement, struct record *record,
                       struct reservation pattern)
{
    const struct plan *plan = &placement->plan;
    /* Offers go round the nodes, so that ranks are spread however few of them come. */
    const size_t *turns = pattern.state == RESERVATION_OFFERED ? turns_on_nodes(plan) : NULL;
    for (size_t turn = 0, left = plan->ranks; left > 0; turn++) {
        for (size_t rank = 0; rank < plan->ranks; rank++) {
            if (turns && turns[rank] != turn)
                continue;
            const struct domain *domain = &plan->domains[rank];
            struct reservation slot = pattern;
            slot.rank = rank;
            slot.cores = domain->cores;
            slot.threads = placement->threads[rank];
            slot.cpus = set_format(domain->cpus);
            slot.reserved = set_format(domain->reserved);
            slot.mems = set_format(domain->mems);
            slot.gpu = placement->gpus ? placement->gpus[rank].settings : NULL;
            record_add(record, slot);
            left--;
        }
    }
    record_save(record);
}

void tell_if_unrecorded(const struct record *record)
{
    if (record->problem)
        note("%s: launches side by side may collide, as %s; PBSPIN_RECORD_DIR can name another "
             "local directory",
             host_name(), record->problem);
}
