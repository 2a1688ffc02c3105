#include "pin/host_plan.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/bounds.h"
#include "host/record.h"
#include "mpi/network.h"
#include "pbs/holding.h"

struct place host_outer_place(const struct handoff *handoff)
{
    return place_decode(handoff->job.place, handoff->job.id);
}

static hwloc_const_bitmap_t chosen_cpus(hwloc_const_bitmap_t held, const struct settings *settings)
{
    hwloc_const_bitmap_t cpus = settings->cpus ? set_common(held, settings->cpus) : held;
    return settings->exclude ? set_without(cpus, settings->exclude) : cpus;
}

static struct host host_with(struct share share, const struct settings *settings)
{
    struct host host = {.share = share};
    if (share.held) {
        host.cpus = chosen_cpus(share.held, settings);
        host.cpus = hwloc_bitmap_iszero(host.cpus) ? share.held : host.cpus;
    }
    return host;
}

const char *host_settings_problem(const struct host *host, const struct settings *settings)
{
    hwloc_const_bitmap_t held = host->share.held;
    if (!held || !hwloc_bitmap_iszero(chosen_cpus(held, settings)))
        return NULL;
    const bool by_cpus = settings->cpus && !hwloc_bitmap_intersects(held, settings->cpus);
    return format("%s leaves none of the CPUs %s", by_cpus ? "--cpus" : "--exclude",
                  set_format(held));
}

struct host host_find(const struct handoff *handoff, const struct rank *rank)
{
    const bool is_rank = rank && rank->variables;
    const struct place outer = host_outer_place(handoff);
    struct share_hints hints = {
        .job = handoff->job.id,
        .cgroup = rank ? handoff->job.cgroup : NULL,
        .mask = handoff_is_from_here(handoff) ? handoff->job.mask : NULL,
        .domain = outer.open ? NULL : outer.cpus,
    };
    /* A rank's own mask may be the launcher's doing, and so may its daemon's inside a job. */
    if (!hints.mask && !(is_rank && hints.job))
        hints.mask = affinity_of(is_rank ? rank->daemon.pid : 0);
    if (hints.mask && hwloc_bitmap_iszero(hints.mask))
        hints.mask = affinity_of(0);
    return host_with(share_find(hints), &handoff->settings);
}

struct host host_described(const char *topology, const struct settings *settings)
{
    const struct machine *machine = machine_load(topology, true);
    struct host host =
        host_with((struct share){.held = machine->cpus, .source = "--topology"}, settings);
    host.machine = machine;
    return host;
}

hwloc_const_bitmap_t host_unpinned_cpus(const struct host *host, const struct settings *settings)
{
    hwloc_const_bitmap_t mask = settings->cpus ? NULL : host->share.mask;
    return mask && hwloc_bitmap_intersects(mask, host->cpus) ? set_common(mask, host->cpus)
                                                             : host->cpus;
}

bool host_load(struct host *host, const struct settings *settings)
{
    if (!host->machine)
        host->machine = machine_load(NULL, settings->gpus || settings->nics);
    return host->machine && hwloc_bitmap_intersects(host->machine->cpus, host->cpus);
}

bool host_may_be_pinned(struct host *host, const struct handoff *handoff)
{
    const enum tenure tenure = host->share.tenure;
    if (tenure == TENURE_OWN || handoff->settings.cpus)
        return true;
    if (tenure == TENURE_NO_JOB) {
        tell_here(MESSAGE_UNPINNED, "not pinning: this host runs batch jobs, but PBS_JOBID is not "
                                    "set; pass it on, or start this through the scheduler");
        return false;
    }
    const struct holding holding = holding_here(handoff->job.holdings);
    const size_t size = tenure == TENURE_CONTAINER && host_load(host, &handoff->settings)
                            ? machine_count_cores(host->machine, host->share.held)
                            : set_size(host->share.held);
    if (holding.whole || holding.slots >= size)
        return true;
    tell_here(
        MESSAGE_UNPINNED,
        "not pinning: the job has no cpuset and holds %zu of the host's %s, so other jobs may "
        "be on them; on an exclusive host, use --cpus all",
        holding.slots, plural(set_size(host->share.held), "CPU"));
    return false;
}

void demand_add_holding(struct demand *demand, const struct handoff *handoff)
{
    const struct holding holding = holding_here(handoff->job.holdings);
    demand->slots = holding.slots;
    demand->slots_exact = holding.threads.count > 0;
    demand->threads_told = handoff->job.threads_told && !handoff_is_from_here(handoff);
    if (handoff->settings.auto_threads) {
        /* Like a count of PBS's that is always too high. */
        demand->threads = (struct threads){.count = MAX_THREADS, .from_pbs = true};
        demand->threaded = demand->threads_told = true;
        return;
    }
    if (!demand->threads.from_pbs || holding.threads.count == 0 || handoff->job.place)
        return;
    if (holding.threads.count == 1) {
        const size_t count = holding.threads.at[0];
        demand->threads = (struct threads){format("%zu", count), count, !holding.threads_chosen};
    } else if (demand->rank_threads.count == 0 && !demand->alone) {
        demand->rank_threads = holding.threads;
    }
}

