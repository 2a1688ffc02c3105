#include "host/program.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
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
        return is_program(name) ? name : nullptr;
    search_path = search_path ? search_path : getenv("PATH");
    char *rest = format("%s", search_path ? search_path : "/bin:/usr/bin");
    for (const char *directory; (directory = strsep(&rest, ":"));) {
        const char *path = format("%s/%s", *directory ? directory : ".", name);
        if (is_program(path))
            return path;
    }
    return nullptr;
}

const char *program_script_text(const char *path)
{
    return equal(file_read(path, 2).chars, "#!") ? file_read(path, 1 << 16).chars : nullptr;
}

/* Reads a table of an ELF file. What a damaged file lacks reads as zeros. */
static void *read_table(int fd, size_t offset, size_t count, size_t size)
{
    void *table = arena_alloc(count, size);
    if (pread(fd, table, count * size, (off_t)offset) < 0)
        memset(table, 0, count * size);
    return table;
}

/* What the loader would learn of an ELF file. All is empty for any other file. */
struct linkage {
    bool is_elf, has_interpreter;
    struct words needed, directories;
};

static void read_dynamic(int fd, const ElfW(Phdr) * segments, size_t count,
                         const ElfW(Phdr) * dynamic, struct linkage *linkage)
{
    const size_t length = MIN(dynamic->p_filesz / sizeof(ElfW(Dyn)), 1024);
    const ElfW(Dyn) *entries = read_table(fd, dynamic->p_offset, length, sizeof *entries);
    size_t strings = 0;
    for (const ElfW(Dyn) *entry = entries; entry < entries + length; entry++)
        for (size_t i = 0; entry->d_tag == DT_STRTAB && i < count; i++)
            if (segments[i].p_type == PT_LOAD &&
                entry->d_un.d_ptr - segments[i].p_vaddr < segments[i].p_filesz)
                strings = entry->d_un.d_ptr - segments[i].p_vaddr + segments[i].p_offset;

    for (const ElfW(Dyn) *entry = entries; strings && entry < entries + length; entry++) {
        const bool is_path = entry->d_tag == DT_RUNPATH || entry->d_tag == DT_RPATH;
        if (!is_path && entry->d_tag != DT_NEEDED)
            continue;
        const size_t most = is_path ? PATH_MAX : NAME_MAX;
        const char *text = copy_of(read_table(fd, strings + entry->d_un.d_val, most, 1), most);
        words_add_all(is_path ? &linkage->directories : &linkage->needed,
                      words_split(text, ":").at);
    }
}

static struct linkage linkage_of(const char *path)
{
    struct linkage linkage = {};
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return linkage;
    const ElfW(Ehdr) *header = read_table(fd, 0, 1, sizeof *header);
    linkage.is_elf =
        memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_phentsize == sizeof(ElfW(Phdr));
    const size_t count = linkage.is_elf ? header->e_phnum : 0;
    const ElfW(Phdr) *segments = read_table(fd, header->e_phoff, count, sizeof *segments);
    for (size_t i = 0; i < count; i++) {
        linkage.has_interpreter |= segments[i].p_type == PT_INTERP;
        if (segments[i].p_type == PT_DYNAMIC)
            read_dynamic(fd, segments, count, &segments[i], &linkage);
    }
    close(fd);
    return linkage;
}

static bool needs_openmp(struct linkage linkage)
{
    for (size_t i = 0; i < linkage.needed.count; i++)
        if (is_among(linkage.needed.at[i],
                     "libgomp* libomp.* libomp5* libiomp* libnvomp* libcraymp*"))
            return true;
    return false;
}

/* Near enough to the loader's own search, which would take a process and milliseconds. */
static struct words library_directories(const char *program, struct linkage linkage)
{
    const char *real = file_real_path(program);
    struct words directories = words_split(getenv("LD_LIBRARY_PATH"), ":");
    for (size_t i = 0; real && i < linkage.directories.count; i++) {
        const char *entry = linkage.directories.at[i];
        words_add(&directories, *entry == '$' ? format("%.*s.%s", (int)(base_name(real) - real),
                                                       real, entry + strcspn(entry, "/"))
                                              : entry);
    }
    words_add_all(&directories, file_glob("{/usr/lib64,/usr/lib/*-linux-gnu}").at);
    return directories;
}

bool program_uses_openmp(const char *path)
{
    const struct linkage own = linkage_of(path);
    if (needs_openmp(own) || own.needed.count <= 1)
        return needs_openmp(own);
    const struct words directories = library_directories(path, own);
    for (size_t i = 0; i < own.needed.count; i++) {
        struct linkage library = {};
        for (size_t k = 0; k < directories.count && !library.is_elf; k++)
            library = linkage_of(format("%s/%s", directories.at[k], own.needed.at[i]));
        if (needs_openmp(library))
            return true;
    }
    return false;
}

const char *program_preload_obstacle(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || program_script_text(path))
        return nullptr;
    if (status.st_mode & S_ISUID && status.st_uid != getuid())
        return "setuid";
    if (status.st_mode & S_ISGID && status.st_gid != getgid())
        return "setgid";
    if (getuid() != 0 && getxattr(path, "security.capability", nullptr, 0) > 0)
        return "privileged";
    const bool is_loader = is_among(base_name(path), "ld.so* ld-* ld64.so*");
    const struct linkage linkage = linkage_of(path);
    return !is_loader && linkage.is_elf && !linkage.has_interpreter ? "static" : nullptr;
}

static sighandler_t on_size_limit = SIG_DFL;

void program_survive_size_limit(void)
{
    on_size_limit = signal(SIGXFSZ, SIG_IGN);
}

void program_exec(const char *file, char **argv)
{
    die_into(nullptr);
    signal(SIGXFSZ, on_size_limit);
    execvp(file, argv);
    const int error = errno;
    say(format("cannot run %s: %s", file, strerror(error)));
    exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

char **program_own_words(const char *file, char **argv)
{
    if (program_script_text(file))
        for (char **word = argv + 1; *word; word++)
            if (equal(*word, file))
                return word;
    return argv;
}

const char *program_caught(const char *file)
{
    size_t fd = 0;
    if (file && starts_with(file, "/proc/self/fd/") && parse_number(base_name(file), INT_MAX, &fd))
        fcntl((int)fd, F_SETFD, FD_CLOEXEC);
    return !file || strchr(file, '/') ? file : format("./%s", file);
}
