#include "host/program.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/message.h"

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *program_find(const char *name, const char *search_path)
{
    if (strchr(name, '/'))
        return is_program(name) ? name : NULL;
    search_path = search_path ? search_path : getenv("PATH");
    char *rest = format("%s", search_path ? search_path : "/bin:/usr/bin");
    for (const char *directory; (directory = strsep(&rest, ":"));) {
        const char *path = format("%s/%s", *directory ? directory : ".", name);
        if (is_program(path))
            return path;
    }
    return NULL;
}

const char *program_script_text(const char *path)
{
    return equal(file_read(path, 2).chars, "#!") ? file_read(path, 1 << 16).chars : NULL;
}

/* Reads a table of an ELF file. What a damaged file lacks reads as zeros. */
static void *read_table(int fd, size_t offset, size_t count, size_t size)
{
    void *table = arena_alloc(count, size);
    if (pread(fd, table, count * size, (off_t)offset) < 0)
        memset(table, 0, count * size);
    return table;
}

/* Opens an ELF file of this machine's word size and puts `question` to it; false for any other. */
static bool ask_elf(const char *path, bool (*question)(int fd, const ElfW(Ehdr) * header))
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const ElfW(Ehdr) *header = read_table(fd, 0, 1, sizeof *header);
    const bool answer = memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
                        header->e_phentsize == sizeof(ElfW(Phdr)) && question(fd, header);
    close(fd);
    return answer;
}

static bool lacks_interpreter(int fd, const ElfW(Ehdr) * header)
{
    const ElfW(Phdr) *segments = read_table(fd, header->e_phoff, header->e_phnum, sizeof *segments);
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_INTERP)
            return false;
    return true;
}

bool program_is_static(const char *path)
{
    const bool is_loader = is_among(base_name(path), "ld.so* ld-* ld64.so*");
    return !is_loader && ask_elf(path, lacks_interpreter);
}

static bool imports_spawn(int fd, const ElfW(Ehdr) * header)
{
    const ElfW(Shdr) *sections = read_table(fd, header->e_shoff, header->e_shnum, sizeof *sections);
    for (size_t i = 0; i < header->e_shnum; i++) {
        if (sections[i].sh_type != SHT_DYNSYM || sections[i].sh_link >= header->e_shnum)
            continue;
        const ElfW(Shdr) *strings = &sections[sections[i].sh_link];
        const size_t size = MIN(strings->sh_size, 16 << 20);
        const char *names = read_table(fd, strings->sh_offset, size, 1);
        /* The tail of both C's MPI_Comm_spawn and Fortran's mpi_comm_spawn_. */
        return memmem(names, size, "omm_spawn", strlen("omm_spawn")) != NULL;
    }
    return false;
}

bool program_may_spawn(const char *path)
{
    const char *script = program_script_text(path);
    const struct words names =
        words_split(script ? copy_of(script, strcspn(script, "\r\n")) : base_name(path), "!/ \t");
    for (size_t i = 0; i < names.count; i++)
        if (is_among(names.at[i], "python* julia R Rscript"))
            return true;
    return ask_elf(path, imports_spawn);
}

bool program_is_wrapper(const char *name)
{
    return is_among(base_name(name), "env nice time timeout stdbuf taskset numactl omplace dplace "
                                     "hwloc-bind valgrind gdb perf apptainer singularity");
}

bool program_hides_another(const char *path)
{
    return program_is_wrapper(path) || is_among(base_name(path), "sh bash dash ksh zsh csh tcsh") ||
           program_script_text(path);
}

char *program_output(const char *const *command, int *status)
{
    int ends[2];
    /* An inherited SIG_IGN would throw the child's status away. */
    signal(SIGCHLD, SIG_DFL);
    const pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        die("cannot run %s: %s", command[0], strerror(errno));
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        program_exec(command[0], (char **)command);
    }
    close(ends[1]);
    char *output = file_read_open(ends[0], 1 << 30).chars;
    close(ends[0]);
    waitpid(child, status, 0);
    *status = WIFEXITED(*status) ? WEXITSTATUS(*status) : 128 + WTERMSIG(*status);
    return output ? output : format("%s", "");
}

void program_exec(const char *file, char **argv)
{
    execvp(file, argv);
    const int error = errno;
    say(format("cannot run %s: %s", file, strerror(error)));
    exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}
