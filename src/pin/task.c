/* Programs that are no ranks: --task, and "pbspin PROGRAM". */
#include <unistd.h>

#include "host/record.h"
#include "host/wrapper.h"
#include "pin/launch.h"
#include "pin/occupy.h"

static bool is_threaded_program(const struct launch *launch)
{
    const struct settings *settings = &launch->handoff.settings;
    char **command = launch->order.command;
    return command[0] && !launch->order.mpi && !settings->ranks && settings->widths.count <= 1 &&
           (launch->demand.threads.count || settings->widths.count) &&
           command_uses_openmp(command, NULL) && !command_binder(command, NULL);
}

void launch_place_program(struct launch *launch)
{
    struct handoff *handoff = &launch->handoff;
    const struct settings *settings = &handoff->settings;
    const bool runs = launch->order.purpose == FOR_EXEC;
    if (!is_threaded_program(launch)) {
        hwloc_const_bitmap_t cpus = host_unpinned_cpus(&launch->host, settings);
        if (runs && !hwloc_bitmap_isequal(cpus, affinity_of(0)))
            affinity_bind(cpus);
        if (settings->auto_threads && host_load(&launch->host, settings))
            changes_set(&launch->changes, THREADS_VARIABLE,
                        format("%zu", machine_count_cores(launch->host.machine, cpus)));
        return;
    }
    /* PBS's count means "all that is free", and any other exactly so many cores. */
    struct demand *demand = &launch->demand;
    demand->ranks = 1;
    demand->alone = !demand->threads.from_pbs;
    demand->threaded = launch->is_program = true;
    demand->rank_threads = (struct numbers){0};
    launch->guessed = false;
    launch->placement = host_plan(&launch->host, handoff, NULL, demand,
                                  !runs            ? CLAIM_NOTHING
                                  : settings->wait ? CLAIM_IN_TURN
                                                   : CLAIM_NOW);
    const struct place place = {.holder = getpid(), .open = !handoff->job.place};
    if (runs && launch->placement.ranks &&
        occupy(launch->placement.ranks, handoff, demand->threads, place, &launch->changes))
        handoff->job.place = changes_get(&launch->changes, PLACE_VARIABLE);
}

struct changes launch_task(struct order order, const struct handoff *handoff)
{
    struct launch launch = {.order = order, .handoff = *handoff};
    const struct settings *settings = &handoff->settings;
    launch_undo(&launch.changes, THREADS_VARIABLE);
    threads_export(&launch.changes, order.threads);
    if (order.off)
        return launch.changes;
    launch_find_host(&launch);
    launch_find_holdings(&launch);
    struct demand demand = {.ranks = 1, .alone = true, .threads = launch.handoff.job.threads};
    demand_add_holding(&demand, &launch.handoff);
    demand.threads_told = true;

    hwloc_const_bitmap_t cpus = launch.host.cpus;
    const size_t cores = host_load(&launch.host, settings)
                             ? machine_count_cores(launch.host.machine, cpus)
                             : SIZE_MAX;
    const size_t wanted = settings->widths.count    ? settings->widths.at[0]
                          : demand.threads.from_pbs ? 1
                                                    : demand.threads.count;
    if (wanted > (settings->widths.count ? cores : set_size(cpus)))
        die("the task can never start, as it needs %s and there are only %zu, on the CPUs %s",
            plural(wanted, "core"), cores, set_format(cpus));

    const struct placement placement =
        host_plan(&launch.host, &launch.handoff, NULL, &demand, CLAIM_IN_TURN);
    if (placement.ranks)
        occupy(placement.ranks, &launch.handoff, demand.threads, (struct place){.holder = getpid()},
               &launch.changes);
    /* A farm's tasks all have the same to say. */
    const struct messages messages = messages_pending();
    if (messages.count && !settings->strict && settings->voice != VOICE_VERBOSE &&
        !record_is_first(format("%d %s", getppid(), messages.at[0].text)))
        messages_keep(0);
    return launch.changes;
}
