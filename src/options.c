#include "options.h"

#include <getopt.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/message.h"
#include "host/program.h"
#include "pin/hook_names.h"
#include "pin/hooks.h"
#include "usage.h"

enum long_only {
    OPTION_MODE = 0x100, /* plus an enum mode */
    OPTION_UNSET = 0x200,
    OPTION_JSON,
    OPTION_CPUS,
    OPTION_EXCLUDE,
    OPTION_TOPOLOGY,
    OPTION_MPI,
    OPTION_BIND_THREADS,
    OPTION_MEM,
    OPTION_GPUS,
    OPTION_STRICT,
    OPTION_NO_AGENT,
    OPTION_SITE,
    OPTION_WAIT,
    OPTION_ALL_HOSTS,
    OPTION_TIMEOUT,
    OPTION_NICS,
    OPTION_FROM,
    OPTION_FILE,
};

static const struct option known[] = {
    {"env", optional_argument, NULL, OPTION_MODE + MODE_ENV},
    {"dry-run", no_argument, NULL, OPTION_MODE + MODE_DRY_RUN},
    {"rank", no_argument, NULL, OPTION_MODE + MODE_RANK},
    {"task", no_argument, NULL, OPTION_MODE + MODE_TASK},
    {"check", no_argument, NULL, OPTION_MODE + MODE_CHECK},
    {"probe", no_argument, NULL, OPTION_MODE + MODE_PROBE},
    {"verify", no_argument, NULL, OPTION_MODE + MODE_VERIFY},
    {"unset", no_argument, NULL, OPTION_UNSET},
    {"json", no_argument, NULL, OPTION_JSON},
    {"ranks", required_argument, NULL, 'n'},
    {"threads", required_argument, NULL, 't'},
    {"cores-per-rank", required_argument, NULL, 'c'},
    {"cpus", required_argument, NULL, OPTION_CPUS},
    {"exclude", required_argument, NULL, OPTION_EXCLUDE},
    {"topology", required_argument, NULL, OPTION_TOPOLOGY},
    {"mpi", required_argument, NULL, OPTION_MPI},
    {"bind-threads", no_argument, NULL, OPTION_BIND_THREADS},
    {"mem", required_argument, NULL, OPTION_MEM},
    {"gpus", no_argument, NULL, OPTION_GPUS},
    {"nics", no_argument, NULL, OPTION_NICS},
    {"strict", no_argument, NULL, OPTION_STRICT},
    {"verbose", no_argument, NULL, 'v'},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {"no-agent", no_argument, NULL, OPTION_NO_AGENT},
    {"site", no_argument, NULL, OPTION_SITE},
    {"wait", no_argument, NULL, OPTION_WAIT},
    {"all-hosts", no_argument, NULL, OPTION_ALL_HOSTS},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {"from", required_argument, NULL, OPTION_FROM},
    {"from-file", required_argument, NULL, OPTION_FILE},
    {0},
};

static const char *name_of(int code)
{
    const struct option *option = known;
    while (option->name && option->val != code)
        option++;
    return option->name;
}

static _Noreturn void reject(int code, const char *expected)
{
    const char *short_form = code < OPTION_MODE ? format("-%c/", code) : "";
    die("%s--%s '%.200s': %s", short_form, name_of(code), optarg, expected);
}

static size_t count_argument(int code, size_t most)
{
    size_t count = 0;
    if (!parse_number(optarg, most, &count) || count == 0)
        reject(code, format("expected a whole number from 1 to %zu", most));
    return count;
}

static hwloc_bitmap_t cpus_argument(int code)
{
    const char *problem = NULL;
    if (code == OPTION_CPUS && equal(optarg, "all"))
        return set_full();
    hwloc_bitmap_t cpus = set_parse(optarg, &problem);
    if (!cpus)
        reject(code, problem);
    if (code == OPTION_CPUS && hwloc_bitmap_iszero(cpus))
        reject(code, "the list is empty");
    return cpus;
}

static void take_mode(struct options *options, enum mode mode)
{
    if (options->mode != MODE_LAUNCH && options->mode != mode)
        die("--%s and --%s cannot be combined", name_of(OPTION_MODE + (int)options->mode),
            name_of(OPTION_MODE + (int)mode));
    options->mode = mode;
    if (mode == MODE_ENV && optarg && is_among(optarg, "csh tcsh"))
        options->shell = SHELL_CSH;
    else if (mode == MODE_ENV && optarg && !is_among(optarg, "sh bash ksh zsh"))
        reject(OPTION_MODE + MODE_ENV, "expected sh or csh");
}

static bool take_setting(struct settings *settings, int code)
{
    switch (code) {
    case 'n':
        settings->ranks = count_argument(code, MAX_LOCAL_RANKS);
        break;
    case 'c':
        settings->widths = numbers_parse(optarg, 1, MAX_THREADS);
        if (settings->widths.count == 0 || settings->widths.count > MAX_LOCAL_RANKS)
            reject(code, format("expected a number from 1 to %d, or a list of them", MAX_THREADS));
        break;
    case OPTION_CPUS:
        settings->cpus = cpus_argument(code);
        break;
    case OPTION_EXCLUDE:
        settings->exclude = cpus_argument(code);
        break;
    case OPTION_MEM:
        settings->memory =
            equal(optarg, memory_policy_name(MEMORY_BIND)) ? MEMORY_BIND : MEMORY_INTERLEAVE;
        if (!equal(optarg, memory_policy_name(settings->memory)))
            reject(code, "expected bind or interleave");
        break;
    case OPTION_BIND_THREADS:
        settings->bind_threads = true;
        break;
    case OPTION_GPUS:
        settings->gpus = true;
        break;
    case OPTION_STRICT:
        settings->strict = true;
        break;
    case OPTION_NO_AGENT:
        settings->no_agent = true;
        break;
    case OPTION_SITE:
        settings->site = true;
        break;
    case OPTION_WAIT:
        settings->wait = true;
        break;
    case OPTION_NICS:
        settings->nics = true;
        break;
    case 'v':
    case 'q':
        settings->voice = code == 'v' ? VOICE_VERBOSE : VOICE_QUIET;
        break;
    default:
        return false;
    }
    return true;
}

