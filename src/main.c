/* Options, then job, share and plan, then changes to the environment, then exec or print. */
#include <sys/resource.h>
#include <unistd.h>

#include "host/program.h"
#include "host/wrapper.h"
#include "options.h"
#include "pin/agent.h"
#include "pin/hook_names.h"
#include "pin/hooks.h"
#include "pin/occupy.h"
#include "report/check.h"
#include "report/dry_run.h"
#include "report/probe.h"
#include "report/verify.h"

enum { CHECK_SECONDS = 60, VERIFY_SECONDS = 20 };

static struct options options;

/* `file` may be NULL. */
static _Noreturn void exec_command(const struct changes *changes, const char *file)
{
    struct changes all = *changes;
    pass_into_container(&all, options.command);
    changes_apply(&all);
    if (options.file)
        program_exec_again(options.file, options.command);
    program_exec(file ? file : options.command[0], options.command);
}

static struct changes bind_rank(const struct rank *rank)
{
    struct changes changes = {0};
    char **deferred = options.off ? NULL : agent_after_attach(&options.handoff, options.command);
    if (deferred) {
        options.command = deferred;
        threads_export(&changes, options.threads);
    } else if (!options.off) {
        changes = agent_bind(&options.handoff, rank, options.threads, options.command);
    }
    agent_clean(&changes);
    return changes;
}

static _Noreturn void run_rank(void)
{
    const struct rank rank = rank_identify(getpid(), process_own_environment());
    const struct changes changes = bind_rank(&rank);
    exec_command(&changes, options.file ? NULL : rank_find_program(&rank, options.command[0]));
}

/* Execs a program that has its place, unless it may start launches, which are to be pinned too. */
static void exec_unless_driver(const struct changes *changes, const char *file)
{
    const char *program = *wrapped_program(options.command, NULL);
    if (!program || !(is_driver(program) || is_among(base_name(program), LAUNCHER_NAMES)) ||
        !changes_get(changes, PLACE_VARIABLE))
        exec_command(changes, file);
    changes_apply(changes);
    /* The options that divide a host have been used up. */
    struct settings *settings = &options.handoff.settings;
    *settings = (struct settings){.voice = settings->voice,
                                  .strict = settings->strict,
                                  .bind_threads = settings->bind_threads};
}

/* "mpirun pbspin ./app" does what --rank does. Returns if the program may start launches too. */
static void run_if_rank(void)
{
    if (options.file || !rank_variables_in(process_own_environment()))
        return;
    const struct rank rank = rank_identify(getpid(), process_own_environment());
    const struct place place = place_decode(getenv(PLACE_VARIABLE), options.handoff.job.id);
    if (!rank_was_launched(&rank) || (place.cpus && place.holder != getpid()) ||
        launcher_identify(options.command, NULL, NULL).file)
        return;
    const struct changes changes = bind_rank(&rank);
    exec_unless_driver(&changes, rank_find_program(&rank, options.command[0]));
}

static _Noreturn void run_unpinned(void)
{
    struct changes changes = {0};
    launch_undo(&changes, THREADS_VARIABLE);
    exec_command(&changes, NULL);
}

static void print_shell_code(const struct changes *changes, bool raise_locked_memory)
{
    struct text code = {0};
    changes_add_shell_code(changes, options.shell, &code);
    struct rlimit limit;
    if (raise_locked_memory && getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        text_add(&code, "%s %s;\n",
                 options.shell == SHELL_CSH ? "limit memorylocked" : "ulimit -S -l",
                 limit.rlim_max == RLIM_INFINITY ? "unlimited"
                                                 : format("%ju", (uintmax_t)limit.rlim_max >> 10));
    print_output(code);
}

static struct order order_for(enum purpose purpose)
{
    return (struct order){
        .purpose = purpose,
        .command = options.command,
        .file = options.file,
        .mpi = options.mpi,
        .topology = options.topology,
        .threads = options.threads,
        .insists = options.insists,
        .off = options.off || options.unset,
    };
}

static void run_task(void)
{
    const struct changes changes = launch_task(order_for(FOR_EXEC), &options.handoff);
    messages_flush(options.handoff.settings.voice, options.handoff.settings.strict);
    exec_unless_driver(&changes, NULL);
}

static int run_launch(enum purpose purpose)
{
    const struct settings *settings = &options.handoff.settings;
    const struct order order = order_for(purpose);
    if (settings->strict)
        die_into(NULL);
    if (purpose == FOR_CHECK)
        return check_launch(order, &options.handoff, options.json,
                            options.seconds ? options.seconds : CHECK_SECONDS);

    const struct launch launch = launch_prepare(order, &options.handoff);
    const struct messages messages = messages_pending();
    const bool raised = !order.off && launch.changes.count &&
                        !(settings->site && purpose == FOR_SHELL) && affinity_raise_locked_memory();
    messages_flush(settings->voice, settings->strict);
    options.command = launch.order.command;
    if (purpose == FOR_EXEC)
        exec_command(&launch.changes, NULL);
    if (purpose == FOR_SHELL)
        print_shell_code(&launch.changes, raised);
    else if (options.json)
        dry_run_print_json(&launch, messages);
    else
        dry_run_print(&launch);
    return EXIT_SUCCESS;
}

/* Nobody typed pbspin in front of a command that a hook has caught, so that must run regardless. */
static void rescue_if_caught(char **argv)
{
    for (; *argv && argv[1] && !equal(*argv, "--"); argv++) {
        if (starts_with(*argv, "--from-file=") && equal(argv[1], "--")) {
            options.file = strchr(*argv, '=') + 1;
            options.command = program_own_words(options.file, argv + 2);
            die_into(run_unpinned);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc < 1)
        return EXIT_PBSPIN;
    program_survive_size_limit();
    hooks_reveal_preload();
    if (equal(argv[1], ALIVE_OPTION))
        return ALIVE_STATUS;
    rescue_if_caught(argv);
    options = options_parse(argv);

    switch (options.mode) {
    case MODE_RANK:
        run_rank();
    case MODE_TASK:
        run_task();
        return run_launch(FOR_EXEC);
    case MODE_PROBE:
        return probe_report(&options.handoff, options.command[0]);
    case MODE_VERIFY:
        return verify((struct inquiry){options.command[0], options.all_hosts, options.json,
                                       options.handoff.settings.voice,
                                       options.seconds ? options.seconds : VERIFY_SECONDS});
    case MODE_CHECK:
        return run_launch(FOR_CHECK);
    case MODE_DRY_RUN:
        return run_launch(FOR_DRY_RUN);
    case MODE_ENV:
        return run_launch(FOR_SHELL);
    default:
        run_if_rank();
        return run_launch(FOR_EXEC);
    }
}
