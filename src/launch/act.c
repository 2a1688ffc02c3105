/* Carries out a decision: plans and reserves where this host has to, and sets the variables. */
#include <sys/param.h>
#include <unistd.h>

#include "hook/hooks.h"
#include "host/wrapper.h"
#include "launch/export.h"
#include "pin/agent.h"
#include "pin/claim.h"

static enum claim claim_for(const struct options *options)
{
    if (!options_say_run(options))
        return CLAIM_NOTHING;
    return options->wait || options->mode == MODE_TASK ? CLAIM_IN_TURN : CLAIM_NOW;
}

/* Why the MPI can't be given the plan, as far as can be told without making it; or NULL. */
static const char *fixed_sets_obstacle(const struct launch *launch)
{
    const struct mpi *mpi = launch->launcher.mpi;
    const struct cmdline *line = &launch->launcher.line;
    const struct options *options = &launch->handoff.options;
    if (!mpi)
        return "the MPI can't be told; name it with --mpi";
    if (!mpi->export_plan || (mpi->plan_can_stop_job && !options->no_agent))
        return "this launcher takes none";
    if (!launch->map.here_alone)
        return line->unknown ? format("'%s' hides the rest of the line", line->unknown)
                             : "the launch may leave this host";
    if (launch->map.certainty != COUNT_STATED)
        return "the rank count is unknown; give it with -n";
    const char *clash = line->binds ? line->binds : line->unbinds ? line->unbinds : line->maps;
    if (clash)
        return format("'%s' clashes with them", clash);
    if (options->memory != MEMORY_DEFAULT || options->gpus || options->nics)
        return "they hold nothing but CPUs";
    for (size_t i = 0; i < line->segment_count; i++)
        if (is_agent_command(line->segments[i].program))
            return "the line has an agent";
    return NULL;
}

static void plan_this_host(const struct launch *launch, struct outcome *outcome)
{
    const struct options *options = &launch->handoff.options;
    struct workload workload = launch->workload;
    if (workload.ranks == 0) {
        const size_t width = options->widths.count ? options->widths.at[0]
                                                   : MAX(threads_chosen(workload.threads), 1);
        const size_t cores = machine_count_cores(launch->resources.machine, launch->resources.cpus);
        workload.ranks = MAX(cores / width, 1);
    }
    outcome->placement =
        claim_cores(&launch->resources, &launch->handoff, &workload, claim_for(options));
    /* What follows from a guessed rank count may not happen. */
    if (launch->map.certainty != COUNT_GUESSED && launch->workload.ranks > 0)
        messages_add_all(&outcome->messages, outcome->placement.messages);
}

/* Plans here if the MPI can be given the plan, or if the launch has to wait or to be shown. */
static enum route choose_route(const struct launch *launch, struct outcome *outcome)
{
    const struct options *options = &launch->handoff.options;
    const char *obstacle = fixed_sets_obstacle(launch);
    const bool reserves =
        !obstacle || (claim_for(options) == CLAIM_IN_TURN && launch->launcher.file);
    if (launch->resources.machine && (reserves || options->dry_run)) {
        plan_this_host(launch, outcome);
        if (!outcome->placement.ranks)
            return launch->map.here_alone ? ROUTE_NONE : ROUTE_AGENT;
        if (reserves && options->mode != MODE_ENV)
            outcome->handoff.launch.planned_beside = outcome->placement.taken;
        if (!obstacle)
            obstacle = export_fixed_sets(launch, &outcome->placement, &outcome->changes);
    }
    if (obstacle && options->no_agent) {
        tell(&outcome->messages, MESSAGE_UNPINNED,
             "not pinning: --no-agent needs fixed CPU sets, but %s", obstacle);
        return ROUTE_NONE;
    }
    /* Intel MPI won't bind a rank outside the launcher's own mask. */
    if (!obstacle && options_say_run(options) &&
        !hwloc_bitmap_isincluded(outcome->placement.reserved.cpus, affinity_of(0)))
        affinity_bind(launch->resources.share.held);
    return obstacle ? ROUTE_AGENT : ROUTE_VARIABLES;
}

/* A compiled program may be a vendor's driver, so the options for cores are kept for its launches.
 */
