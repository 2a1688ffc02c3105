/* Gathers the facts of a launch: its command, its job, this host, and the ranks and threads. */
#include <sys/param.h>
#include <unistd.h>

#include "base/bounds.h"
#include "hook/hooks.h"
#include "host/child.h"
#include "host/wrapper.h"
#include "launch/export.h"
#include "pbs/job.h"
#include "pin/claim.h"

bool launch_awaits_launcher(const struct launch *launch)
{
    const enum subject subject = launch->facts.subject;
    return subject != SUBJECT_LAUNCHER && subject != SUBJECT_FOREIGN;
}

size_t launch_ranks_that_fill(const struct launch *launch)
{
    const struct workload one = {.ranks = 1, .threads = launch->workload.threads};
    const size_t cores = machine_count_cores(launch->resources.machine, launch->resources.cpus);
    return MAX(cores / workload_width(&one, &launch->handoff.options, 0), 1);
}

/* A launcher behind env, nice or time was typed too, and what env sets is a part of its line. */
static void identify_launcher(struct launch *launch)
{
    const struct options *options = &launch->handoff.options;
    const struct words settings = wrappers_settings(launch->command, launch->launcher_word);
    const bool is_wrapped = launch->launcher_word != launch->command;
    if (is_wrapped && !launcher_identify(launch->launcher_word, nullptr, options->mpi).file) {
        launch->launcher_word = launch->command;
    } else {
        for (size_t i = 0; i < settings.count; i++)
            putenv(duplicate(settings.at[i]));
    }
    launch->launcher = launcher_identify(launch->launcher_word, options->caught, options->mpi);
    if (launch->launcher_word == launch->command)
        return;
    struct cmdline *line = &launch->launcher.line;
    line->binds =
        line->binds ? line->binds : wrappers_binder(launch->command, launch->launcher_word);
    for (size_t i = 0; i < settings.count; i++)
        if (effect_of_setting(settings.at[i], ~0U) != EFFECT_NONE ||
            (!line->threads && starts_with(settings.at[i], THREADS_VARIABLE "=")))
            cmdline_add_setting(line, settings.at[i], launch->launcher.mpi->syntax);
}

static const char *launcher_among(char **command)
{
    while (*command && !is_among(base_name(*command), LAUNCHER_NAMES))
        command++;
    return *command ? base_name(*command) : nullptr;
}

static enum subject subject_of(const struct launch *launch)
{
    const struct options *options = &launch->handoff.options;
    if (options->mode == MODE_ENV)
        return SUBJECT_PROGRAM;
    if (options->caught && is_among(base_name(options->caught), CONTAINER_NAMES))
        return SUBJECT_CONTAINER;
    if (launch->launcher.file)
        return SUBJECT_LAUNCHER;
    return launch->launcher.foreign || options->caught ? SUBJECT_FOREIGN : SUBJECT_PROGRAM;
}

static void read_command(struct launch *launch)
{
    const struct options *options = &launch->handoff.options;
    struct facts *facts = &launch->facts;
    const bool is_task = options->mode == MODE_TASK;
    if (!is_task && !options->caught) {
        launch->launcher_word = behind_plain_wrappers(launch->command);
        /* One launcher may run another, and so reach a stand-in after pbspin has done its work. */
        facts->prepared = stand_in_resolve(launch->launcher_word) && options_say_run(options) &&
                          getenv(AGENT_VARIABLE) && !getenv(PREFIX_VARIABLE);
    }
    /* A login shell reads the site's profile again, perhaps after the user's own --env. */
    if (options->site && options->mode == MODE_ENV)
        facts->prepared = getenv(AGENT_VARIABLE) || getenv(UNDO_VARIABLE);
    if (facts->prepared)
        return;
    /* Running twice is like running once. An earlier -t holds, as the other options do. */
    const bool keeps_threads = is_task || (options->mode != MODE_ENV && getenv(AGENT_VARIABLE));
    launch->undone = undo_exports(keeps_threads ? THREADS_VARIABLE : nullptr);
    if (!is_task)
        identify_launcher(launch);

    facts->subject = is_task ? SUBJECT_TASK : subject_of(launch);
    facts->off |= is_switched_off();
    facts->site = options->site;
    facts->hidden = options->caught != nullptr;
    facts->insists = option_is_typed(options, "threads") ||
                     option_is_typed(options, "cores-per-rank") || option_is_typed(options, "gpus");
    facts->asks = options_say_run(options) ? launch->launcher.line.asks : nullptr;
    facts->contained = launcher_among(launch->command);
    if (options->gpus && launch->launcher.line.binds_gpus) {
        tell(&launch->messages, MESSAGE_IGNORED,
             "ignoring --gpus, as '%s' chooses the GPUs; drop one of them",
             launch->launcher.line.binds_gpus);
        launch->handoff.options.gpus = false;
    }
}

