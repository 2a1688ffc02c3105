/* Options, then facts, a decision and changes to the environment, then exec or print. */
#include <sys/resource.h>
#include <unistd.h>

#include "hook/hooks.h"
#include "host/parent.h"
#include "host/program.h"
#include "host/wrapper.h"
#include "pin/agent.h"
#include "report/report.h"

/* What to run if pbspin fails after a hook has started it. */
static struct {
    char **command;
    const char *caught;
    bool site;
} fallback;

/* Whether this process has waited for cores, and so is to stay and hold them. */
static bool holds_cores;

/* `file` is the one to run in place of command[0], or null. */
[[noreturn]] static void run(char **command, const char *file, struct changes changes)
{
    pass_into_container(&changes, command);
    changes_apply(&changes);
    if (holds_cores)
        parent_run(file ? file : command[0], command);
    program_exec(file ? file : command[0], command);
}

[[noreturn]] static void run_fallback(const char *cause)
{
    if (fallback.site)
        site_log(base_name(fallback.command[0]), "pass", cause);
    else
        say(format("not pinning: %s", cause));
    run(fallback.command, program_caught(fallback.caught), undo_exports(THREADS_VARIABLE));
}

/* Nobody typed what a hook has started, and the hook may be another release's, so it must run. */
static void prepare_fallback(char **argv)
{
    bool by_hook = equal(base_name(argv[0]), STARTER_PROGRAM);
    for (; *argv && !equal(*argv, "--"); argv++) {
        if (equal(*argv, "--probe"))
            return;
        fallback.site |= equal(*argv, "--site");
        by_hook |= starts_with(*argv, "--from");
        if (starts_with(*argv, "--from-file="))
            fallback.caught = strchr(*argv, '=') + 1;
    }
    if (by_hook && *argv && argv[1]) {
        fallback.command =
            fallback.caught ? program_own_words(fallback.caught, argv + 1) : argv + 1;
        die_into(run_fallback);
    }
}

