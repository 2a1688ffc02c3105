#include "pin/options.h"

#include <getopt.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/fields.h"
#include "mpi/launcher.h"

/* A reader returns what it expected, or null if it has taken the value. */
typedef const char *reader(struct options *options, const char *value);

static const char *read_count(size_t *count, const char *value, size_t most)
{
    size_t number = 0;
    if (!parse_number(value, most, &number) || number == 0)
        return format("expected a whole number from 1 to %zu", most);
    *count = number;
    return nullptr;
}

static const char *read_ranks(struct options *options, const char *value)
{
    return read_count(&options->ranks, value, MAX_LOCAL_RANKS);
}

static const char *read_seconds(struct options *options, const char *value)
{
    return read_count(&options->seconds, value, 86400);
}

static const char *read_threads(struct options *options, const char *value)
{
    options->auto_threads = equal(value, "auto");
    options->threads = 0;
    return options->auto_threads ? nullptr : read_count(&options->threads, value, MAX_THREADS);
}

static const char *read_widths(struct options *options, const char *value)
{
    options->widths = numbers_parse(value, 1, MAX_THREADS);
    if (options->widths.count == 0 || options->widths.count > MAX_LOCAL_RANKS)
        return format("expected a number from 1 to %zu, or a list of them", MAX_THREADS);
    return nullptr;
}

static const char *read_cpus(struct options *options, const char *value)
{
    const char *problem = nullptr;
    options->cpus = equal(value, "all") ? set_full() : set_parse(value, &problem);
    return !problem && hwloc_bitmap_iszero(options->cpus) ? "the list is empty" : problem;
}

static const char *read_exclude(struct options *options, const char *value)
{
    const char *problem = nullptr;
    options->exclude = set_parse(value, &problem);
    return problem;
}

static const char *read_memory(struct options *options, const char *value)
{
    options->memory = equal(value, "bind") ? MEMORY_BIND : MEMORY_INTERLEAVE;
    return is_among(value, "bind interleave") ? nullptr : "expected bind or interleave";
}

static const char *read_mpi(struct options *options, const char *value)
{
    options->mpi = value;
    return mpi_named(value) ? nullptr
                            : "expected intel, intel4, openmpi, mpich, mvapich, pals or mpt";
}

static const char *read_shell(struct options *options, const char *value)
{
    options->shell = value && is_among(value, "csh tcsh") ? SHELL_CSH : SHELL_SH;
    return !value || is_among(value, "csh tcsh sh bash ksh zsh") ? nullptr : "expected sh or csh";
}

static reader read_handoff;

/* Sets of modes. A dry run is either a launch or a task as well. */
enum {
    LAUNCH = 1 << MODE_LAUNCH,
    ENV = 1 << MODE_ENV,
    RANK = 1 << MODE_RANK,
    TASK = 1 << MODE_TASK,
    CHECK = 1 << MODE_CHECK,
    VERIFY = 1 << MODE_VERIFY,
    DRY_RUN = 1 << (MODE_VERSION + 1),
    LAUNCHING = LAUNCH | ENV | CHECK,
    PINNING = LAUNCHING | RANK | TASK,
    ANY = DRY_RUN - 1,
};

enum reach {
    KEPT,
    PASSED_ON, /* by hooks */
    PLACING,   /* passed on too, and whoever gives it wants the ranks pinned */
};

#define OPTION(name, member) NAMED_FIELD(name, struct options, member)