static struct threads find_threads(struct launch *launch, struct enclosure outer)
{
    const size_t typed = launch->handoff.options.threads;
    struct threads threads = launch->handoff.job.threads;
    if (typed)
        return threads_of_count(typed, ORIGIN_TYPED);
    /* Hooks in force know the origin of the count, unless a script has changed that since. */
    if (!threads.count || !equal(threads.value, getenv(THREADS_VARIABLE)))
        threads = threads_here();
    /* A count that pbspin has fitted to the rank or task around this launch is not the user's. */
    if (outer.threads && outer.threads == threads.count)
        threads.origin = ORIGIN_PBS;
    if (!threads.count && threads.value && *threads.value)
        tell(&launch->messages, MESSAGE_IGNORED,
             "ignoring " THREADS_VARIABLE
             "='%s': expected a count such as 4, or a list such as 4,2",
             threads.value);
    return threads.count ? threads : (struct threads){};
}

static void describe_job(struct launch *launch)
{
    struct handoff *handoff = &launch->handoff;
    struct job_facts *job = &handoff->job;
    const struct enclosure outer = enclosure_decode(getenv(ENCLOSURE_VARIABLE), job->id);
    /* A mask that a script or a threaded program has put around its launcher is not the user's. */
    const bool is_foreign_mask = launch->facts.hidden || outer.kind == ENCLOSURE_PROGRAM;
    if (!is_foreign_mask || !handoff_is_from_here(handoff))
        job->mask = affinity_of(0);
    handoff->host = host_name();

    const bool inside = outer.cpus && hwloc_bitmap_isincluded(affinity_of(0), outer.cpus);
    job->enclosure = inside ? getenv(ENCLOSURE_VARIABLE) : nullptr;
    job->threads = find_threads(launch, inside ? outer : (struct enclosure){});
    job->gpus = handoff->options.gpus ? gpu_hints_here() : (struct gpu_hints){};
}

static void find_resources(struct launch *launch)
{
    const struct options *options = &launch->handoff.options;
    const struct resources resources = resources_find(&launch->handoff, nullptr);
    if (!resources.share.held)
        die("%s", resources.share.source);
    const bool chose = (!options->cpus || option_is_typed(options, "cpus")) &&
                       (!options->exclude || option_is_typed(options, "exclude"));
    if (resources.empty_choice && chose)
        die("%s", resources.empty_choice);
    if (options->dry_run && !resources.machine)
        die("hwloc cannot discover this host");
    launch->resources = resources;
    launch->handoff.job.cgroup = resources.share.cgroup;
}

static void find_holdings(struct launch *launch)
{
    const struct options *options = &launch->handoff.options;
    struct job_facts *job = &launch->handoff.job;
    const struct share *share = &launch->resources.share;
    struct doubts doubts = {};
    if (!options->topology && !job->enclosure && !rank_variables_in(process_own_environment())) {
        /* Only with one chunk, and a thread for each of its CPUs, is it plain what PBS has set. */
        const struct hosts hosts = job_hosts();
        doubts.chunks =
            job->threads.origin == ORIGIN_PBS &&
            (hosts.others || (hosts.slots_here > 1 && job->threads.count != set_size(share->held)));
        doubts.chunks |= options->wait && hosts.others && getenv("NCPUS");
        if (share->tenure != TENURE_OWN && !options->cpus)
            doubts.host_cpus = set_size(share->held);
    }
    launch->holdings = holdings_find(job->id, doubts);
    job->holdings = holdings_encode(launch->holdings);
    job->unanswered = launch->holdings.unanswered;
}

static void map_ranks(struct launch *launch)
{
    const struct options *options = &launch->handoff.options;
    const struct resources *resources = &launch->resources;
    const struct mapping mapping = launch->launcher.line.mapping;
    const size_t units = mapping.ranks && resources->machine
                             ? plan_count_units(resources->machine, resources->share.held, mapping)
                             : 1;
    struct rank_map *map = &launch->map;
    *map = rank_map_of(&launch->launcher, threads_chosen(launch->handoff.job.threads), units);

    if (option_is_typed(options, "ranks") && map->certainty == COUNT_STATED && map->here_alone &&
        map->ranks != options->ranks)
        tell(&launch->messages, MESSAGE_REPLACED, "ignoring -n, as the launcher's line has %s",
             plural(map->ranks, "rank"));
    /* -n and -c were given for other launches too, if this one was caught in a script. */
    if (!launch->facts.hidden && options->ranks && map->certainty != COUNT_STATED) {
        map->ranks = options->ranks;
        map->certainty = COUNT_STATED;
    } else if (!launch->facts.hidden && options->widths.count > 1 &&
               map->certainty == COUNT_GUESSED) {
        map->ranks = options->widths.count;
        map->certainty = COUNT_DERIVED;
    }
    if (map->ranks > MAX_LOCAL_RANKS && (map->certainty == COUNT_STATED || options->dry_run))
        die("%zu ranks on one host; the limit is %zu", map->ranks, MAX_LOCAL_RANKS);
}

