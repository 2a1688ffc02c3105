#include "options.h"

#include <getopt.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/message.h"
#include "mpi/rank_variables.h"
#include "pbs/job.h"
#include "usage.h"

enum long_only {
    OPTION_MODE = 0x100,   /* plus an enum mode */
    OPTION_ORIGIN = 0x200, /* plus an enum origin */
    OPTION_UNSET = 0x300,
    OPTION_JSON,
    OPTION_CPUS,
    OPTION_EXCLUDE,
    OPTION_TOPOLOGY,
    OPTION_MPI,
    OPTION_BIND_THREADS,
    OPTION_MEM,
    OPTION_GPUS,
    OPTION_STRICT,
    OPTION_EXECUTABLE,
};

static const struct option known[] = {
    {"env", optional_argument, NULL, OPTION_MODE + MODE_ENV},
    {"dry-run", no_argument, NULL, OPTION_MODE + MODE_DRY_RUN},
    {"rank", no_argument, NULL, OPTION_MODE + MODE_RANK},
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
    {"strict", no_argument, NULL, OPTION_STRICT},
    {"verbose", no_argument, NULL, 'v'},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {"from-file", required_argument, NULL, OPTION_EXECUTABLE},
    {"from-host", required_argument, NULL, OPTION_ORIGIN + ORIGIN_HOST},
    {"from-record", required_argument, NULL, OPTION_ORIGIN + ORIGIN_RECORD},
    {"from-job", required_argument, NULL, OPTION_ORIGIN + ORIGIN_JOB},
    {"from-group", required_argument, NULL, OPTION_ORIGIN + ORIGIN_GROUP},
    {"from-mask", required_argument, NULL, OPTION_ORIGIN + ORIGIN_MASK},
    {"from-unpinned", required_argument, NULL, OPTION_ORIGIN + ORIGIN_UNPINNED},
    {"from-threads", required_argument, NULL, OPTION_ORIGIN + ORIGIN_THREADS},
    {"from-ncpus", required_argument, NULL, OPTION_ORIGIN + ORIGIN_NCPUS},
    {"from-segments", required_argument, NULL, OPTION_ORIGIN + ORIGIN_SEGMENTS},
    {"from-gpu-files", required_argument, NULL, OPTION_ORIGIN + ORIGIN_GPU_FILES},
    {"from-gpu-lists", required_argument, NULL, OPTION_ORIGIN + ORIGIN_GPU_LISTS},
    {0},
};

const char *memory_policy_name(enum memory_policy policy)
{
    return policy == MEMORY_BIND ? "bind" : policy == MEMORY_INTERLEAVE ? "interleave" : NULL;
}

static const char *name_of(int code)
{
    const struct option *option = known;
    while (option->name && option->val != code)
        option++;
    return option->name;
}

struct numbers numbers_parse(const char *text, size_t least, size_t most)
{
    struct numbers numbers = {0};
    char *rest = text ? format("%s", text) : NULL;
    for (const char *word; (word = strsep(&rest, ","));) {
        numbers.at = arena_grow(numbers.at, numbers.count, sizeof *numbers.at);
        size_t *number = &numbers.at[numbers.count++];
        if (!parse_number(word, most, number) || *number < least)
            return (struct numbers){0};
    }
    return numbers;
}