static void find_gpus(struct host *host, const struct handoff *handoff, const struct rank *rank)
{
    const struct machine *machine = host->machine;
    const bool unshared =
        !handoff->job.id || machine_count_cores(machine, host->share.held) == machine->core_count;
    const bool is_far = rank && rank->variables && !handoff_is_from_here(handoff);
    host->grant = gpus_granted(machine, handoff->job.gpus,
                               is_far ? &rank->daemon_environment : NULL, unshared);
    if (host->grant.gpus.count == 0)
        tell_here(MESSAGE_IGNORED, "--gpus finds no GPU that the job holds here; ask the scheduler "
                                   "for some, and start the ranks through it, not ssh");
}

static struct placement plan_and_take(const struct host *host, const struct settings *settings,
                                      const struct demand *demand, enum claim claim,
                                      struct reservations reservations)
{
    /* What a plan had to say goes with it when it is dropped. */
    for (size_t said = messages_pending().count;; messages_keep(said)) {
        const struct placement placement =
            placement_make(host, settings, demand, reservations_read(&reservations));
        if (claim == CLAIM_NOTHING)
            return placement;
        if (claim == CLAIM_IN_TURN && (!placement.apart || placement.worth_waiting)) {
            reservations_await(&reservations, placement.taken);
        } else if (placement.apart) {
            if (reservations_take(&reservations, placement.reserved))
                return placement;
        } else if (demand->alone && reservations.layer < MAX_LOCAL_RANKS) {
            if (reservations.layer++ == 0)
                said = messages_pending().count;
        } else {
            reservations_join(&reservations, placement.reserved);
            return placement;
        }
    }
}

static struct placement reserve(const struct host *host, const struct handoff *handoff,
                                const struct demand *demand, enum claim claim)
{
    const struct settings *settings = &handoff->settings;
    const struct reserved beside = handoff->launch.planned_beside;
    if (beside.cpus && beside.gpus && handoff_is_from_here(handoff))
        return placement_make(host, settings, demand, beside);

    const struct reservations reservations = host->machine->live
                                                 ? reservations_open(host_outer_place(handoff))
                                                 : (struct reservations){.fd = -1};
    hwloc_const_bitmap_t wanted = host_unpinned_cpus(host, settings);
    const int turn = claim == CLAIM_IN_TURN ? reservations_queue(&reservations, wanted) : -1;
    const struct placement placement = plan_and_take(host, settings, demand, claim, reservations);
    if (turn >= 0)
        close(turn);
    return placement;
}

/* Tasks that can't be pinned still take turns, on as many cores as the job has slots. */
static void take_turn_unpinned(struct host host, const struct handoff *handoff,
                               const struct demand *demand)
{
    hwloc_bitmap_t cpus = set_new();
    for (size_t i = 0; i < host.machine->core_count && i < MAX(demand->slots, 1); i++)
        hwloc_bitmap_or(cpus, cpus, host.machine->cores[i].cpus);
    host.cpus = cpus;
    host.share.mask = NULL;
    const size_t said = messages_pending().count;
    reserve(&host, handoff, demand, CLAIM_IN_TURN);
    messages_keep(said);
}

static void tell_bound(const struct placement *placement)
{
    struct words domains = {0};
    for (size_t rank = 0; rank < placement->plan.ranks; rank++) {
        const struct assignment *assignment = &placement->ranks[rank];
        words_add(&domains,
                  format("%s%s%s%s%s", set_format(assignment->cpus),
                         assignment->gpus.count ? " with GPU " : "",
                         words_join(assignment->gpus, "+"), assignment->nics.count ? " and " : "",
                         words_join(assignment->nics, "+")));
    }
    tell_here(MESSAGE_BOUND, "ranks on CPUs %s", words_join(domains, " | "));
}

struct placement host_plan(struct host *host, const struct handoff *handoff,
                           const struct rank *rank, const struct demand *demand, enum claim claim)
{
    const struct settings *settings = &handoff->settings;
    if (!host->share.held) {
        tell_here(MESSAGE_UNPINNED, "not pinning: %s", host->share.source);
        return (struct placement){0};
    }
    if (!host_load(host, settings)) {
        tell_here(MESSAGE_UNPINNED, "not pinning: hwloc does not find the CPUs %s",
                  set_format(host->cpus));
        return (struct placement){0};
    }
    if (!host_may_be_pinned(host, handoff)) {
        if (claim == CLAIM_IN_TURN && demand->alone)
            take_turn_unpinned(*host, handoff, demand);
        return (struct placement){0};
    }
    const char *problem = host_settings_problem(host, settings);
    if (problem)
        tell_here(MESSAGE_IGNORED, "%s, so all of them are used", problem);
    if (settings->gpus)
        find_gpus(host, handoff, rank);
    if (settings->gpus && host->grant.gpus.count == 0 && claim == CLAIM_IN_TURN && demand->alone)
        die("the task can never start, as the job holds no GPU on %s", host_name());

    if (settings->nics)
        host->nics = network_allowed(nics_of_fabric(host->machine->devices));

    const struct placement placement = reserve(host, handoff, demand, claim);
    if (claim != CLAIM_NOTHING && record_problem())
        tell_here(MESSAGE_RECORD,
                  "launches side by side may collide, as %s; PBSPIN_RECORD_DIR can name another "
                  "local directory",
                  record_problem());
    if (claim != CLAIM_NOTHING && settings->voice == VOICE_VERBOSE)
        tell_bound(&placement);
    return placement;
}
