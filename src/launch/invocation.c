#include "launch/invocation.h"

#include "hook/hooks.h"
#include "host/program.h"

/* Returns the operands. */
static char **read_arguments(struct options *options, char **argv)
{
    const char *problem = options_read_typed(options, &argv);
    if (!problem && options->caught && *argv)
        argv = program_own_words(options->caught, argv);
    if (!problem && options->mode == MODE_VERIFY && *argv) {
        char **rest = argv;
        problem = options_read_typed(options, &rest);
        problem = !problem && *rest ? "--verify takes one job" : problem;
    }
    /* A hook can fire on an agent that the user wrote out. The two become one. */
    while (!problem && options->mode == MODE_RANK && is_agent_command(argv)) {
        options->caught = NULL;
        problem = options_read_typed(options, &argv);
    }
    problem = problem ? problem : options_problem(options);
    if (problem)
        die("%s", problem);
    return argv;
}

/* Inherited options never stop a job, so a variable with a mistake in it is left out whole. */
static void inherit(struct options *options, const char *variable, const char *line,
                    struct messages *messages)
{
    struct options changed = *options;
    char **words = (char **)words_split(line, " \t\r\n").at;
    const char *problem = words ? options_read_inherited(&changed, &words) : NULL;
    if (!problem && words && *words)
        problem = format("'%s' is no option", *words);
    if (problem)
        tell(messages, MESSAGE_REPLACED, "ignoring %s: %s", variable, problem);
    else
        *options = changed;
}

static struct options inherited_options(const struct options *typed, struct messages *messages)
{
    struct options options = {.mode = typed->mode, .dry_run = typed->dry_run};
    if (getenv("PBSPIN_OPTIONS"))
        inherit(&options, "PBSPIN_OPTIONS", format("pbspin %s", getenv("PBSPIN_OPTIONS")),
                messages);

    /* What was given to `pbspin ./script` or --env also holds for a pbspin that starts further in.
     */
    const char *name = getenv(PREFIX_VARIABLE) ? PREFIX_VARIABLE : AGENT_VARIABLE;
    const char *hook = getenv(name) ? strstr(getenv(name), " --from=") : NULL;
    if (hook && typed->mode != MODE_ENV && typed->mode != MODE_VERIFY)
        inherit(&options, name, format("pbspin %s", hook), messages);
    /* Whoever types pbspin has asked for it. */
    options.site = false;
    /* A list of widths is for a launch's ranks. */
    if (options.mode == MODE_TASK && options.widths.count > 1)
        options.widths = (struct numbers){0};
    return options;
}

bool is_switched_off(void)
{
    const char *value = getenv("PBSPIN");
    return value && is_among(lower_case(value), "off 0 no false");
}

struct invocation invocation_read(char **argv)
{
    struct invocation invocation = {.off = is_switched_off()};
    struct options options = {0};
    invocation.command = read_arguments(&options, argv);
    const bool needs_command = options.mode == MODE_RANK || options.mode == MODE_CHECK ||
                               options.mode == MODE_TASK || options.mode == MODE_LAUNCH;
    if (!invocation.command[0] && needs_command && !options.dry_run)
        die("no %s given; see 'pbspin --help'",
            options.mode == MODE_RANK || options.mode == MODE_TASK ? "program" : "launcher");

    /* What a hook starts has been told everything, if a pbspin in this job has set that hook. */
    invocation.handoff = handoff_receive(options);
    if (!invocation.off && !invocation.handoff.host) {
        options = inherited_options(&options, &invocation.messages);
        read_arguments(&options, argv);
        invocation.handoff = handoff_receive(options);
    }
    if (option_is_typed(&options, "all-hosts") && !options.wait && options.mode != MODE_VERIFY &&
        !invocation.off)
        die("--all-hosts needs --wait or --verify");
    return invocation;
}
