#include "host/program.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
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

const char *program_preload_obstacle(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || program_script_text(path))
        return NULL;
    if (status.st_mode & S_ISUID && status.st_uid != getuid())
        return "setuid";
    if (status.st_mode & S_ISGID && status.st_gid != getgid())
        return "setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "privileged";
    const bool is_loader = is_among(base_name(path), "ld.so* ld-* ld64.so*");
    return !is_loader && ask_elf(path, lacks_interpreter) ? "static" : NULL;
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

static sighandler_t on_size_limit = SIG_DFL;

void program_survive_size_limit(void)
{
    on_size_limit = signal(SIGXFSZ, SIG_IGN);
}

void program_exec(const char *file, char **argv)
{
    die_into(NULL);
    signal(SIGXFSZ, on_size_limit);
    execvp(file, argv);
    const int error = errno;
    say(format("cannot run %s: %s", file, strerror(error)));
    exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

void program_exec_again(const char *file, char **argv)
{
    size_t fd = 0;
    if (starts_with(file, "/proc/self/fd/") && parse_number(base_name(file), INT_MAX, &fd))
        fcntl((int)fd, F_SETFD, FD_CLOEXEC);

    /* The kernel put a script's interpreter in front, and will do so again. */
    char **own = argv;
    if (program_script_text(file))
        for (char **word = argv + 1; *word && own == argv; word++)
            own = equal(*word, file) ? word : own;
    program_exec(strchr(file, '/') ? file : format("./%s", file), own);
}
