/*
 * The hook for launchers that have none, and for launchers that are hidden in scripts. Loaded into
 * a rank or a launcher, it starts that over through pbspin, before any other constructor has run.
 * It is linked to nothing: libc is not initialised yet, and a sanitizer's stand-ins for the string
 * functions would crash.
 */
#include <elf.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "hook/names.h"
#include "mpi/rank_variables.h"

/* Borrowed from the program's own libc. */
[[gnu::weak]] long syscall(long number, ...);
[[gnu::weak]] unsigned long getauxval(unsigned long type);
[[gnu::weak]] const char *gnu_get_libc_version(void);

constexpr size_t MAX_PATH = 4096;
constexpr int SIGCHLD = 17;

/* Undoes what a runtime has done to the mask before this library's turn; see first_mask.c. */
void restore_as_asked(void);
__asm__(".symver restore_as_asked, pbspin_restore_mask@GLIBC_ONLY");
static void (*const volatile restore_mask)(void) = restore_as_asked;

/* AddressSanitizer would abort because this library is loaded before its own. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* What follows `prefix` in `text`, or null if that is not how it starts. */
static const char *after(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return *prefix ? nullptr : text;
}

static size_t length_of(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

/* Returns where it put the final NUL. */
static char *put(char *to, const char *from, size_t most)
{
    while (*from && most-- > 0)
        *to++ = *from++;
    *to = '\0';
    return to;
}

/* Whether `word` is one of the space-separated `names`. A trailing '*' matches any ending. */
static bool is_among(const char *word, const char *names)
{
    while (*names) {
        const char *next = word;
        while (*next && *next == *names)
            next++, names++;
        if (*names == '*' || (!*next && (!*names || *names == ' ')))
            return true;
        while (*names && *names != ' ')
            names++;
        names += *names == ' ';
    }
    return false;
}

static const char *base_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    return name;
}

/* The NAME=VALUE entry, or null. */
static char *entry_of(char **environment, const char *name)
{
    for (; *name && *environment; environment++) {
        const char *rest = after(*environment, name);
        if (rest && *rest == '=')
            return *environment;
    }
    return nullptr;
}

/* Null if it is unset or empty. */
static char *value_of(char **environment, const char *name)
{
    char *entry = entry_of(environment, name);
    char *value = entry ? entry + length_of(name) + 1 : nullptr;
    return value && *value ? value : nullptr;
}

/* A process is a rank if it has a rank's variables, and they aren't just those of the job. */
static const struct rank_variables *rank_row(char **environment)
{
    const char *inherited = value_of(environment, INHERITED_VARIABLE);
    for (const struct rank_variables *row = rank_variables;
         row < rank_variables + RANK_VARIABLE_ROWS; row++) {
        if (row->by_hand_only || !entry_of(environment, row->marker))
            continue;
        const char *const names[] = {row->marker, row->local_count, row->rank, row->size};
        for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
            const char *entry = entry_of(environment, names[i]);
            if (entry && !(inherited && is_among(entry, inherited)))
                return row;
        }
    }
    return nullptr;
}

/* Reads the command line that the kernel was given. Without `bytes`, only measures it. */
static size_t read_command_line(char *bytes, size_t size)
{
    char chunk[MAX_PATH];
    const long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY);
    size_t total = 0;
    for (long length; (length = bytes ? syscall(SYS_read, fd, bytes + total, size - total)
                                      : syscall(SYS_read, fd, chunk, sizeof chunk)) > 0;)
        total += (size_t)length;
    syscall(SYS_close, fd);
    return total;
}

/* Cuts `bytes` at each `separator` and NUL. Returns the end of the words that it has added. */
static char **add_words(char **words, char *bytes, size_t size, char separator)
{
    for (char *start = bytes, *next = bytes; next < bytes + size; next++) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it supposes that sizes wrap. */
        if (*next == separator || !*next) {
            *next = '\0';
            *words++ = start;
            start = next + 1;
        }
    }
    return words;
}

static void put_own_file(char *file)
{
    const long length = syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", file, MAX_PATH - 1);
    file[length > 0 ? length : 0] = '\0';
}

/* A path that will still lead to this program after an exec. */
static void put_program_file(char *file, bool through_loader)
{
    const char *given = (const char *)getauxval(AT_EXECFN);
    if (through_loader) {
        put_own_file(file);
    } else if (after(given, "/dev/fd/") || after(given, "/proc/")) {
        /* As after fexecve(): the descriptor may be closed by now, and the file have no name. */
        const long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/exe", O_PATH);
        char *end = put(file, "/proc/self/fd/", MAX_PATH);
        long power = 1;
        while (power * 10 <= fd)
            power *= 10;
        for (; power > 0; power /= 10)
            *end++ = (char)('0' + fd / power % 10);
        *end = '\0';
    } else {
        put(file, given, MAX_PATH - 1);
    }
}

