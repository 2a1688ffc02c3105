/* Carries out a decision: plans and reserves where this host has to, and sets the variables. */
#include <sys/param.h>
#include <unistd.h>

#include "hook/hooks.h"
#include "host/wrapper.h"
#include "launch/export.h"
#include "pin/agent.h"
#include "pin/claim.h"

/* Why the MPI can't be given the plan, as far as can be told without making it; or null. */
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
    return has_own_agents(launch) ? "the line has an agent" : nullptr;
}

static void plan_this_host(const struct launch *launch, const struct turn *turn,
                           struct outcome *outcome)
{
    struct workload workload = launch->workload;
    workload.ranks = workload.ranks ? workload.ranks : launch_ranks_that_fill(launch);
    outcome->placement = turn->taken ? turn->placement
                                     : claim_cores(&launch->resources, &launch->handoff, &workload);
    /* What follows from a guessed rank count may not happen. */
    if (launch->map.certainty != COUNT_GUESSED && launch->workload.ranks > 0)
        messages_add_all(&outcome->messages, outcome->placement.messages);
}

/*
 * Plans here if the launch is to be shown, or its ranks are known. The launcher then holds their
 * cores too, so a rank that closes its descriptors doesn't lose them.
 */
static enum route choose_route(const struct launch *launch, const struct turn *turn,
                               struct outcome *outcome)
{
    const struct options *options = &launch->handoff.options;
    const char *obstacle = fixed_sets_obstacle(launch);
    const bool is_known = launch->facts.subject == SUBJECT_LAUNCHER && launch->map.here_alone &&
                          launch->map.certainty == COUNT_STATED && !has_own_agents(launch) &&
                          !launch->launcher.mpi->takes_agent_as_program;
    const bool reserves = !obstacle || is_known || turn->taken;
    if (launch->resources.machine && (reserves || options->dry_run)) {
        plan_this_host(launch, turn, outcome);
        if (!outcome->placement.ranks && launch->map.here_alone)
            return ROUTE_NONE;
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

/* Notes each of these options that was typed. */
static void tell_unused(const struct launch *launch, const char *names, const char *why,
                        struct messages *messages)
{
    const struct words options = words_split(names, " ");
    for (size_t i = 0; i < options.count; i++)
        if (option_is_typed(&launch->handoff.options, options.at[i]))
            tell(messages, MESSAGE_UNUSED, "--%s %s", options.at[i], why);
}

static void keep_to_share(const struct launch *launch, struct outcome *outcome)
{
    const struct options *options = &launch->handoff.options;
    hwloc_const_bitmap_t cpus = resources_unpinned_cpus(&launch->resources, options);
    if (options_say_run(options) && !hwloc_bitmap_isequal(cpus, affinity_of(0)))
        affinity_bind(cpus);
    if (options->auto_threads && launch->resources.machine)
        threads_export(&outcome->changes, machine_count_cores(launch->resources.machine, cpus));
    /* A compiled program may be a vendor's driver, so the options are kept for its launches. */
    const char *program = *wrapped_program(launch->command, nullptr);
    program = program ? program : launch->command[0];
    if (program && !options->mpi && !is_driver(program))
        tell_unused(launch, "cores-per-rank mem gpus nics wait",
                    format("applies only to launches that %s starts, as it gets no cores of its "
                           "own; --task gives it some",
                           program),
                    &outcome->messages);
}

static void place_program(const struct launch *launch, const struct turn *turn,
                          struct outcome *outcome)
{
    struct handoff *handoff = &outcome->handoff;
    const bool is_task = launch->facts.subject == SUBJECT_TASK;
    outcome->placement = turn->placement.ranks
                             ? turn->placement
                             : claim_cores(&launch->resources, handoff, &launch->workload);
    messages_add_all(&outcome->messages, outcome->placement.messages);
    const struct enclosure enclosure = {
        .kind = is_task || handoff->job.enclosure ? ENCLOSURE_TASK : ENCLOSURE_PROGRAM,
        .holder = getpid()};
    /* A launcher that no hook catches would bind its ranks outside the task's cores. */
    if (is_task && outcome->placement.ranks)
        mpi_unbind(nullptr, &outcome->changes);
    if (options_say_run(&handoff->options) && outcome->placement.ranks &&
        occupy(outcome->placement.ranks, handoff, launch->workload.threads, enclosure,
               &outcome->changes, &outcome->messages))
        handoff->job.enclosure = changes_get(&outcome->changes, ENCLOSURE_VARIABLE);
}

static void add_hooks(const struct launch *launch, struct outcome *outcome)
{
    const struct launcher *launcher = &launch->launcher;
    const char *obstacle = outcome->route == ROUTE_AGENT ? hooks_obstacle(launch) : nullptr;
    if (obstacle)
        tell(&outcome->messages, MESSAGE_UNPINNED,
             "the ranks may stay unpinned, as %s; write 'LAUNCHER ... pbspin --rank PROGRAM'",
             obstacle);
    const char *needed =
        launcher->mpi && outcome->route == ROUTE_AGENT ? launcher->mpi->hook_needs : nullptr;
    const char *users = needed ? variable_among(copy_of(needed, strcspn(needed, "="))) : nullptr;
    if (users && effect_of_setting(users, READ_BY_LAUNCHERS) != EFFECT_NONE)
        tell(&outcome->messages, MESSAGE_REPLACED,
             "overriding %s, under which no hook reaches the ranks; PBSPIN=off keeps it", users);
    changes_add_settings(&outcome->changes, needed);

    if (!launcher->file || !launcher->mpi || !launcher->mpi->takes_agent_as_program) {
        export_hooks(launch, &outcome->handoff,
                     launch_awaits_launcher(launch) && outcome->route != ROUTE_VARIABLES,
                     &outcome->changes);
    } else if (launcher->line.segments[0].program) {
        char **program = launcher->line.segments[0].program;
        struct words agent = words_split(equal(program[-1], "--") ? nullptr : "--", " ");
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
        told->id = nullptr;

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
        bindings_bind_threads(options->site, &outcome->changes, &outcome->messages);
    if (outcome->route != ROUTE_VARIABLES && !aside)
        export_unbinding(launch, with_agent, &outcome->changes);
    /* Scripts append to the hooks' variables, so we cut our entries out instead of restoring. */
    undo_remember(&outcome->changes);
    if (with_agent)
        add_hooks(launch, outcome);
}

struct outcome launch_act(const struct launch *launch, const struct turn *turn)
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
    if (outcome.decision.action != ACTION_ASIDE)
        launcher_drop_bindings(&launch->launcher, &outcome.changes, &outcome.messages);

    switch (outcome.decision.action) {
    case ACTION_WATCH:
        if (options->mode != MODE_ENV)
            keep_to_share(launch, &outcome);
        outcome.route = choose_route(launch, turn, &outcome);
        break;
    case ACTION_PLACE:
        place_program(launch, turn, &outcome);
        outcome.route = ROUTE_AGENT;
        break;
    case ACTION_PIN:
        outcome.route = choose_route(launch, turn, &outcome);
        break;
    case ACTION_ASIDE:
        outcome.handoff.launch.planned_beside = turn->placement.taken;
        tell_unused(launch,
                    turn->taken ? "mem nics bind-threads"
                                : "cores-per-rank cpus exclude mem gpus nics bind-threads",
                    "has no effect while pbspin stands aside", &outcome.messages);
        break;
    default:
        break;
    }
    if (options->mode != MODE_TASK)
        prepare_ranks(launch, &outcome);
    else if (!outcome.placement.ranks && threads_are_adjustable(launch->workload.threads))
        threads_export(&outcome.changes, workload_width(&launch->workload, options, 0));
    return outcome;
}

const char *outcome_action(const struct outcome *outcome)
{
    static const char *const names[] = {
        [ACTION_PIN] = "pin",     [ACTION_WATCH] = "watch",     [ACTION_PLACE] = "place",
        [ACTION_ASIDE] = "aside", [ACTION_RELEASE] = "release", [ACTION_PASS] = "pass",
    };
    const bool failed = outcome->decision.action == ACTION_PIN && outcome->route == ROUTE_NONE;
    return names[failed ? ACTION_RELEASE : outcome->decision.action];
}

const char *outcome_reason(const struct outcome *outcome)
{
    struct words reasons = {};
    if (outcome->decision.reason.text && !outcome->decision.told)
        words_add(&reasons, outcome->decision.reason.text);
    for (size_t i = 0; i < outcome->messages.count; i++)
        words_add(&reasons, outcome->messages.at[i].text);
    return reasons.count ? words_join(reasons, "; ") : "nothing stands in the way";
}
