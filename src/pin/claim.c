#include "pin/claim.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/bounds.h"
#include "host/record.h"
#include "mpi/bindings.h"

struct reservations claim_reservations(const struct handoff *handoff)
{
    return handoff->options.topology
               ? (struct reservations){.fd = -1}
               : reservations_open(enclosure_decode(handoff->job.enclosure, handoff->job.id));
}

/* Another launch may be quicker between reading and taking, and then this one plans again. */
static struct placement place_and_take(const struct resources *resources,
                                       const struct handoff *handoff,
                                       const struct workload *workload, enum claim claim)
{
    struct reservations reservations = claim_reservations(handoff);
    struct messages first_layer = {0};
    const int turn = claim == CLAIM_IN_TURN
                         ? reservations_queue(&reservations,
                                              resources_unpinned_cpus(resources, &handoff->options))
                         : -1;
    struct placement placement;
    for (bool settled = false; !settled;) {
        placement = placement_make(resources, handoff, workload, reservations_read(&reservations));
        if (claim == CLAIM_NOTHING)
            break;
        if (claim == CLAIM_IN_TURN && (!placement.apart || placement.worth_waiting)) {
            reservations_await(&reservations, placement.taken);
        } else if (placement.apart) {
            settled = reservations_take(&reservations, placement.reserved);
        } else if (workload->alone && reservations.layer < MAX_LOCAL_RANKS) {
            first_layer = reservations.layer++ == 0 ? placement.messages : first_layer;
        } else {
            reservations_join(&reservations, placement.reserved);
            settled = true;
        }
    }
    if (turn >= 0)
        close(turn);
    /* A later layer looks free, but the rank does share its core. */
    if (reservations.layer > 0)
        placement.messages = first_layer;
    return placement;
}

/* Tasks that can't be pinned still take turns, on as many cores as the job has slots. */
static void take_turn_unpinned(struct resources resources, const struct handoff *handoff,
                               const struct workload *workload)
{
    hwloc_bitmap_t cpus = set_new();
    for (size_t i = 0; i < resources.machine->core_count && i < MAX(workload->slots, 1); i++)
        hwloc_bitmap_or(cpus, cpus, resources.machine->cores[i].cpus);
    resources.cpus = cpus;
    resources.share.mask = NULL;
    place_and_take(&resources, handoff, workload, CLAIM_IN_TURN);
}

static void tell_bound(struct placement *placement)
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
    tell_here(&placement->messages, MESSAGE_BOUND, "ranks on CPUs %s", words_join(domains, " | "));
}

struct placement claim_cores(const struct resources *resources, const struct handoff *handoff,
                             const struct workload *workload, enum claim claim)
{
    struct placement placement = {0};
    const char *obstacle = resources_obstacle(resources, handoff);
    if (obstacle) {
        if (claim == CLAIM_IN_TURN && workload->alone && resources->machine)
            take_turn_unpinned(*resources, handoff, workload);
        tell_here(&placement.messages, MESSAGE_UNPINNED, "not pinning: %s", obstacle);
        return placement;
    }
    const struct reserved beside = handoff->launch.planned_beside;
    if (beside.cpus && beside.gpus && handoff_is_from_here(handoff))
        return placement_make(resources, handoff, workload, beside);

    placement = place_and_take(resources, handoff, workload, claim);
    if (claim != CLAIM_NOTHING && record_problem())
        tell_here(&placement.messages, MESSAGE_RECORD,
                  "launches side by side may collide, as %s; PBSPIN_RECORD_DIR can name another "
                  "local directory",
                  record_problem());
    if (claim != CLAIM_NOTHING && handoff->options.voice == VOICE_VERBOSE)
        tell_bound(&placement);
    return placement;
}

bool occupy(const struct assignment *own, const struct handoff *handoff, struct threads threads,
            struct enclosure enclosure, struct changes *changes, struct messages *messages)
{
    const struct options *options = &handoff->options;
    if (!affinity_bind(own->cpus)) {
        tell_here(messages, MESSAGE_UNPINNED,
                  "cannot bind to the CPUs %s: %s; has the job's cpuset changed?",
                  set_format(own->cpus), strerror(errno));
        return false;
    }
    if (options->memory != MEMORY_DEFAULT && !affinity_bind_memory(options->memory, own->mems))
        tell_here(messages, MESSAGE_IGNORED,
                  "cannot set a memory policy on the NUMA nodes %s: %s; drop --mem",
                  set_format(own->mems), strerror(errno));

    enclosure.cpus = own->cpus;
    enclosure.threads = threads_are_adjustable(threads) ? own->threads : 0;
    if (threads.count)
        changes_set(changes, THREADS_VARIABLE, threads.value);
    threads_export(changes, enclosure.threads);
    bindings_drop(READ_BY_RANK, changes, messages);
    if (options->bind_threads)
        bindings_bind_threads(changes);
    changes_add_settings(changes, own->settings);
    changes_set(changes, ENCLOSURE_VARIABLE, enclosure_encode(enclosure, handoff->job.id));
    return true;
}
