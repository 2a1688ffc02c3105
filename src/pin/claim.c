#include "pin/claim.h"

#include <errno.h>

#include "base/bounds.h"
#include "host/child.h"
#include "mpi/bindings.h"

struct reservations claim_reservations(const struct handoff *handoff)
{
    return handoff->options.topology
               ? (struct reservations){.fd = -1}
               : reservations_open(enclosure_decode(handoff->job.enclosure, handoff->job.id));
}

static void tell_bound(struct placement *placement)
{
    struct words domains = {};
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

bool claim_if_free(struct reservations *reservations, const struct resources *resources,
                   const struct handoff *handoff, const struct workload *workload,
                   struct placement *placement)
{
    const bool runs = options_say_run(&handoff->options);
    /* Another launch may be quicker between reading and taking, and then this one plans again. */
    do {
        *placement = placement_make(resources, handoff, workload, reservations_read(reservations));
        const bool waits = options_say_wait(&handoff->options);
        if (!placement->apart || (waits && placement->worth_waiting))
            return false;
    } while (runs && !reservations_take(reservations, placement->reserved));
    if (runs && handoff->options.voice == VOICE_VERBOSE)
        tell_bound(placement);
    return true;
}

/* Ranks that come one at a time fill the cores again in further layers, and so spread evenly. */
static void share_cores(struct reservations *reservations, const struct resources *resources,
                        const struct handoff *handoff, const struct workload *workload,
                        struct placement *placement)
{
    const struct messages sharing = placement->messages;
    bool settled = false;
    while (workload->alone && !settled && ++reservations->layer < MAX_LOCAL_RANKS)
        settled = claim_if_free(reservations, resources, handoff, workload, placement);
    placement->messages = sharing;
    reservations_join(reservations, placement->reserved);
    if (handoff->options.voice == VOICE_VERBOSE)
        tell_bound(placement);
}

const char *site_objection(const struct resources *resources, const struct handoff *handoff,
                           const struct workload *workload)
{
    const size_t cores = machine_count_cores(resources->machine, resources->cpus);
    const size_t cpus = set_size(resources->spares ? resources->share.held : resources->cpus);
    if (workload->ranks > cpus)
        return format("%zu ranks would be stacked on %s", workload->ranks, plural(cpus, "CPU"));
    size_t used = 0;
    for (size_t rank = 0; rank < workload->ranks; rank++)
        used += workload_width(workload, &handoff->options, rank);
    /* A few ranks on many cores may start anything, and they have had all the cores so far. */
    if (handoff->launch.binds_nothing && used < cores)
        return format("the launcher binds nothing itself, and the ranks use only %zu of %zu cores",
                      used, cores);
    return nullptr;
}

struct placement claim_cores(const struct resources *resources, const struct handoff *handoff,
                             const struct workload *workload)
{
    constexpr int PATIENCE_MILLISECONDS = 60000;
    struct placement placement = {};
    const char *obstacle = resources_obstacle(resources, handoff);
    if (!obstacle && options_are_unasked(&handoff->options))
        obstacle = site_objection(resources, handoff, workload);
    if (obstacle) {
        tell_here(&placement.messages, MESSAGE_UNPINNED, "not pinning: %s", obstacle);
        return placement;
    }
    const struct reserved beside = handoff->launch.planned_beside;
    if (beside.cpus && beside.gpus && handoff_is_from_here(handoff))
        return placement_make(resources, handoff, workload, beside);

    /*
     * The first host has counted this host's cores as free, but a killed launch's ranks may still
     * be on them. Launches over several hosts could wait for each other, so those don't for ever.
     */
    const bool runs = options_say_run(&handoff->options);
    const bool waits = options_take_turns(&handoff->options) && !workload->alone;
    const uint64_t deadline =
        handoff->launch.on_one_host ? 0 : clock_milliseconds() + PATIENCE_MILLISECONDS;
    struct reservations reservations = claim_reservations(handoff);
    bool is_free = false;
    do
        is_free = claim_if_free(&reservations, resources, handoff, workload, &placement);
    while (!is_free && waits && reservations_await(&reservations, deadline));
    if (!is_free && options_are_unasked(&handoff->options)) {
        placement = (struct placement){};
        tell_here(&placement.messages, MESSAGE_UNPINNED,
                  "not pinning: the job's other launches leave too few cores");
    } else if (!is_free && runs)
        share_cores(&reservations, resources, handoff, workload, &placement);
    if (runs && record_problem())
        tell_here(&placement.messages, MESSAGE_RECORD,
                  "launches side by side may collide, as %s; PBSPIN_RECORD_DIR can name another "
                  "local directory",
                  record_problem());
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
    enclosure.by_site = options->site;
    enclosure.threads = threads_are_adjustable(threads) ? own->threads : 0;
    if (threads.count)
        changes_set(changes, THREADS_VARIABLE, threads.value);
    threads_export(changes, enclosure.threads);
    bindings_drop(READ_BY_RANK, changes, messages);
    if (options->bind_threads)
        bindings_bind_threads(options->site, changes, messages);
    changes_add_settings(changes, own->settings);
    changes_set(changes, ENCLOSURE_VARIABLE, enclosure_encode(enclosure, handoff->job.id));
    return true;
}