/* Without a reader, a text takes the option's value, a flag is set, and an enum gets `choice`. */
static const struct row {
    struct field field;
    char letter;
    unsigned modes;
    enum reach reach;
    unsigned choice;
    reader *read;
} rows[] = {
    {OPTION("env", mode), 0, ANY, KEPT, MODE_ENV, read_shell},
    {OPTION("rank", mode), 0, ANY, KEPT, MODE_RANK, nullptr},
    {OPTION("task", mode), 0, ANY, KEPT, MODE_TASK, nullptr},
    {OPTION("check", mode), 0, ANY, KEPT, MODE_CHECK, nullptr},
    {OPTION("probe", mode), 0, ANY, KEPT, MODE_PROBE, nullptr},
    {OPTION("verify", mode), 0, ANY, KEPT, MODE_VERIFY, nullptr},
    {OPTION("help", mode), 'h', ANY, KEPT, MODE_HELP, nullptr},
    {OPTION("version", mode), 'V', ANY, KEPT, MODE_VERSION, nullptr},
    {OPTION("dry-run", dry_run), 0, LAUNCH | TASK, KEPT, 0, nullptr},
    {OPTION("unset", unset), 0, ENV, KEPT, 0, nullptr},
    {OPTION("json", json), 0, DRY_RUN | CHECK | VERIFY, KEPT, 0, nullptr},
    {OPTION("topology", topology), 0, DRY_RUN, KEPT, 0, nullptr},
    {OPTION("timeout", seconds), 0, CHECK | VERIFY, KEPT, 0, read_seconds},
    {OPTION("mpi", mpi), 0, LAUNCHING | TASK, KEPT, 0, read_mpi},
    {OPTION("site", site), 0, LAUNCHING | RANK, KEPT, 0, nullptr},
    {OPTION("ranks", ranks), 'n', LAUNCHING | RANK, PASSED_ON, 0, read_ranks},
    /* A count travels in OMP_NUM_THREADS, where a script can still change it. */
    {OPTION("threads", auto_threads), 't', PINNING, PLACING, 0, read_threads},
    {OPTION("cores-per-rank", widths), 'c', PINNING, PLACING, 0, read_widths},
    {OPTION("cpus", cpus), 0, PINNING, PLACING, 0, read_cpus},
    {OPTION("exclude", exclude), 0, PINNING, PLACING, 0, read_exclude},
    {OPTION("mem", memory), 0, PINNING, PLACING, 0, read_memory},
    {OPTION("bind-threads", bind_threads), 0, PINNING, PLACING, 0, nullptr},
    {OPTION("gpus", gpus), 0, PINNING, PLACING, 0, nullptr},
    {OPTION("nics", nics), 0, PINNING, PLACING, 0, nullptr},
    {OPTION("strict", strict), 0, PINNING, PASSED_ON, 0, nullptr},
    {OPTION("no-agent", no_agent), 0, LAUNCHING, PASSED_ON, 0, nullptr},
    {OPTION("wait", wait), 0, LAUNCHING | TASK, PLACING, 0, nullptr},
    {OPTION("all-hosts", all_hosts), 0, LAUNCHING | VERIFY, PASSED_ON, 0, nullptr},
    {OPTION("verbose", voice), 'v', ANY, PASSED_ON, VOICE_VERBOSE, nullptr},
    /* The row above passes on either voice. */
    {OPTION("quiet", voice), 'q', ANY, KEPT, VOICE_QUIET, nullptr},
    {OPTION("from", handoff), 0, ANY, KEPT, 0, read_handoff},
    {OPTION("from-file", caught), 0, ANY, KEPT, 0, nullptr},
};

static const struct row *const rows_end = rows + COUNT_OF(rows);

static bool has_use(const struct row *row, const struct options *options)
{
    return row->modes & (1U << options->mode | (options->dry_run ? DRY_RUN : 0U));
}

static bool is_mode(const struct row *row)
{
    return row->field.offset == offsetof(struct options, mode);
}

/* A hand-off names an option by its letter if it has one. */
static const struct field *fields_passed_on(void)
{
    struct field *fields = arena_alloc(COUNT_OF(rows), sizeof *fields);
    struct field *next = fields;
    for (const struct row *row = rows; row < rows_end; row++) {
        if (row->reach == KEPT)
            continue;
        *next = row->field;
        next++->name = row->letter ? copy_of(&row->letter, 1) : row->field.name;
    }
    return fields;
}

const char *options_encode(const struct options *options)
{
    return fields_encode(fields_passed_on(), options);
}

static const char *read_handoff(struct options *options, const char *value)
{
    options->handoff = value;
    return fields_decode(fields_passed_on(), options, duplicate(value)) ? nullptr : "it is damaged";
}

static const char *mode_name(enum mode mode)
{
    for (const struct row *row = rows; row < rows_end; row++)
        if (is_mode(row) && row->choice == mode)
            return format("--%s", row->field.name);
    return "a launch";
}

static const char *take(struct options *options, const struct row *row, const char *value)
{
    if (is_mode(row) && row->choice < MODE_HELP && options->mode && options->mode != row->choice)
        return format("%s and --%s cannot be combined", mode_name(options->mode), row->field.name);
    void *member = (char *)options + row->field.offset;
    if (row->choice)
        *(unsigned *)member = row->choice;
    else if (!row->read && row->field.type == FIELD_TEXT)
        *(const char **)member = value;
    else if (!row->read)
        *(bool *)member = true;

    const char *expected = row->read ? row->read(options, value) : nullptr;
    const char *short_form = row->letter && expected ? format("-%c/", row->letter) : "";
    return expected ? format("%s--%s '%.200s': %s", short_form, row->field.name, value, expected)
                    : nullptr;
}

