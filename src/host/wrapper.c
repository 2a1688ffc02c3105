#include "host/wrapper.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "host/process.h"
#include "host/program.h"

#define SHELLS "sh bash dash ksh zsh csh tcsh"
#define SEPARATORS " \t\r\n(=\"'[],"
#define SOURCING ". source"
#define INTERPRETERS SHELLS " " SOURCING " python* perl ruby julia Rscript tclsh lua"

static const struct wrapper wrappers[] = {
    {"env", WRAPPER_SETS, "-u --unset -C --chdir", 0, ""},
    {"nice", WRAPPER_SETS, "-n --adjustment", 0, ""},
    {"stdbuf", WRAPPER_SETS, "-i -o -e", 0, ""},
    {"numactl", WRAPPER_SETS,
     "-m --membind -i --interleave -p --preferred -P --preferred-many -C --physcpubind -N "
     "--cpunodebind -c --cpubind",
     0, "-C* -N* -c* --physcpubind* --cpunodebind* --cpubind*"},
    {"taskset", WRAPPER_SETS, "", 1, "*"},
    {"pbspin", WRAPPER_SETS,
     "-n -t -c --ranks --threads --cores-per-rank --cpus --exclude --mem --mpi", 0, ""},
    {"hwloc-bind", WRAPPER_OTHER, "", 1, "*"},
    {"omplace", WRAPPER_OTHER, "-b -c -nt -s -tm", 0, "*"},
    {"dplace", WRAPPER_OTHER, "-c -s -n -x -p -o -v", 0, "*"},
    {"mbind.x", WRAPPER_OTHER, "", 0, "*"},
    {"likwid-pin", WRAPPER_OTHER, "-c -C -s", 0, "*"},
    {"pbs_attach", WRAPPER_ATTACHES, "-j -m -h", 0, ""},
    {"time", WRAPPER_OTHER, "-f --format -o --output", 0, ""},
    {"timeout", WRAPPER_OTHER, "-k --kill-after -s --signal", 1, ""},
    {"nohup valgrind", WRAPPER_OTHER, "", 0, ""},
    /* The operands are "exec" or "run", and the image. */
    {"apptainer singularity", WRAPPER_CONTAINS,
     "-B --bind -H --home -W --workdir -o --overlay -S --scratch --env --env-file --pwd --cwd "
     "--app "
     "--mount --no-mount --network --hostname --security --fusemount",
     2, ""},
};

const struct wrapper *wrapper_named(const char *command)
{
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (is_among(base_name(command), wrappers[i].names))
            return &wrappers[i];
    return nullptr;
}

char **wrapper_skip(char **word, char **end)
{
    const struct wrapper *wrapper = wrapper_named(*word);
    const bool sets_variables = equal(base_name(*word), "env");
    size_t operands = wrapper->operands;
    for (word++; word != end && *word; word++) {
        if (**word == '-')
            word += is_among(*word, wrapper->valued) && word + 1 != end && word[1];
        else if (!(sets_variables && strchr(*word, '=')) && operands-- == 0)
            break;
    }
    return word;
}

char **wrapped_program(char **word, char **end)
{
    while (word != end && *word && wrapper_named(*word))
        word = wrapper_skip(word, end);
    return word;
}

char **behind_plain_wrappers(char **word)
{
    while (*word && wrapper_named(*word) && wrapper_named(*word)->kind != WRAPPER_CONTAINS) {
        if (is_among(base_name(*word), "pbspin valgrind"))
            break;
        word = wrapper_skip(word, nullptr);
    }
    return word;
}

struct words wrappers_settings(char **word, char **end)
{
    struct words settings = {};
    while (word != end && *word && wrapper_named(*word)) {
        const bool is_env = equal(base_name(*word), "env");
        for (char **first = word, **own_end = wrapper_skip(word, end); word < own_end; word++)
            if (is_env && **word != '-' &&
                (strchr(*word, '=') || (word > first && is_among(word[-1], "-u --unset"))))
                words_add(&settings, *word);
    }
    return settings;
}