static void take_option(struct options *options, int code)
{
    switch (code) {
    case 't':
        options->handoff.settings.auto_threads = equal(optarg, "auto");
        options->threads = equal(optarg, "auto") ? 0 : count_argument(code, MAX_THREADS);
        break;
    case OPTION_TOPOLOGY:
        options->topology = optarg;
        break;
    case OPTION_MPI:
        options->mpi = optarg;
        break;
    case OPTION_FROM:
        if (!handoff_decode(&options->handoff, optarg))
            reject(code, "it is damaged");
        handoff_enter_job(&options->handoff);
        break;
    case OPTION_FILE:
        options->file = optarg;
        break;
    case OPTION_ALL_HOSTS:
        options->all_hosts = true;
        break;
    case OPTION_TIMEOUT:
        options->seconds = count_argument(code, 86400);
        break;
    case OPTION_UNSET:
        options->unset = true;
        break;
    case OPTION_JSON:
        options->json = true;
        break;
    case 'h':
        print_usage();
    case 'V':
        print_version();
    default:
        if (!take_setting(&options->handoff.settings, code))
            take_mode(options, (enum mode)(code - OPTION_MODE));
    }
}

/* Reads options from argv[1] on, and returns the operands. `where` ends an error message. */
static char **take_options(struct options *options, char **argv, const char *where)
{
    int argc = 0;
    while (argv[argc])
        argc++;
    optind = 0;
    for (;;) {
        const char *word = argv[optind ? optind : 1];
        const int code = getopt_long(argc, argv, "+:n:t:c:vqhV", known, NULL);
        if (code == -1)
            return argv + optind;
        if (code == '?')
            die("unknown option '%s'%s; see 'pbspin --help'", word, where);
        if (code == ':')
            die("option '%s'%s needs a value", word, where);
        take_option(options, code);
    }
}

static void take_arguments(struct options *options, char **argv)
{
    options->command = take_options(options, argv, "");
    if (options->file && options->command[0])
        options->command = program_own_words(options->file, options->command);
    if (options->mode == MODE_VERIFY && options->command[0] &&
        *take_options(options, options->command, ""))
        die("--verify takes one job");
    /* A hook can fire on an agent that the user wrote out. The two become one. */
    while (options->mode == MODE_RANK && is_agent_command(options->command)) {
        options->file = NULL;
        options->command = take_options(options, options->command, "");
    }
}

static void take_defaults(struct options *options)
{
    const char *defaults = getenv("PBSPIN_OPTIONS");
    if (!defaults)
        return;
    const struct words words = words_split(format("pbspin %s", defaults), " \t\r\n");
    char **operands = take_options(options, (char **)words.at, " in PBSPIN_OPTIONS");
    if (*operands)
        die("PBSPIN_OPTIONS may hold only options, not '%s'", *operands);
    if (options->mode != MODE_LAUNCH)
        die("PBSPIN_OPTIONS may not hold --%s", name_of(OPTION_MODE + (int)options->mode));
}

/* What was given to `pbspin ./script` or --env also holds for a pbspin that starts further in. */
static void take_hooks_options(struct options *options)
{
    const char *name = getenv(PREFIX_VARIABLE) ? PREFIX_VARIABLE : AGENT_VARIABLE;
    const struct words hook = words_split(getenv(name), " ");
    const bool site = options->handoff.settings.site;
    if (hook.count > 0)
        take_options(options, (char **)hook.at, format(" in %s", name));
    options->mode = MODE_LAUNCH;
    /* Whoever types pbspin has asked for it. */
    options->handoff.settings.site = site;
}

static void check_usage(const struct options *options)
{
    const enum mode mode = options->mode;
    if (!options->command[0] && mode != MODE_ENV && mode != MODE_DRY_RUN && mode != MODE_VERIFY &&
        mode != MODE_PROBE)
        die("no %s given; see 'pbspin --help'",
            mode == MODE_RANK || mode == MODE_TASK ? "program" : "launcher");
    if (options->topology && mode != MODE_DRY_RUN)
        die("--topology plans for another machine, so it needs --dry-run");
    if (mode == MODE_TASK && options->handoff.settings.widths.count > 1)
        die("--task takes one width in -c");
    if (options->all_hosts && mode != MODE_VERIFY)
        die("--all-hosts needs --verify");
    if (options->unset && mode != MODE_ENV)
        die("--unset needs --env");
    if (options->json && mode != MODE_DRY_RUN && mode != MODE_CHECK && mode != MODE_VERIFY)
        die("--json needs --dry-run, --check or --verify");
}

struct options options_parse(char **argv)
{
    struct options given = {.off = equal(getenv("PBSPIN"), "off")};
    take_arguments(&given, argv);
    check_usage(&given);
    const struct settings *typed = &given.handoff.settings;
    const bool insists = given.threads || typed->auto_threads || typed->widths.count || typed->gpus;
    /* What a hook starts has been told everything. */
    if (!given.off && !given.handoff.host) {
        const enum mode mode = given.mode;
        given = (struct options){0};
        take_defaults(&given);
        if (mode != MODE_ENV)
            take_hooks_options(&given);
        take_arguments(&given, argv);
        check_usage(&given);
    }
    given.insists = insists;
    handoff_enter_job(&given.handoff);
    return given;
}