static void print_shell_code(const struct changes *changes, enum shell shell, bool raises_limit)
{
    struct text code = {};
    changes_add_shell_code(changes, shell, &code);
    struct rlimit limit;
    if (raises_limit && getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        text_add(&code, "%s %s;\n", shell == SHELL_CSH ? "limit memorylocked" : "ulimit -S -l",
                 limit.rlim_max == RLIM_INFINITY ? "unlimited"
                                                 : format("%ju", (uintmax_t)limit.rlim_max >> 10));
    print_output(code);
}

/* An env in front of the launcher may undo pbspin's changes, so they are made again behind it. */
static char **command_to_run(const struct launch *launch, const struct outcome *outcome)
{
    const ptrdiff_t wrappers = launch->launcher_word - launch->command;
    for (ptrdiff_t i = 0; i < wrappers; i++)
        if (equal(base_name(launch->command[i]), "env") && !strchr(*launch->launcher_word, '='))
            return command_insert(outcome->command, outcome->command + wrappers,
                                  changes_as_command(&outcome->changes));
    return outcome->command;
}

/* In a site's trial, the launch is planned as in a dry run, and then runs untouched. */
[[noreturn]] static void run_on_trial(struct invocation invocation)
{
    invocation.handoff.options.dry_run = true;
    struct turn turn;
    const struct launch launch = launch_in_turn(&invocation, &turn);
    const struct outcome outcome = launch_act(&launch, &turn);
    if (!launch_awaits_launcher(&launch))
        site_log(base_name(launch.command[0]), format("would-%s", outcome_action(&outcome)),
                 outcome_reason(&outcome));
    run(launch.command, program_caught(invocation.handoff.options.caught), launch.undone);
}

static int run_launch(const struct invocation *invocation)
{
    const struct options *options = &invocation->handoff.options;
    const bool logs = options->site && options_say_run(options);
    if (logs && invocation->site.mode == SITE_REPORT)
        run_on_trial(*invocation);
    struct turn turn;
    const struct launch launch = launch_in_turn(invocation, &turn);
    const struct outcome outcome = launch_act(&launch, &turn);
    holds_cores |= turn.taken;
    if (logs && !launch_awaits_launcher(&launch))
        site_log(base_name(launch.command[0]), outcome_action(&outcome), outcome_reason(&outcome));
    const enum action action = outcome.decision.action;
    const bool raised = action != ACTION_PASS && !(options->site && action == ACTION_WATCH) &&
                        affinity_raise_locked_memory();
    say_once(options, outcome.messages, options->dry_run ? nullptr : launch.handoff.launch.id,
             true);
    if (options->dry_run)
        dry_run_print(&launch, &outcome, &invocation->site);
    else if (options->mode == MODE_ENV)
        print_shell_code(&outcome.changes, options->shell, raised);
    else
        run(command_to_run(&launch, &outcome), program_caught(options->caught), outcome.changes);
    return EXIT_SUCCESS;
}

/* Runs a rank or a task that has its cores. If it may start launches, those are pinned too. */
static int run_enclosed(const struct invocation *invocation, const char *file,
                        struct changes changes)
{
    const char *program = *wrapped_program(invocation->command, nullptr);
    if (!program || !(is_driver(program) || is_among(base_name(program), LAUNCHER_NAMES)) ||
        !changes_get(&changes, ENCLOSURE_VARIABLE))
        run(invocation->command, file, changes);
    changes_apply(&changes);

    /* The options that divide a host have been used up. */
    const struct options *outer = &invocation->handoff.options;
    struct invocation inner = {.handoff = invocation->handoff, .command = invocation->command};
    inner.handoff.options = (struct options){.voice = outer->voice,
                                             .threads = outer->threads,
                                             .mpi = outer->mpi,
                                             .strict = outer->strict,
                                             .bind_threads = outer->bind_threads};
    return run_launch(&inner);
}

static int run_task(const struct invocation *invocation)
{
    const struct options *options = &invocation->handoff.options;
    struct turn turn;
    const struct launch launch = launch_in_turn(invocation, &turn);
    const struct outcome outcome = launch_act(&launch, &turn);
    holds_cores |= turn.taken;
    /* A farm's tasks all have the same to say, and the same parent. */
    const bool each_speaks = options->strict || options->voice == VOICE_VERBOSE;
    say_once(options, outcome.messages, each_speaks ? nullptr : format("%d", getppid()), true);
    /* An inherited option may have been dropped on the way. */
    struct invocation task = *invocation;
    task.handoff.options = launch.handoff.options;
    return run_enclosed(&task, nullptr, outcome.changes);
}

/* The probe of --check is pbspin too. Three more execs in each rank would only take time. */
static int run_probe(char **command, struct changes changes)
{
    changes_apply(&changes);
    const struct invocation probe = invocation_read(command);
    return probe_report(&probe.handoff, probe.command[0]);
}

static int run_rank(const struct invocation *invocation, const struct rank *rank)
{
    const struct options *options = &invocation->handoff.options;
    char **command = invocation->command;
    struct changes changes = {};
    char **deferred = invocation->off ? nullptr : agent_after_attach(&invocation->handoff, command);
    if (deferred) {
        command = deferred;
        threads_export(&changes, options->threads);
    } else if (!invocation->off) {
        changes = agent_bind(&invocation->handoff, rank, command, invocation->messages);
    }
    hooks_remove(&changes);
    if (equal(command[0], PROBE_CARRIER) && is_own_command(command + 1, "--probe"))
        return run_probe(command + 1, changes);
    const char *file =
        options->caught ? program_caught(options->caught) : rank_find_program(rank, command[0]);
    if (options->mode == MODE_RANK || deferred)
        run(command, file, changes);
    return run_enclosed(invocation, file, changes);
}

/* "mpirun pbspin ./app" does what --rank does. */
static bool is_unbound_rank(const struct invocation *invocation, const struct rank *rank)
{
    const struct handoff *handoff = &invocation->handoff;
    const struct enclosure outer = enclosure_decode(getenv(ENCLOSURE_VARIABLE), handoff->job.id);
    return !handoff->options.caught && !handoff->options.dry_run && rank_was_launched(rank) &&
           (!outer.cpus || outer.holder == getpid()) &&
           !launcher_identify(behind_plain_wrappers(invocation->command), nullptr, nullptr).file;
}

static int print_text(const char *lines)
{
    print_output((struct text){.chars = duplicate(lines), .length = strlen(lines)});
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 1)
        return EXIT_PBSPIN;
    program_survive_size_limit();
    hooks_reveal_preload();
    if (equal(argv[1], ALIVE_OPTION))
        return ALIVE_STATUS;
    prepare_fallback(argv);
    const struct invocation invocation = invocation_read(argv);
    const struct options *options = &invocation.handoff.options;
    const struct words environment = process_own_environment();
    struct rank rank = {};
    if (options->mode == MODE_RANK || rank_variables_in(environment))
        rank = rank_identify(getpid(), environment);

    switch (options->mode) {
    case MODE_HELP:
        return print_text(usage_text());
    case MODE_VERSION:
        return print_text("pbspin " VERSION "\n");
    case MODE_RANK:
        return run_rank(&invocation, &rank);
    case MODE_TASK:
        return options->dry_run ? run_launch(&invocation) : run_task(&invocation);
    case MODE_CHECK:
        return check_launch(invocation);
    case MODE_PROBE:
        return probe_report(&invocation.handoff, invocation.command[0]);
    case MODE_VERIFY:
        return verify(options, invocation.command[0]);
    case MODE_ENV:
        return run_launch(&invocation);
    default:
        return is_unbound_rank(&invocation, &rank) ? run_rank(&invocation, &rank)
                                                   : run_launch(&invocation);
    }
}