const char *wrapped_threads(char **word, char **end)
{
    return environment_get(wrappers_settings(word, end), "OMP_NUM_THREADS");
}

bool is_driver(const char *command)
{
    const char *path = program_find(command, nullptr);
    return is_among(base_name(command), SHELLS " python* perl xargs parallel make") ||
           (path && program_script_text(path));
}

static const char *find_near(const char *name)
{
    const char *path = program_find(name, nullptr);
    return path ? path : program_find(name, ".");
}

bool command_uses_openmp(char **word, char **end)
{
    word = word ? wrapped_program(word, end) : end;
    const char *path = word != end && *word ? find_near(*word) : nullptr;
    return path && program_uses_openmp(path);
}

typedef bool test(char **word, char **end);

static bool binds(char **word, char **end)
{
    const struct wrapper *wrapper = wrapper_named(*word);
    size_t operands = 0;
    bool by_option = false;
    bool of_process = false;
    for (char **next = word + 1, **own_end = wrapper_skip(word, end); next != end && *next;
         next++) {
        operands += **next != '-';
        by_option |= next < own_end && **next == '-' && is_among(*next, wrapper->binding);
        of_process |= next < own_end && is_among(*next, "-p -pc -cp -apc -acp --pid");
    }
    if (!equal(wrapper->binding, "*"))
        return by_option;
    /* "taskset -p PID" only shows a mask. */
    return operands > (of_process && wrapper->operands);
}

static bool attaches(char **word, char **)
{
    return wrapper_named(*word)->kind == WRAPPER_ATTACHES;
}

static bool runs_pbspin(char **word, char **end)
{
    return equal(base_name(*word), "pbspin") && word + 1 != end && word[1];
}

static bool contains(char **word, char **)
{
    return wrapper_named(*word)->kind == WRAPPER_CONTAINS;
}

static const char *find_in_command(char **word, char **end, test *wanted, size_t depth);

/* In "NAME=value" the value may be a command, but the name is none. */
static const char *without_variable_names(const char *text)
{
    struct words words = words_split(text, " \t");
    for (size_t i = 0; i < words.count; i++) {
        const char *end = words.at[i];
        while (isalnum((unsigned char)*end) || *end == '_')
            end++;
        words.at[i] = *end == '=' ? end : words.at[i];
    }
    return words_join(words, " ");
}

/* Looks at the words of one simple command, wherever in it they stand. */
static const char *find_in_words(const char *text, test *wanted, size_t depth)
{
    char **word = (char **)words_split(without_variable_names(text), SEPARATORS).at;
    const char *found = nullptr;
    for (; !found && word && *word && !is_among(*word, "echo printf which module"); word++)
        if (wrapper_named(*word) || strchr(*word, '/') || is_among(*word, SOURCING))
            found = find_in_command(word, nullptr, wanted, depth);
    return found;
}

/* Variables and continued lines can part numactl from its options. "-c" could be any tool's. */
static const char *find_in_pieces(struct words commands, test *wanted)
{
    bool is_named = false;
    struct words words = {};
    for (size_t i = 0; i < commands.count; i++) {
        const char *command = commands.at[i] + strspn(commands.at[i], " \t");
        if (is_among(command, "echo* printf*"))
            continue;
        is_named |= strstr(command, "numactl") != nullptr;
        if (!strstr(command, "numactl "))
            words_add_all(&words, words_split(command, SEPARATORS).at);
    }
    for (size_t i = 0; is_named && i < words.count; i++)
        if (!starts_with(words.at[i], "-c") &&
            wanted((char *[]){"numactl", (char *)words.at[i], nullptr}, nullptr))
            return "numactl";
    return nullptr;
}

/*
 * This is no parser. In a shell script a command ends with its line. Other languages build theirs
 * from strings over several lines, so there all that stands in quotes counts as one command.
 */
