/* Options, then job, share and plan, then changes to the environment, then exec or print. */
#include <sys/resource.h>

#include "base/message.h"
#include "host/affinity.h"
#include "host/program.h"
#include "pin/agent.h"
#include "report/check.h"
#include "report/dry_run.h"
#include "report/probe.h"
#include "report/verify.h"

static void print_shell_code(const struct launch *launch, bool raise_locked_memory)
{
    const enum shell shell = launch->options->shell;
    struct text code = {0};
    changes_add_shell_code(&launch->changes, shell, &code);
    struct rlimit limit;
    if (raise_locked_memory && getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        text_add(&code, "%s %s;\n", shell == SHELL_CSH ? "limit memorylocked" : "ulimit -S -l",
                 limit.rlim_max == RLIM_INFINITY ? "unlimited"
                                                 : format("%ju", (uintmax_t)limit.rlim_max >> 10));
    print_output(code);
}

int main(int argc, char **argv)
{
    if (argc < 1)
        return EXIT_PBSPIN;

    struct options options = options_parse(argv);
    if (options.mode == MODE_RANK)
        agent_run(&options);
    if (options.mode == MODE_PROBE)
        return probe_report(&options);
    if (options.mode == MODE_VERIFY)
        return verify(&options);

    const struct launch launch = launch_prepare(&options);
    const struct words warnings = messages_pending();
    const bool raised = !options.off && !options.unset && affinity_raise_locked_memory();
    if (options.mode == MODE_CHECK)
        return check_launch(&launch, warnings);

    messages_flush(options.quiet, options.strict);

    if (options.mode == MODE_LAUNCH) {
        changes_apply(&launch.changes);
        program_exec(options.command[0], options.command);
    }
    if (options.mode == MODE_ENV)
        print_shell_code(&launch, raised);
    else if (options.json)
        dry_run_print_json(&launch, warnings);
    else
        dry_run_print(&launch);
    return EXIT_SUCCESS;
}