static void tell_deferred_options(const struct launch *launch, struct messages *messages)
{
    static const char *const names[] = {"cores-per-rank", "mem", "gpus", "nics", "wait"};
    const struct options *options = &launch->handoff.options;
    const char *program = *wrapped_program(launch->command, NULL);
    for (size_t i = 0; program && !options->mpi && i < sizeof names / sizeof *names; i++)
        if (option_is_typed(options, names[i]) && !is_driver(program))
            tell(messages, MESSAGE_DEFERRED,
                 "--%s applies only to launches that %s starts, as it gets no cores of its own; "
                 "--task gives it some",
                 names[i], program);
}

static void keep_to_share(const struct launch *launch, struct outcome *outcome)
{
    const struct options *options = &launch->handoff.options;
    hwloc_const_bitmap_t cpus = resources_unpinned_cpus(&launch->resources, options);
    if (options_say_run(options) && !hwloc_bitmap_isequal(cpus, affinity_of(0)))
        affinity_bind(cpus);
    if (options->auto_threads && launch->resources.machine)
        threads_export(&outcome->changes, machine_count_cores(launch->resources.machine, cpus));
    tell_deferred_options(launch, &outcome->messages);
}

/* A task that can never start is refused, unless it has only inherited the options for that. */
static void check_task(const struct launch *launch, struct outcome *outcome)
{
    struct options *options = &outcome->handoff.options;
    const struct resources *resources = &launch->resources;
    const size_t cores = machine_count_cores(resources->machine, resources->cpus);
    if (options->widths.count && options->widths.at[0] > cores &&
        !option_is_typed(options, "cores-per-rank")) {
        tell(&outcome->messages, MESSAGE_REPLACED,
             "ignoring the inherited -c %zu, as there are only %s", options->widths.at[0],
             plural(cores, "core"));
        options->widths = (struct numbers){0};
    }
    const size_t wanted =
        options->widths.count ? options->widths.at[0] : threads_chosen(launch->workload.threads);
    if (wanted > (options->widths.count ? cores : set_size(resources->cpus)))
        die("the task can never start, as it needs %s and there are only %zu, on the CPUs %s",
            plural(wanted, "core"), cores, set_format(resources->cpus));
    if (option_is_typed(options, "gpus") && resources->grant.gpus.count == 0)
        die("the task can never start, as the job holds no GPU on %s", host_name());
}

static void place_program(const struct launch *launch, struct outcome *outcome)
{
    struct handoff *handoff = &outcome->handoff;
    const bool is_task = launch->facts.subject == SUBJECT_TASK;
    if (is_task && launch->resources.machine)
        check_task(launch, outcome);
    outcome->placement =
        claim_cores(&launch->resources, handoff, &launch->workload, claim_for(&handoff->options));
    messages_add_all(&outcome->messages, outcome->placement.messages);
    const struct enclosure enclosure = {
        .kind = is_task || handoff->job.enclosure ? ENCLOSURE_TASK : ENCLOSURE_PROGRAM,
        .holder = getpid()};
    if (options_say_run(&handoff->options) && outcome->placement.ranks &&
        occupy(outcome->placement.ranks, handoff, launch->workload.threads, enclosure,
               &outcome->changes, &outcome->messages))
        handoff->job.enclosure = changes_get(&outcome->changes, ENCLOSURE_VARIABLE);
}