static const char *find_in_script(const char *text, bool is_shell, test *wanted, size_t depth)
{
    const struct words lines = words_split(text, "\n");
    struct words commands = {};
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.at[i] + strspn(lines.at[i], " \t");
        const char *comment = is_among(line, "#* \"\"\"* '''*") ? line : strstr(line, " #");
        char *code = copy_of(line, comment ? (size_t)(comment - line) : strlen(line));
        if (is_shell)
            words_add_all(&commands, words_split(code, ";|&)`>").at);
        while (!is_shell && strsep(&code, "\"'`") && code)
            words_add(&commands, strsep(&code, "\"'`"));
    }
    const char *found = is_shell ? nullptr : find_in_words(words_join(commands, " "), wanted, 0);
    for (size_t i = 0; is_shell && i < commands.count && !found; i++)
        found = find_in_words(commands.at[i], wanted, depth);
    return found ? found : find_in_pieces(commands, wanted);
}

/* The code that an interpreter is given, on its line or in a file; or null. */
static const char *interpreted_code(char **word, char **end)
{
    bool is_code = false;
    for (word++; word != end && *word && **word == '-'; word++)
        is_code |= (*word)[1] != '-' && strchr(*word, 'c');
    struct stat status;
    if (word == end || !*word || is_code)
        return word == end ? nullptr : *word;
    return stat(*word, &status) == 0 && S_ISREG(status.st_mode) ? file_read(*word, 1 << 16).chars
                                                                : nullptr;
}

static const char *find_in_command(char **word, char **end, test *wanted, size_t depth)
{
    for (; word != end && *word && wrapper_named(*word); word = wrapper_skip(word, end))
        if (wanted(word, end))
            return *word;
    if (word == end || !*word || depth == 0)
        return nullptr;
    const bool by_name = is_among(base_name(*word), INTERPRETERS);
    const char *path = by_name ? nullptr : find_near(*word);
    const char *code = by_name ? interpreted_code(word, end)
                       : path  ? program_script_text(path)
                               : nullptr;
    if (!code)
        return nullptr;
    const char *language =
        by_name ? base_name(*word) : base_name(copy_of(code, strcspn(code, "\n")));
    const bool is_shell = strstr(language, "sh") || is_among(language, SOURCING);
    return find_in_script(code, is_shell, wanted, depth - 1);
}

const char *wrappers_binder(char **word, char **end)
{
    return find_in_command(word, end, binds, 0);
}

/* A script, and the scripts that it names. */
constexpr size_t SCRIPT_DEPTH = 2;

const char *command_binder(char **word, char **end)
{
    return find_in_command(word, end, binds, SCRIPT_DEPTH);
}

const char *command_attacher(char **word, char **end)
{
    return find_in_command(word, end, attaches, SCRIPT_DEPTH);
}

bool command_runs_pbspin(char **word, char **end)
{
    return word && find_in_command(word, end, runs_pbspin, SCRIPT_DEPTH);
}

/* "singularity" may be a link to Apptainer, which prints a notice for each of the old variables. */
static bool is_apptainer(const char *runtime)
{
    const char *path = program_find(runtime, nullptr);
    path = path ? file_real_path(path) : nullptr;
    return equal(base_name(path ? path : runtime), "apptainer") ||
           equal(base_name(runtime), "apptainer");
}

/* Under --cleanenv, only variables with the runtime's own prefix get in. */
void pass_into_container(struct changes *changes, char **command)
{
    const char *runtime = nullptr;
    for (size_t i = 0, count = changes->count; i < count; i++) {
        const struct change change = changes->at[i];
        if (!change.value || !is_among(change.name, "OMP_* CUDA_* ROCR_* ZE_* UCX_* NCCL_* FI_*"))
            continue;
        runtime = runtime ? runtime : find_in_command(command, nullptr, contains, SCRIPT_DEPTH);
        if (!runtime)
            return;
        const char *apptainers = format("APPTAINERENV_%s", change.name);
        const char *singularitys = format("SINGULARITYENV_%s", change.name);
        if (!getenv(apptainers) && !getenv(singularitys))
            changes_set(changes, is_apptainer(runtime) ? apptainers : singularitys, change.value);
    }
}
