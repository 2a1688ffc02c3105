/* What the first host finds out for a launch: the job, its share, and the ranks and threads. */
#include <sys/param.h>
#include <unistd.h>

#include "base/bounds.h"
#include "host/wrapper.h"
#include "pbs/holding.h"
#include "pbs/job.h"
#include "pin/launch.h"

/* What hooks in force say of the job holds for a launcher that they have caught. */
static void describe_job(struct launch *launch)
{
    const struct order *order = &launch->order;
    struct handoff *handoff = &launch->handoff;
    struct job_facts *job = &handoff->job;
    const struct place outer = place_decode(getenv(PLACE_VARIABLE), job->id);
    if (!(order->file || outer.open) || !handoff_is_from_here(handoff))
        job->mask = affinity_of(0);
    handoff->host = host_name();
    handoff->launch = (struct launch_facts){0};

    const bool inside = outer.cpus && hwloc_bitmap_isincluded(affinity_of(0), outer.cpus);
    job->place = inside ? getenv(PLACE_VARIABLE) : NULL;

    if (order->threads)
        job->threads = threads_parse(format("%zu", order->threads), NULL);
    else if (!job->threads.count || !equal(job->threads.value, getenv(THREADS_VARIABLE)))
        job->threads = threads_here();
    if (inside && !order->threads && outer.threads && outer.threads == job->threads.count)
        job->threads.from_pbs = true;
    if (!job->threads.count && job->threads.value && *job->threads.value)
        tell(MESSAGE_IGNORED,
             "ignoring " THREADS_VARIABLE
             "='%s': expected a count such as 4, or a list such as 4,2",
             job->threads.value);
    job->threads.value = job->threads.count ? job->threads.value : NULL;
    job->gpus = handoff->settings.gpus ? gpu_hints_here(job->id != NULL) : (struct gpu_hints){0};
}

void launch_find_host(struct launch *launch)
{
    describe_job(launch);
    const struct settings *settings = &launch->handoff.settings;
    struct host *host = &launch->host;
    *host = launch->order.topology ? host_described(launch->order.topology, settings)
                                   : host_find(&launch->handoff, NULL);
    const char *problem =
        host->share.held ? host_settings_problem(host, settings) : host->share.source;
    if (problem)
        die("%s", problem);
    launch->handoff.job.cgroup = host->share.cgroup;
    if (launch->order.purpose == FOR_DRY_RUN && !host_load(host, settings))
        die("hwloc cannot discover this host");
}

/* Only with one chunk, and a thread for each of its CPUs, is it plain what PBS has set. */
static bool threads_are_in_doubt(struct launch *launch)
{
    const struct threads threads = launch->handoff.job.threads;
    const struct hosts hosts = job_hosts();
    return threads.from_pbs &&
           (hosts.others ||
            (hosts.slots_here > 1 && threads.count != set_size(launch->host.share.held)));
}

void launch_find_holdings(struct launch *launch)
{
    struct job_facts *job = &launch->handoff.job;
    const struct share *share = &launch->host.share;
    const bool may_ask =
        !launch->order.topology && !job->place && !rank_variables_in(process_own_environment());
    const bool contested = share->tenure != TENURE_OWN && !launch->handoff.settings.cpus;
    const struct doubts doubts = {may_ask && threads_are_in_doubt(launch),
                                  may_ask && contested ? set_size(share->held) : 0};
    job->holdings = holdings_find(job->id, doubts);
}

static size_t mapped_units(struct launch *launch)
{
    const struct mapping mapping = launch->launcher.line.mapping;
    return mapping.ranks && host_load(&launch->host, &launch->handoff.settings)
               ? plan_count_units(launch->host.machine, launch->host.share.held, mapping)
               : 1;
}

void launch_find_demand(struct launch *launch)
{
    struct handoff *handoff = &launch->handoff;
    const struct settings *settings = &handoff->settings;
    const struct threads threads = handoff->job.threads;
    struct layout *layout = &launch->layout;
    *layout =
        layout_of(&launch->launcher, threads.from_pbs ? 0 : threads.count, mapped_units(launch));

    /* A count on the launcher's line wins, and is the user's own even if it equals NCPUS. */
    if (layout->threads) {
        handoff->job.threads = threads_parse(layout->threads, NULL);
        handoff->settings.auto_threads = false;
    }
    /* -n and -c were given for other launches too, if this one was caught in a script. */
    const bool typed = !launch->order.file;
    if (!layout->counted && settings->ranks && typed) {
        layout->ranks = settings->ranks;
        layout->counted = true;
    }
    const size_t widths = settings->widths.count > 1 && typed ? settings->widths.count : 0;
    if (widths && !layout->counted)
        layout->ranks = widths;
    if (layout->ranks > MAX_LOCAL_RANKS &&
        (layout->counted || launch->order.purpose == FOR_DRY_RUN))
        die("%zu ranks on one host; the limit is %d", layout->ranks, MAX_LOCAL_RANKS);
    if (widths && layout->ranks != widths)
        die("-c lists %zu widths, but this host has %s", widths, plural(layout->ranks, "rank"));

    launch->guessed = !(layout->counted || layout->known || widths) || layout->ranks == 0;
    /* A mapping that is hidden in a script loses, like a binding. */
    const struct mapping mapping =
        typed || settings->site ? launch->launcher.line.mapping : (struct mapping){0};
    launch->demand = (struct demand){.ranks = layout->ranks,
                                     .threads = handoff->job.threads,
                                     .rank_threads = layout->rank_threads,
                                     .mapping = mapping,
                                     .spreading = layout->spreading};
    launch_find_holdings(launch);
    demand_add_holding(&launch->demand, handoff);
    const struct threads own = launch->demand.threads;
    const struct cmdline *line = &launch->launcher.line;
    for (size_t i = 0; own.from_pbs && i < line->segment_count; i++)
        launch->demand.threaded |=
            command_uses_openmp(line->segments[i].program, line->segments[i].end);
    handoff->job.threads_told =
        own.from_pbs && !launch->demand.rank_threads.count &&
        layout->ranks * own.count > demand_cpus(&launch->demand, set_size(launch->host.share.held));
    if (launch->launcher.file && launch->order.purpose != FOR_SHELL)
        handoff->launch = (struct launch_facts){
            .id = (size_t)getpid(),
            .ranks = layout->known && !launch->launcher.mpi->takes_agent_as_program
                         ? MIN(layout->most, MAX_LOCAL_RANKS)
                         : 0,
            .mapping = mapping,
            .spreading = layout->spreading,
            .rank_threads = layout->rank_threads,
            .host_ranks = layout->host_ranks,
        };
}