/* Returns the next option's row. At the operands, or with a `problem`, it returns null. */
static const struct row *next_row(char **argv, const char **problem)
{
    constexpr int FIRST_CODE = 0x100;
    struct option long_options[COUNT_OF(rows) + 1] = {};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const bool valued = rows[i].read || rows[i].field.type == FIELD_TEXT;
        long_options[i] = (struct option){
            rows[i].field.name, rows[i].read == read_shell ? optional_argument : valued, nullptr,
            rows[i].letter ? rows[i].letter : FIRST_CODE + (int)i};
    }
    int argc = 0;
    while (argv[argc])
        argc++;
    const char *word = argv[optind ? optind : 1];
    const int code = getopt_long(argc, argv, "+:n:t:c:vqhV", long_options, nullptr);
    if (code == '?')
        *problem = format("unknown option '%s'; see 'pbspin --help'", word);
    if (code == ':')
        *problem = format("option '%s' needs a value", word);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (long_options[i].val == code)
            return &rows[i];
    return nullptr;
}

const char *options_read_typed(struct options *options, char ***argv)
{
    const char *problem = nullptr;
    optind = 0;
    for (const struct row *row; !problem && (row = next_row(*argv, &problem));) {
        options->typed |= (uint64_t)1 << (row - rows);
        problem = take(options, row, optarg);
    }
    *argv += optind;
    return problem;
}

const char *options_read_inherited(struct options *options, const char *line)
{
    if (!line)
        return nullptr;
    char **argv = (char **)words_split(format("pbspin %s", line), " \t\r\n").at;
    struct options changed = *options;
    const char *problem = nullptr;
    optind = 0;
    for (const struct row *row; !problem && (row = next_row(argv, &problem));) {
        if (is_mode(row) || equal(row->field.name, "dry-run"))
            problem = format("--%s has to be typed", row->field.name);
        else if (has_use(row, options))
            problem = take(&changed, row, optarg);
        changed.asked |= options->site && row->reach == PLACING;
    }
    if (!problem && argv[optind])
        problem = format("'%s' is no option", argv[optind]);
    *options = problem ? *options : changed;
    return problem;
}

bool option_is_typed(const struct options *options, const char *name)
{
    const struct row *row = rows;
    while (!equal(row->field.name, name))
        row++;
    return options->typed >> (row - rows) & 1;
}

const char *options_drop_inherited_limit(struct options *options)
{
    if (options_spare_cpus(options)) {
        options->spared = nullptr;
        return "the site's --exclude";
    }
    if (options->widths.count && !option_is_typed(options, "cores-per-rank")) {
        options->widths = (struct numbers){};
        return "the inherited -c";
    }
    if (options->threads && !option_is_typed(options, "threads")) {
        options->threads = 0;
        return "the inherited -t";
    }
    if (options->exclude && !option_is_typed(options, "exclude")) {
        options->exclude = nullptr;
        return "the inherited --exclude";
    }
    if (options->cpus && !option_is_typed(options, "cpus")) {
        options->cpus = nullptr;
        return "the inherited --cpus";
    }
    if (options->gpus && !option_is_typed(options, "gpus")) {
        options->gpus = false;
        return "the inherited --gpus";
    }
    return nullptr;
}

const char *options_problem(const struct options *options)
{
    if (options->mode == MODE_TASK && option_is_typed(options, "all-hosts"))
        return "a task runs on this host; for all the job's, use 'pbspin --wait --all-hosts mpirun "
               "-n 1 PROGRAM', or GNU parallel's --sshloginfile in front of --task";
    for (const struct row *row = rows; row < rows_end; row++)
        if (option_is_typed(options, row->field.name) && !has_use(row, options))
            return row->modes == DRY_RUN ? format("--%s needs --dry-run", row->field.name)
                                         : format("--%s has no use with %s; see 'pbspin --help'",
                                                  row->field.name, mode_name(options->mode));
    if (options->mode == MODE_TASK && options->widths.count > 1)
        return "--task takes one width in -c";
    return nullptr;
}

bool options_say_run(const struct options *options)
{
    return !options->dry_run && options->mode != MODE_ENV && options->mode != MODE_CHECK;
}

bool options_spare_cpus(const struct options *options)
{
    return options->spared && !options->cpus && !options->exclude;
}

bool options_say_wait(const struct options *options)
{
    return options->wait || options->mode == MODE_TASK;
}

bool options_take_turns(const struct options *options)
{
    return options_say_wait(options) && options_say_run(options) && options->voice != VOICE_TAGGED;
}

bool options_are_unasked(const struct options *options)
{
    return options->site && !options->asked;
}