static void add_hooks(const struct launch *launch, struct outcome *outcome)
{
    const struct launcher *launcher = &launch->launcher;
    const char *obstacle = outcome->route == ROUTE_AGENT ? hooks_obstacle(launch) : NULL;
    if (obstacle)
        tell(&outcome->messages, MESSAGE_UNPINNED,
             "the ranks may stay unpinned, as %s; write 'LAUNCHER ... pbspin --rank PROGRAM'",
             obstacle);
    const char *needed =
        launcher->mpi && outcome->route == ROUTE_AGENT ? launcher->mpi->hook_needs : NULL;
    const char *users = needed ? variable_among(copy_of(needed, strcspn(needed, "="))) : NULL;
    if (users && effect_of_setting(users, READ_BY_LAUNCHERS) != EFFECT_NONE)
        tell(&outcome->messages, MESSAGE_REPLACED,
             "overriding %s, under which no hook reaches the ranks; PBSPIN=off keeps it", users);
    changes_add_settings(&outcome->changes, needed);

    if (!launcher->file || !launcher->mpi->takes_agent_as_program) {
        export_hooks(launch, &outcome->handoff,
                     launch_awaits_launcher(launch) && outcome->route != ROUTE_VARIABLES,
                     &outcome->changes);
    } else if (launcher->line.segments[0].program) {
        char **program = launcher->line.segments[0].program;
        struct words agent = words_split(equal(program[-1], "--") ? NULL : "--", " ");
        words_add_all(&agent, agent_command(&outcome->handoff).at);
        outcome->command = command_insert(launch->command, program, agent);
    }
}

/* Even ranks that aren't pinned get the agent, which keeps them inside the job's CPUs. */
static void prepare_ranks(const struct launch *launch, struct outcome *outcome)
{
    const struct options *options = &launch->handoff.options;
    struct launch_facts *told = &outcome->handoff.launch;
    const bool aside = outcome->decision.action == ACTION_ASIDE;
    told->action = outcome->route != ROUTE_NONE ? ACTION_PIN
                   : aside                      ? ACTION_ASIDE
                                                : ACTION_RELEASE;
    /* Hooks that wait for launchers serve many launches, each of which gets an id of its own. */
    if (launch->facts.subject != SUBJECT_LAUNCHER && told->action == ACTION_PIN)
        told->id = NULL;

    const char *problem = hooks_problem(&outcome->handoff);
    if (problem && outcome->route == ROUTE_AGENT) {
        tell(&outcome->messages, MESSAGE_UNPINNED,
             "not pinning: pbspin cannot start itself for each rank, as %s", problem);
        outcome->route = ROUTE_NONE;
    }
    const bool fixed_alone =
        options->no_agent || (outcome->route == ROUTE_VARIABLES && options->mode == MODE_ENV);
    const bool with_agent = !problem && !fixed_alone;
    if (outcome->route != ROUTE_NONE)
        bindings_drop(READ_BY_RANK, &outcome->changes, &outcome->messages);
    if (outcome->route != ROUTE_NONE && options->bind_threads)
        bindings_bind_threads(&outcome->changes);
    if (outcome->route != ROUTE_VARIABLES && !aside)
        export_unbinding(launch, with_agent, &outcome->changes);
    /* Scripts append to the hooks' variables, so those are not restored: our entries are cut out.
     */
    undo_remember(&outcome->changes);
    if (with_agent)
        add_hooks(launch, outcome);
}

struct outcome launch_act(const struct launch *launch)
{
    const struct options *options = &launch->handoff.options;
    struct outcome outcome = {.decision = decide(&launch->facts),
                              .handoff = launch->handoff,
                              .command = launch->command,
                              .changes = launch->undone,
                              .messages = launch->messages};
    if (outcome.decision.told)
        messages_add(&outcome.messages, outcome.decision.reason);
    if (outcome.decision.action != ACTION_PASS || options->mode == MODE_TASK)
        threads_export(&outcome.changes, options->threads);
    if (outcome.decision.action == ACTION_PASS)
        return outcome;
    if (outcome.decision.action == ACTION_WATCH && options->site) {
        export_site_hooks(options, &outcome.changes);
        return outcome;
    }
    if (outcome.decision.action != ACTION_ASIDE && options->mode != MODE_TASK)
        launcher_drop_bindings(&launch->launcher, &outcome.changes, &outcome.messages);

    switch (outcome.decision.action) {
    case ACTION_WATCH:
        if (options->mode != MODE_ENV)
            keep_to_share(launch, &outcome);
        outcome.route = choose_route(launch, &outcome);
        break;
    case ACTION_PLACE:
        place_program(launch, &outcome);
        outcome.route = ROUTE_AGENT;
        if (options->mode == MODE_TASK)
            return outcome;
        break;
    case ACTION_PIN:
        outcome.route = choose_route(launch, &outcome);
        break;
    default:
        break;
    }
    prepare_ranks(launch, &outcome);
    return outcome;
}
