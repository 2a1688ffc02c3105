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
    while (!problem && options->mode == MODE_RANK && is_own_command(argv, "--rank")) {
        options->caught = nullptr;
        problem = options_read_typed(options, &argv);
    }
    problem = problem ? problem : options_problem(options);
    if (problem)
        die("%s", problem);
    return argv;
}

/* Inherited options never stop a job. */
static void inherit(struct options *options, const char *source, const char *line,
                    struct messages *messages)
{
    const char *problem = options_read_inherited(options, line);
    if (problem)
        tell(messages, MESSAGE_REPLACED, "ignoring %s: %s", source, problem);
}

/* The options that a hook in force was given, or null. */
static const char *options_of_hook(void)
{
    const char *prefix = getenv(PREFIX_VARIABLE);
    const char *agent = getenv(AGENT_VARIABLE);
    return prefix ? strchr(prefix, ' ') : agent ? strstr(agent, " --from=") : nullptr;
}

/* A site's hook may be an older release's, which holds options of its own. */
static void inherit_from_site(struct options *options, const struct options *typed,
                              const struct site *site, const char *hook)
{
    if (!site_refusal(site, getenv("PBS_QUEUE")) && (site->mode == SITE_PIN || options->site))
        options_read_inherited(options, site->options);
    options_read_inherited(options, hook);
    options->strict = options->asked = false;
    if (!options->cpus || typed->cpus) {
        options->spared = options->exclude;
        options->exclude = nullptr;
    }
    if (threads_chosen(threads_here()))
        options->threads = options->auto_threads = false;
}

static struct options inherited_options(const struct options *typed, struct invocation *invocation)
{
    /* The options of `pbspin ./script` or --env also hold for a pbspin that starts further in. */
    const bool takes_hook = typed->mode != MODE_ENV && typed->mode != MODE_VERIFY;
    const char *hook = takes_hook ? options_of_hook() : nullptr;
    const bool is_sites = hook && starts_with(hook, " --site");
    /* A launcher that the library has caught is to run, whatever the hook's words say. */
    const bool is_caught = typed->caught && typed->mode != MODE_RANK;
    struct options options = {.mode = is_caught ? MODE_LAUNCH : typed->mode,
                              .dry_run = !is_caught && typed->dry_run,
                              .site = typed->site};
    if (is_sites || (typed->site && takes_hook)) {
        invocation->site = site_read(site_path());
        /* An administrator tries the settings outside any queue. */
        if (options.dry_run && !getenv("PBS_QUEUE"))
            invocation->site.queues = (struct words){};
        inherit_from_site(&options, typed, &invocation->site, is_sites ? hook : nullptr);
    }
    /* A site's hooks hold no options but those typed, as each launch reads the rest anew. */
    if (!(typed->site && typed->mode == MODE_ENV))
        inherit(&options, "PBSPIN_OPTIONS", getenv("PBSPIN_OPTIONS"), &invocation->messages);
    inherit(&options, "the hooks' options", is_sites ? nullptr : hook, &invocation->messages);

    /* Whoever types pbspin has asked for it. */
    options.site = typed->site;
    options.caught = typed->caught;
    /* A list of widths is for a launch's ranks. */
    if (options.mode == MODE_TASK && options.widths.count > 1)
        options.widths = (struct numbers){};
    return options;
}

/* A typed --exclude outweighs an inherited --cpus of which it would leave nothing. */
static void settle_exclusion(struct options *options, struct messages *messages)
{
    if (options->cpus && !option_is_typed(options, "cpus") && option_is_typed(options, "exclude") &&
        hwloc_bitmap_isincluded(options->cpus, options->exclude)) {
        options->cpus = nullptr;
        tell(messages, MESSAGE_REPLACED,
             "ignoring the inherited --cpus, as --exclude leaves none of them");
    }
}

bool is_switched_off(void)
{
    const char *value = getenv("PBSPIN");
    return value && is_among(lower_case(value), "off 0 no false");
}

struct invocation invocation_read(char **argv)
{
    struct invocation invocation = {.off = is_switched_off()};
    struct options options = {};
    invocation.command = read_arguments(&options, argv);
    const bool needs_command = options.mode == MODE_RANK || options.mode == MODE_CHECK ||
                               options.mode == MODE_TASK || options.mode == MODE_LAUNCH;
    if (!invocation.command[0] && needs_command && !options.dry_run)
        die("no %s given; see 'pbspin --help'",
            options.mode == MODE_RANK || options.mode == MODE_TASK ? "program" : "launcher");

    /* What a hook starts has been told everything, if a pbspin in this job has set that hook. */
    invocation.handoff = handoff_receive(options);
    if (!invocation.handoff.host && (!invocation.off || options.caught)) {
        options = inherited_options(&options, &invocation);
        if (!options.caught || options.mode == MODE_RANK)
            read_arguments(&options, argv);
        settle_exclusion(&options, &invocation.messages);
        invocation.handoff = handoff_receive(options);
    }
    if (options.site && options.dry_run && invocation.site.mistake)
        die("%s", invocation.site.mistake);
    if (option_is_typed(&options, "all-hosts") && !options.wait && options.mode != MODE_VERIFY &&
        !invocation.off)
        die("--all-hosts needs --wait or --verify");
    return invocation;
}