static void describe_launch(struct launch *launch)
{
    struct handoff *handoff = &launch->handoff;
    const struct rank_map *map = &launch->map;
    /* A count on the launcher's line wins, and is the user's own even if it equals NCPUS. */
    if (map->threads &&
        !(handoff->options.threads && equal(map->threads, handoff->job.threads.value))) {
        if (option_is_typed(&handoff->options, "threads"))
            tell(&launch->messages, MESSAGE_REPLACED,
                 "ignoring -t, as the launcher's line sets " THREADS_VARIABLE "=%s", map->threads);
        handoff->job.threads = threads_parse(map->threads, nullptr);
        handoff->options.threads = 0;
        handoff->options.auto_threads = false;
    }
    /* What a pbspin in front of the script has said of this host needn't be said again. */
    const char *id = launch->facts.hidden && handoff->launch.action == ACTION_RELEASE
                         ? handoff->launch.id
                         : format("%d-%ju", getpid(), (uintmax_t)clock_milliseconds());
    handoff->launch = (struct launch_facts){.id = id};
    if (launch->facts.subject != SUBJECT_LAUNCHER)
        return;
    size_t hosts = 0;
    for (size_t i = 0; i < map->hosts.count; i++)
        hosts += map->hosts.runs[i].slots > 0;
    handoff->launch.on_one_host = hosts == 1 && !launch->launcher.line.unknown;
    if (map->certainty != COUNT_GUESSED && !launch->launcher.mpi->takes_agent_as_program)
        handoff->launch.most_ranks = MIN(map->most, MAX_LOCAL_RANKS);
    /* A mapping that is hidden in a script loses, like a binding. */
    if (!launch->facts.hidden || launch->facts.site)
        handoff->launch.mapping = launch->launcher.line.mapping;
    handoff->launch.binds_nothing = launch->launcher.mpi->binds_nothing;
    handoff->launch.spreading = map->spreading;
    handoff->launch.host_ranks = map->host_ranks;
    handoff->launch.parts = map->parts;
}

static bool is_threaded_program(const struct launch *launch)
{
    const struct options *options = &launch->handoff.options;
    const bool sized =
        launch->handoff.job.threads.count || options->auto_threads || options->widths.count;
    return launch->facts.subject == SUBJECT_PROGRAM && options->mode != MODE_ENV &&
           launch->command[0] && sized && !options->mpi && !options->ranks &&
           options->widths.count <= 1 && command_uses_openmp(launch->command, nullptr) &&
           !command_binder(launch->command, nullptr);
}

static void find_workload(struct launch *launch)
{
    const struct rank_map *map = &launch->map;
    const struct cmdline *line = &launch->launcher.line;
    const enum subject subject = launch->facts.subject;
    struct workload *workload = &launch->workload;
    *workload = (struct workload){
        .ranks = map->ranks,
        .threads = launch->handoff.job.threads,
        .gpu_by_local_rank = launch->launcher.file && launch->launcher.mpi->gpu_by_local_rank,
        .rank_threads = threads_of_parts(map->parts, rank_runs_expand(map->runs_here)),
    };
    workload_add_holding(workload, &launch->handoff);
    for (size_t i = 0; workload->threads.origin == ORIGIN_PBS && i < line->segment_count; i++)
        workload->threaded |= command_uses_openmp(line->segments[i].program, line->segments[i].end);

    if (subject == SUBJECT_TASK || subject == SUBJECT_THREADED) {
        workload->ranks = 1;
        workload->rank_threads = (struct numbers){};
        workload->threaded = true;
        /* Only waiting, -t or -c limits a program's cores. Any other gets all that are free. */
        workload->alone = options_say_wait(&launch->handoff.options) ||
                          workload->threads.origin == ORIGIN_TYPED ||
                          launch->handoff.options.widths.count > 0;
    }
}

