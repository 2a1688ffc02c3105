#include "pin/launch.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/bounds.h"
#include "host/program.h"
#include "host/record.h"
#include "host/wrapper.h"
#include "pbs/holding.h"
#include "pbs/job.h"
#include "pin/hook_names.h"
#include "pin/hooks.h"
#include "pin/occupy.h"
#include "pin/stand_in.h"
#include "pin/undo.h"

void launch_undo(struct changes *changes, const char *kept)
{
    undo_restore(changes, kept);
    hooks_remove(changes);
    changes_apply(changes);
}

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

static void find_host(struct launch *launch)
{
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

static void find_holdings(struct launch *launch)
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

static size_t ranks_that_fill(const struct launch *launch)
{
    const struct numbers widths = launch->handoff.settings.widths;
    const struct threads threads = launch->demand.threads;
    const size_t width = widths.count ? widths.at[0] : threads.from_pbs ? 1 : threads.count;
    return MAX(machine_count_cores(launch->host.machine, launch->host.cpus) / MAX(width, 1), 1);
}

static size_t mapped_units(struct launch *launch)
{
    const struct mapping mapping = launch->launcher.line.mapping;
    return mapping.ranks && host_load(&launch->host, &launch->handoff.settings)
               ? plan_count_units(launch->host.machine, launch->host.share.held, mapping)
               : 1;
}

static void find_demand(struct launch *launch)
{
    struct handoff *handoff = &launch->handoff;
    const struct settings *settings = &handoff->settings;
    const struct threads threads = handoff->job.threads;
    struct layout *layout = &launch->layout;
    *layout =
        layout_of(&launch->launcher, threads.from_pbs ? 0 : threads.count, mapped_units(launch));

    /* A count on the launcher's line is the last word, and the user's own even if it equals NCPUS.
     */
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
    find_holdings(launch);
    demand_add_holding(&launch->demand, handoff);
    const struct threads own = launch->demand.threads;
    const struct cmdline *line = &launch->launcher.line;
    for (size_t i = 0; own.from_pbs && i < line->segment_count; i++)
        launch->demand.threaded |=
            command_uses_openmp(line->segments[i].program, line->segments[i].end);
    handoff->job.threads_told =
        own.from_pbs && !launch->demand.rank_threads.count &&
        layout->ranks * own.count >
            (launch->demand.slots_exact
                 ? MIN(launch->demand.slots, set_size(launch->host.share.held))
                 : set_size(launch->host.share.held));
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

static const char *ranks_own_binder(const struct cmdline *line)
{
    const char *binder = NULL;
    for (size_t i = 0; i < line->segment_count && !binder; i++)
        if (line->segments[i].program)
            binder = command_binder(line->segments[i].program, line->segments[i].end);
    return binder;
}

/* Nobody asked a site's default to pin, so anything that the user may have meant wins. */
static bool site_yields(const struct launch *launch)
{
    const struct cmdline *line = &launch->launcher.line;
    return line->binds || line->unbinds || line->unknown || launch->layout.hosts_bind ||
           launch->host.share.mask || ranks_own_binder(line) ||
           launcher_inherits_binding(&launch->launcher) || !launch_is_reachable(launch);
}

/* Each host decides for itself, unless it is plain that none of them is wholly the job's. */
static bool may_pin_somewhere(struct launch *launch)
{
    const struct share *share = &launch->host.share;
    return (share->tenure == TENURE_HOST && !launch->layout.here_alone &&
            holdings_may_be_whole(launch->handoff.job.holdings, set_size(share->held))) ||
           host_may_be_pinned(&launch->host, &launch->handoff);
}

static enum stance choose_stance(struct launch *launch)
{
    const struct cmdline *line = &launch->launcher.line;
    const char *word = line->binds ? line->binds : launch->order.insists ? NULL : line->unbinds;
    const char *binder = ranks_own_binder(line);
    if (word && !launch->order.file) {
        tell(MESSAGE_ASIDE, "standing aside, as '%s' %s; drop it to let pbspin place them", word,
             line->binds ? "places the ranks" : "leaves the ranks unbound");
        return STANCE_ASIDE;
    }
    if (binder) {
        tell(MESSAGE_ASIDE, BINDS_ITSELF, binder);
        return STANCE_RELEASE;
    }
    if (!may_pin_somewhere(launch))
        return STANCE_RELEASE;
    word = line->binds ? line->binds : line->mapping.unit ? line->maps : line->unbinds;
    if (word && launch->order.file && !launch->handoff.settings.site)
        tell(MESSAGE_REPLACED, "overriding '%s' on the launcher's line; PBSPIN=off keeps it", word);
    return STANCE_PIN;
}

/* Why the MPI can't be given the plan, as far as can be told without making it; or NULL. */
static const char *fixed_sets_obstacle(const struct launch *launch)
{
    const struct mpi *mpi = launch->launcher.mpi;
    const struct cmdline *line = &launch->launcher.line;
    const struct settings *settings = &launch->handoff.settings;
    if (!mpi)
        return "the MPI can't be told; name it with --mpi";
    if (!mpi->export_plan || (mpi->plan_can_stop_job && !settings->no_agent))
        return "this launcher takes none";
    if (!launch->layout.here_alone)
        return line->unknown ? format("'%s' hides the rest of the line", line->unknown)
                             : "the launch may leave this host";
    if (!launch->layout.counted)
        return "the rank count is unknown; give it with -n";
    const char *clash = line->binds ? line->binds : line->unbinds ? line->unbinds : line->maps;
    if (clash)
        return format("'%s' clashes with them", clash);
    if (settings->memory != MEMORY_DEFAULT || settings->gpus || settings->nics)
        return "they hold nothing but CPUs";
    for (size_t i = 0; i < line->segment_count; i++)
        if (is_agent_command(line->segments[i].program))
            return "the line has an agent";
    return NULL;
}

static enum route choose_route(struct launch *launch)
{
    struct handoff *handoff = &launch->handoff;
    const enum purpose purpose = launch->order.purpose;
    const char *obstacle = fixed_sets_obstacle(launch);
    const bool waits = handoff->settings.wait && purpose == FOR_EXEC && launch->launcher.file &&
                       host_load(&launch->host, &handoff->settings);
    if ((purpose == FOR_DRY_RUN || waits) && !launch->demand.ranks)
        launch->demand.ranks = ranks_that_fill(launch);

    /* The agent route needs no topology here, and discovery is most of pbspin's time. */
    if (!obstacle || waits || purpose == FOR_DRY_RUN) {
        const size_t said = messages_pending().count;
        launch->placement = host_plan(&launch->host, handoff, NULL, &launch->demand,
                                      purpose != FOR_EXEC      ? CLAIM_NOTHING
                                      : handoff->settings.wait ? CLAIM_IN_TURN
                                                               : CLAIM_NOW);
        if (launch->guessed)
            messages_keep(said);
        if (launch->placement.plan.ranks == 0)
            return launch->layout.here_alone ? ROUTE_NONE : ROUTE_AGENT;
        if ((!obstacle || waits) && purpose != FOR_SHELL)
            handoff->launch.planned_beside = launch->placement.taken;
        obstacle = obstacle ? obstacle : launch_export_plan(launch);
    }
    if (obstacle && handoff->settings.no_agent) {
        tell(MESSAGE_UNPINNED, "not pinning: --no-agent needs fixed CPU sets, but %s", obstacle);
        return ROUTE_NONE;
    }
    return obstacle ? ROUTE_AGENT : ROUTE_VARIABLES;
}

static bool is_threaded_program(const struct launch *launch)
{
    const struct settings *settings = &launch->handoff.settings;
    char **command = launch->order.command;
    return command[0] && !launch->order.mpi && !settings->ranks && settings->widths.count <= 1 &&
           (launch->demand.threads.count || settings->widths.count) &&
           command_uses_openmp(command, NULL) && !command_binder(command, NULL);
}

/* A command that is no launcher keeps to the share, or if it is threaded to cores of its own. */
static void place_program(struct launch *launch)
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

struct changes launch_task(struct order order, const struct handoff *given)
{
    struct launch launch = {.order = order, .handoff = *given};
    const struct settings *settings = &given->settings;
    launch_undo(&launch.changes, THREADS_VARIABLE);
    if (order.threads)
        changes_set(&launch.changes, THREADS_VARIABLE, format("%zu", order.threads));
    if (order.off)
        return launch.changes;
    describe_job(&launch);
    find_host(&launch);
    find_holdings(&launch);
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

struct launch launch_prepare(struct order order, const struct handoff *handoff)
{
    struct launch launch = {.order = order, .handoff = *handoff};
    const bool prepared = getenv(AGENT_VARIABLE) && !getenv(PREFIX_VARIABLE);
    /* One launcher may run another, and so reach a stand-in after pbspin has done its work. */
    if (!order.file && stand_in_resolve(order.command) && prepared && order.purpose == FOR_EXEC)
        return launch;

    /* Running twice is like running once. The -t of hooks in force holds, like their other options.
     */
    const bool keeps_threads = order.purpose != FOR_SHELL && getenv(AGENT_VARIABLE);
    launch_undo(&launch.changes, keeps_threads ? THREADS_VARIABLE : NULL);
    if (order.off && (order.purpose == FOR_EXEC || order.purpose == FOR_SHELL))
        return launch;

    launch.launcher = launcher_identify(order.command, order.file, order.mpi);
    const bool is_container =
        order.command[0] && order.purpose == FOR_EXEC &&
        is_among(base_name(order.file ? order.file : order.command[0]), CONTAINER_NAMES);
    if ((launch.launcher.line.asks && order.purpose == FOR_EXEC) || (is_container && order.file))
        return launch;
    const bool only_watches =
        handoff->settings.site && (!launch.launcher.file || order.purpose == FOR_SHELL);
    if (only_watches && !order.file && !order.off)
        launch_export_site_hooks(&launch);
    if (only_watches && order.purpose != FOR_DRY_RUN)
        return launch;
    describe_job(&launch);
    find_host(&launch);
    if (order.off || only_watches)
        return launch;
    find_demand(&launch);
    if (handoff->settings.site && site_yields(&launch)) {
        messages_keep(0);
        return launch;
    }
    const enum stance stance = choose_stance(&launch);
    if (stance == STANCE_PIN && launch_awaits_launcher(&launch) && order.purpose != FOR_SHELL)
        place_program(&launch);
    if (stance == STANCE_PIN)
        launch.route = launch.is_program ? ROUTE_AGENT : choose_route(&launch);
    launch.handoff.launch.stance =
        stance == STANCE_PIN && launch.route == ROUTE_NONE ? STANCE_RELEASE : stance;

    if (order.threads)
        changes_set(&launch.changes, THREADS_VARIABLE, format("%zu", order.threads));
    if (launch.route != ROUTE_NONE)
        threads_set_binding(&launch.changes, handoff->settings.bind_threads);
    /* Intel MPI won't bind a rank outside the launcher's own mask. */
    if (launch.route == ROUTE_VARIABLES && order.purpose == FOR_EXEC &&
        !hwloc_bitmap_isincluded(launch.placement.reserved.cpus, affinity_of(0)))
        affinity_bind(launch.host.share.held);
    launch_export_hooks(&launch);
    return launch;
}