const char *numbers_format(struct numbers numbers)
{
    struct words words = {0};
    for (size_t i = 0; i < numbers.count; i++)
        words_add(&words, format("%zu", numbers.at[i]));
    return words_join(words, ",");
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
    const bool all = code == OPTION_CPUS && equal(optarg, "all");
    hwloc_bitmap_t cpus = all ? set_new() : set_parse(optarg, &problem);
    if (!cpus)
        reject(code, problem);
    if (all)
        hwloc_bitmap_fill(cpus);
    else if (code == OPTION_CPUS && hwloc_bitmap_iszero(cpus))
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

static void take_option(struct options *options, int code)
{
    switch (code) {
    case 'n':
        options->ranks = count_argument(code, MAX_LOCAL_RANKS);
        break;
    case 't':
        options->threads = count_argument(code, MAX_THREADS);
        break;
    case 'c':
        options->widths = numbers_parse(optarg, 1, MAX_THREADS);
        if (options->widths.count == 0 || options->widths.count > MAX_LOCAL_RANKS)
            reject(code, format("expected a number from 1 to %d, or a list of them", MAX_THREADS));
        break;
    case OPTION_CPUS:
        options->cpus = cpus_argument(code);
        break;
    case OPTION_EXCLUDE:
        options->exclude = cpus_argument(code);
        break;
    case OPTION_MEM:
        options->memory =
            equal(optarg, memory_policy_name(MEMORY_BIND)) ? MEMORY_BIND : MEMORY_INTERLEAVE;
        if (!equal(optarg, memory_policy_name(options->memory)))
            reject(code, "expected bind or interleave");
        break;
    case OPTION_TOPOLOGY:
        options->topology = optarg;
        break;
    case OPTION_MPI:
        options->mpi = optarg;
        break;
    case OPTION_EXECUTABLE:
        options->executable = optarg;
        break;
    case OPTION_UNSET:
        options->unset = true;
        break;
    case OPTION_JSON:
        options->json = true;
        break;
    case OPTION_BIND_THREADS:
        options->bind_threads = true;
        break;
    case OPTION_GPUS:
        options->gpus = true;
        break;
    case OPTION_STRICT:
        options->strict = true;
        break;
    case 'v':
    case 'q':
        options->verbose = code == 'v';
        options->quiet = code == 'q';
        break;
    case 'h':
        print_usage();
    case 'V':
        print_version();
    default:
        if (code >= OPTION_ORIGIN)
            options->origin[code - OPTION_ORIGIN] = percent_decode(optarg);
        else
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

bool options_is_agent(char **command)
{
    return command && command[0] && equal(base_name(command[0]), "pbspin") &&
           equal(command[1], "--rank");
}

static void take_arguments(struct options *options, char **argv)
{
    options->command = take_options(options, argv, "");
    if (options->mode == MODE_VERIFY && options->command[0] &&
        *take_options(options, options->command, ""))
        die("--verify takes one job");
    /* A hook can fire on an agent that the user wrote out. The two become one. */
    while (options->mode == MODE_RANK && options_is_agent(options->command)) {
        options->executable = NULL;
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

void options_forget_other_job(struct options *options, const char *job)
{
    if (equal(job, options->origin[ORIGIN_JOB]))
        return;
    if (options->origin[ORIGIN_JOB])
        options->cpus = NULL;
    for (size_t field = ORIGIN_JOB; field < ORIGIN_COUNT; field++)
        options->origin[field] = NULL;
}

/* What was given to `pbspin ./script` or --env also holds for a pbspin that starts further in. */
static void take_hooks_options(struct options *options, enum mode mode)
{
    const struct words hook = words_split(getenv(AGENT_VARIABLE), " ");
    if (mode == MODE_ENV || hook.count == 0)
        return;
    take_options(options, (char **)hook.at, " in " AGENT_VARIABLE);
    options->mode = MODE_LAUNCH;
    if (mode == MODE_RANK)
        return;
    options_forget_other_job(options, job_id());
    memset(options->origin, 0, sizeof options->origin);
}

static void check_usage(const struct options *options)
{
    const enum mode mode = options->mode;
    if (!options->command[0] && mode != MODE_ENV && mode != MODE_DRY_RUN && mode != MODE_VERIFY)
        die("no %s given; see 'pbspin --help'", mode == MODE_RANK ? "program" : "launcher");
    if (options->topology && mode != MODE_DRY_RUN)
        die("--topology plans for another machine, so it needs --dry-run");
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
    /* An agent that a hook started has been told everything. */
    if (given.off || given.origin[ORIGIN_HOST])
        return given;

    struct options options = {0};
    take_defaults(&options);
    take_hooks_options(&options, given.mode);
    take_arguments(&options, argv);
    check_usage(&options);
    return options;
}

static void add_option(struct words *words, int code, const char *value)
{
    words_add(words, format("--%s%s%s", name_of(code), value ? "=" : "", value ? value : ""));
}

struct words options_for_agent(const struct options *options)
{
    struct words words = {0};
    add_option(&words, OPTION_MODE + MODE_RANK, NULL);
    for (int field = 0; field < ORIGIN_COUNT; field++)
        if (options->origin[field])
            add_option(&words, OPTION_ORIGIN + field, percent_encode(options->origin[field]));
    if (options->ranks)
        add_option(&words, 'n', format("%zu", options->ranks));
    if (options->widths.count)
        add_option(&words, 'c', numbers_format(options->widths));
    if (options->cpus)
        add_option(&words, OPTION_CPUS,
                   hwloc_bitmap_isfull(options->cpus) ? "all" : set_format(options->cpus));
    if (options->exclude)
        add_option(&words, OPTION_EXCLUDE, set_format(options->exclude));
    if (options->memory != MEMORY_DEFAULT)
        add_option(&words, OPTION_MEM, memory_policy_name(options->memory));
    if (options->bind_threads)
        add_option(&words, OPTION_BIND_THREADS, NULL);
    if (options->gpus)
        add_option(&words, OPTION_GPUS, NULL);
    if (options->strict)
        add_option(&words, OPTION_STRICT, NULL);
    if (options->verbose || options->quiet)
        add_option(&words, options->verbose ? 'v' : 'q', NULL);
    words_add(&words, "--");
    return words;
}