/* A program that may start launches doesn't wait itself, unless its line says what they will be. */
static void find_queue(struct launch *launch)
{
    const struct options *options = &launch->handoff.options;
    struct facts *facts = &launch->facts;
    const bool is_described =
        options->mpi && launch->map.certainty == COUNT_STATED && options->mode != MODE_ENV;
    facts->queues =
        options_say_wait(options) && launch->resources.machine &&
        (is_described || (facts->subject != SUBJECT_PROGRAM && facts->subject != SUBJECT_FOREIGN));
    if (!facts->queues)
        return;
    /* A launch without a count waits for the whole host. */
    if (launch->workload.ranks == 0 && launch->map.hosts.count == 0)
        launch->workload.ranks = launch_ranks_that_fill(launch);
    if (!options->topology && !record_is_usable())
        facts->unqueued = record_problem();
}

/* Each host decides for itself, unless it is plain that none of them is wholly the job's. */
static const char *why_unpinnable(const struct launch *launch)
{
    const struct share *share = &launch->resources.share;
    const bool others_may_differ = share->tenure == TENURE_HOST && !launch->map.here_alone;
    for (size_t i = 0; others_may_differ && i < launch->holdings.count; i++)
        if (launch->holdings.at[i].whole || launch->holdings.at[i].slots >= set_size(share->held))
            return nullptr;
    return resources_obstacle(&launch->resources, &launch->handoff);
}

static const char *implied_binding(const struct launch *launch)
{
    const struct cmdline *line = &launch->launcher.line;
    if (line->unknown)
        return line->unknown;
    for (size_t i = 0; i < line->segment_count; i++)
        if (command_runs_pbspin(line->segments[i].program, line->segments[i].end))
            return "pbspin in the ranks";
    if (launch->map.hosts.binds)
        return "binding= in a host file";
    if (launch->resources.share.mask)
        return format("the affinity mask %s", set_format(launch->resources.share.mask));
    return launcher_inherited_binding(&launch->launcher);
}

static void find_obstacles(struct launch *launch)
{
    const struct cmdline *line = &launch->launcher.line;
    struct facts *facts = &launch->facts;
    facts->unpinnable = why_unpinnable(launch);
    facts->binds = line->binds;
    facts->unbinds = line->unbinds;
    facts->maps = line->mapping.unit != UNIT_HOST ? line->maps : nullptr;
    for (size_t i = 0; i < line->segment_count && !facts->binder; i++) {
        char **program = line->segments[i].program;
        char **end = line->segments[i].end;
        facts->binder = program ? command_binder(program, end) : nullptr;
        facts->binder_is_guess = facts->binder && !wrappers_binder(program, end);
    }
    if (!facts->site || facts->subject != SUBJECT_LAUNCHER)
        return;
    facts->implied = implied_binding(launch);
    const bool unasked = options_are_unasked(&launch->handoff.options);
    facts->binds_nothing = unasked && launch->handoff.launch.binds_nothing;
    if (unasked && !facts->unpinnable && launch->resources.machine && launch->workload.ranks > 0)
        facts->objection = site_objection(&launch->resources, &launch->handoff, &launch->workload);
    facts->out_of_reach = hooks_problem(&launch->handoff);
    if (!facts->out_of_reach)
        facts->out_of_reach = hooks_obstacle(launch);
}

struct launch launch_gather(const struct invocation *invocation)
{
    const struct options *options = &invocation->handoff.options;
    struct launch launch = {.command = invocation->command,
                            .launcher_word = invocation->command,
                            .handoff = invocation->handoff,
                            .messages = invocation->messages,
                            .facts.off = invocation->off || options->unset,
                            .facts.refusal = site_refusal(&invocation->site, getenv("PBS_QUEUE"))};
    read_command(&launch);
    if (invocation->node_file) {
        words_add(&launch.launcher.line.host_files, invocation->node_file);
        changes_set(&launch.undone, "PBS_NODEFILE", invocation->node_file);
    }
    const enum action at_first_sight = decide(&launch.facts).action;
    const bool only_watches = at_first_sight == ACTION_WATCH && options->site;
    if ((at_first_sight == ACTION_PASS || only_watches) && !options->dry_run)
        return launch;

    describe_job(&launch);
    find_resources(&launch);
    find_holdings(&launch);
    map_ranks(&launch);
    describe_launch(&launch);
    if (is_threaded_program(&launch))
        launch.facts.subject = SUBJECT_THREADED;
    find_workload(&launch);
    find_queue(&launch);
    if (launch.facts.subject != SUBJECT_TASK)
        find_obstacles(&launch);
    return launch;
}
