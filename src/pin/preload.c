/*
 * The hook for launchers that have none. Loaded into a rank, it starts the rank over through the
 * agent, before any other constructor has run. It is linked to nothing: libc is not initialised
 * yet, and a sanitizer's stand-ins for the string functions would crash.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "mpi/rank_variables.h"

/* Borrowed from the program's own libc. */
__attribute__((weak)) long syscall(long number, ...);
__attribute__((weak)) unsigned long getauxval(unsigned long type);
__attribute__((weak)) const char *gnu_get_libc_version(void);

/* Linux allows 6 MiB of arguments. Pages that stay untouched cost nothing. */
enum { MAX_BYTES = 7 << 20, MAX_WORDS = 1 << 20, MAX_PATH = 4096 };

struct command {
    char *words[MAX_WORDS];
    size_t count;
    char bytes[MAX_BYTES];
};

/* What follows `prefix` in `text`, or NULL if that is not how it starts. */
static char *after(char *text, const char *prefix)
{
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return *prefix ? NULL : text;
}

static bool equal(char *a, const char *b)
{
    const char *rest = after(a, b);
    return rest && !*rest;
}

/* Returns where it put the final NUL. */
static char *put(char *to, const char *from, size_t most)
{
    while (*from && most-- > 0)
        *to++ = *from++;
    *to = '\0';
    return to;
}

static char **entry_of(char **environment, const char *name)
{
    for (; *environment; environment++) {
        const char *rest = after(*environment, name);
        if (rest && *rest == '=')
            return environment;
    }
    return NULL;
}

static char *value_of(char **environment, const char *name)
{
    char **entry = entry_of(environment, name);
    return entry ? after(*entry, name) + 1 : NULL;
}

/* Hooks inherited through qsub -V: Open MPI's far ranks must learn that the job is another one. */
static void renew_job(char **environment)
{
    static char renewed[256];
    const char *job = value_of(environment, "PBS_JOBID");
    char **copy = job ? entry_of(environment, JOB_VARIABLE) : NULL;
    if (!copy || equal(*copy + sizeof JOB_VARIABLE, job))
        return;
    put(put(renewed, JOB_VARIABLE "=", sizeof JOB_VARIABLE), job,
        sizeof renewed - sizeof JOB_VARIABLE - 1);
    *copy = renewed;
}

static void add_words(struct command *command, char *start, const char *end, char separator)
{
    for (char *next = start; next < end; next++) {
        if (*next == separator || !*next) {
            *next = '\0';
            command->words[command->count++] = start;
            start = next + 1;
        }
    }
}

/* "ld.so ./app": the loader has taken itself and its options out of argv. */
static void add_loaders_words(struct command *command, char *space)
{
    const long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY);
    char *end = space;
    for (long length; (length = syscall(SYS_read, fd, end, command->bytes + MAX_BYTES - end)) > 0;)
        end += length;
    syscall(SYS_close, fd);
    add_words(command, space, end, '\0');
}

/* Comes back with true if the agent can't be run, and with false if this is the agent. */
static bool restart(struct command *command, const char *agent, char **argv, char **environment)
{
    char *space = put(command->bytes, agent, MAX_BYTES / 2) + 1;
    add_words(command, command->bytes, space, ' ');
    char *const dashes = command->words[--command->count];

    size_t shared = 0;
    while (shared < command->count && argv[shared] && equal(argv[shared], command->words[shared]))
        shared++;
    if (shared == command->count)
        return false;

    const bool through_loader = getauxval(AT_BASE) == 0;
    command->words[command->count++] = space;
    command->words[command->count++] = dashes;
    char *const file = put(space, "--from-file=", MAX_PATH);
    if (through_loader) {
        syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", file, MAX_PATH);
        add_loaders_words(command, file + MAX_PATH + 1);
    } else {
        put(file, (const char *)getauxval(AT_EXECFN), MAX_PATH);
        while (*argv)
            command->words[command->count++] = *argv++;
    }
    syscall(SYS_execve, command->words[0], command->words, environment);
    return true;
}

static void complain(struct command *command)
{
    char *const line = command->bytes + MAX_BYTES / 2;
    char *end = put(line, "pbspin: not pinning: cannot run ", MAX_PATH);
    end = put(end, command->words[0], MAX_PATH);
    end = put(end, " on this host; install it at the same path on all\n", MAX_PATH);
    syscall(SYS_write, 2, line, end - line);
}

/* Only glibc hands a constructor these arguments. */
__attribute__((constructor)) static void enter(int argc, char **argv, char **environment)
{
    if (!gnu_get_libc_version || !getauxval || argc < 1)
        return;
    char *agent = value_of(environment, AGENT_VARIABLE);
    size_t row = 0;
    while (agent && row < RANK_VARIABLE_ROWS && !entry_of(environment, rank_variables[row].marker))
        row++;
    if (!agent || !*agent || row == RANK_VARIABLE_ROWS) {
        renew_job(environment);
        return;
    }

    struct command *command =
        (void *)syscall(SYS_mmap, NULL, sizeof *command, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (command == MAP_FAILED)
        return;
    if (restart(command, agent, argv, environment)) {
        /* Emptied, so that the rank's children don't try again. */
        *agent = '\0';
        char *local = value_of(environment, rank_variables[row].local_rank);
        if (!local || equal(local, "0"))
            complain(command);
    }
    syscall(SYS_munmap, command, sizeof *command);
}