/* An exec can't be taken back, so a site's hook tries pbspin in a child first. */
static bool is_alive(const char *program, char **environment)
{
    /* An inherited SIG_IGN would throw the child's status away. Zeros are the default action. */
    long inherited[8];
    static const long by_default[8];
    syscall(SYS_rt_sigaction, SIGCHLD, by_default, inherited, sizeof(long));
    const long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        const long nowhere = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
        syscall(SYS_dup3, nowhere, 1, 0);
        syscall(SYS_dup3, nowhere, 2, 0);
        syscall(SYS_execve, program, (const char *[]){program, ALIVE_OPTION, nullptr}, environment);
        syscall(SYS_exit_group, 1);
    }
    int status = 0;
    if (child > 0)
        syscall(SYS_wait4, child, &status, 0, nullptr);
    syscall(SYS_rt_sigaction, SIGCHLD, inherited, nullptr, sizeof(long));
    return status == ALIVE_STATUS << 8;
}

/* Execs `hook` with this process's command behind it. Returns false if this already is the hook. */
static bool restart(const char *hook, int argc, char **argv, char **environment)
{
    /* In "ld.so ./app", the loader has taken itself and its options out of argv. */
    const bool through_loader = getauxval(AT_BASE) == 0;
    const size_t line_size = through_loader ? read_command_line(nullptr, 0) : 0;
    const size_t hook_size = length_of(hook) + 1;
    char bytes[hook_size + line_size];
    put(bytes, hook, hook_size - 1);
    read_command_line(bytes + hook_size, line_size);

    size_t most = (size_t)argc + 3;
    for (size_t i = 0; i < hook_size + line_size; i++)
        most += bytes[i] == ' ' || !bytes[i];
    char *words[most];
    char **end = add_words(words, bytes, hook_size, ' ');
    if (end - words < 2)
        return true;
    /* PBS cuts a variable short at a comma, and the final "--" with it. */
    char dashes[] = "--";
    end -= is_among(end[-1], dashes);
    const char *rest = after(argv[0], words[0]);
    if (rest && !*rest && argc > 1 && (after(argv[1], words[1]) || after(argv[1], ALIVE_OPTION)))
        return false;

    if (is_among("--site", hook) && !is_alive(words[0], environment))
        return true;

    char file[sizeof "--from-file=" + MAX_PATH];
    put_program_file(put(file, "--from-file=", MAX_PATH), through_loader);
    *end++ = file;
    *end++ = dashes;
    end = add_words(end, bytes + hook_size, line_size, '\0');
    while (!through_loader && *argv)
        *end++ = *argv++;
    *end = nullptr;
    restore_mask();
    syscall(SYS_execve, words[0], words, environment);
    return true;
}

static void complain(const char *hook)
{
    size_t length = 0;
    while (hook[length] && hook[length] != ' ' && length < MAX_PATH)
        length++;
    char line[2 * MAX_PATH];
    char *end = put(line, "pbspin: not pinning: cannot run ", MAX_PATH);
    end = put(end, hook, length);
    end = put(end, " on this host; install it at the same path on all\n", MAX_PATH);
    syscall(SYS_write, 2, line, end - line);
}

/* Starting over would take the launcher out of valgrind, which shows by its own preloads. */
static bool is_under_valgrind(char **environment)
{
    const char *next = value_of(environment, "LD_PRELOAD");
    while (next && *next && !after(next, "/vgpreload_"))
        next++;
    return next && *next;
}

static bool is_launcher(void)
{
    char file[MAX_PATH];
    put_own_file(file);
    return is_among(base_name(file), LAUNCHER_NAMES);
}

static bool is_container(void)
{
    return is_among(base_name((const char *)getauxval(AT_EXECFN)), CONTAINER_NAMES);
}

/* Only glibc hands a constructor these arguments. */
[[gnu::constructor]] static void enter(int argc, char **argv, char **environment)
{
    if (!gnu_get_libc_version || !getauxval || argc < 1)
        return;
    char *hook = value_of(environment, PREFIX_VARIABLE);
    const struct rank_variables *row = nullptr;
    if (!hook || !is_launcher()) {
        char *agent = value_of(environment, AGENT_VARIABLE);
        row = agent ? rank_row(environment) : nullptr;
        hook = row ? agent : hook;
        if (!row && !(hook && is_container()))
            return;
    }
    if (!is_under_valgrind(environment) && restart(hook, argc, argv, environment)) {
        const char *local = row ? value_of(environment, row->local_rank) : nullptr;
        if (!is_among("--site", hook) && (local ? is_among(local, "0") : !is_container()))
            complain(hook);
        /* Emptied, so that the children don't try again. */
        *hook = '\0';
    }
}
