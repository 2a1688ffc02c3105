#include "host/record.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

/* This is in the directory's name, so that releases with other layouts never meet. */
constexpr int LAYOUT = 3;

constexpr size_t MAX_FILE_BYTES = 64 << 20;
constexpr size_t STAMP_LENGTH = 17;
constexpr int FIRST_HELD_DESCRIPTOR = 20; /* clear of those that scripts redirect */
constexpr time_t SWEEP_SECONDS = 60;
constexpr time_t CACHE_SECONDS = 24 * 60 * 60;

static struct {
    const char *parent, *job, *problem;
    int directory;
    struct numbers held;
} record = {.directory = -1};

void record_use(const char *directory, const char *job)
{
    if (record.directory >= 0)
        close(record.directory);
    record.parent = directory;
    record.job = job;
    record.problem = nullptr;
    record.directory = -1;
}

const char *record_problem(void)
{
    return record.problem;
}

static bool make_directory(const char *path)
{
    if (mkdir(path, S_IRWXU) == 0 || errno == EEXIST)
        return true;
    const char *slash = strrchr(path, '/');
    return errno == ENOENT && slash && slash > path &&
           make_directory(copy_of(path, (size_t)(slash - path))) &&
           (mkdir(path, S_IRWXU) == 0 || errno == EEXIST);
}

/* Anyone can make something by this name first. */
bool record_is_usable(void)
{
    if (record.directory >= 0 || record.problem)
        return record.directory >= 0;
    const char *parent = record.parent && *record.parent ? record.parent : "/dev/shm";
    const char *path = format("%s/pbspin%d-%u", parent, LAYOUT, geteuid());
    const int fd =
        make_directory(path) ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        record.problem = format("%s: %s", path, strerror(errno));
    else if (status.st_uid != geteuid() || status.st_mode & (S_IRWXG | S_IRWXO))
        record.problem = format("%s is not this user's private directory", path);
    else
        record.directory = fd;
    return record.directory >= 0;
}

static bool is_older(const char *name, time_t seconds)
{
    struct stat status;
    return fstatat(record.directory, name, &status, 0) != 0 ||
           time(nullptr) - status.st_mtime > seconds;
}

static void remove_unused_files(void)
{
    DIR *listing = fdopendir(openat(record.directory, ".", O_RDONLY));
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        const time_t age = starts_with(name, "cache-") ? CACHE_SECONDS : SWEEP_SECONDS;
        if (*name == '.' || !is_older(name, age))
            continue;
        const int fd = openat(record.directory, name, O_RDWR);
        if (!lock_find(fd, &(struct span){0, INT64_MAX}) && is_older(name, age))
            unlinkat(record.directory, name, 0);
        close(fd);
    }
}

/* Nothing runs when a job ends, so whoever makes a file clears out the unused ones now and then. */
static void sweep(void)
{
    if (!is_older(".swept", SWEEP_SECONDS))
        return;
    const bool is_new = faccessat(record.directory, ".swept", F_OK, 0) != 0;
    close(openat(record.directory, ".swept", O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR));
    /* A child does it, since opening and closing the files here would drop this process's locks. */
    const pid_t child = is_new ? -1 : fork();
    if (child == 0) {
        remove_unused_files();
        _exit(0);
    }
    if (child > 0)
        waitpid(child, nullptr, 0);
}

static int open_file(const char *kind, const char *key, int flags)
{
    const uint64_t hash = hash_of_string(format("%s %s", record.job ? record.job : "", key));
    return openat(record.directory, format("%s-%016jx", kind, (uintmax_t)hash), O_RDWR | flags,
                  S_IRUSR | S_IWUSR);
}

int record_open(const char *kind, const char *key)
{
    if (!record_is_usable())
        return -1;
    int fd = open_file(kind, key, 0);
    if (fd < 0) {
        sweep();
        fd = open_file(kind, key, O_CREAT);
    }
    if (fd < 0) {
        record.problem = format("the record can't be opened: %s", strerror(errno));
        return -1;
    }
    futimens(fd, nullptr);
    return fd;
}

int record_hold(const char *kind, const char *key)
{
    /* Moving the descriptor would mean closing one, so the low numbers are filled for a moment. */
    int fillers[FIRST_HELD_DESCRIPTOR];
    size_t count = 0;
    for (int last = 0; record_is_usable() && last >= 0 && last < FIRST_HELD_DESCRIPTOR - 1;)
        last = fillers[count++] = dup(record.directory);
    const int fd = record_open(kind, key);
    while (count > 0)
        close(fillers[--count]);
    if (fd >= 0)
        numbers_add(&record.held, (size_t)fd);
    return fd;
}

void record_close_held(void)
{
    while (record.held.count > 0)
        close((int)record.held.at[--record.held.count]);
}

/* The bell is a futex in a file's first bytes. Whoever rings it writes its process id there. */
static long use_bell(int fd, int operation, int value, const struct timespec *timeout)
{
    void *bell = mmap(nullptr, sizeof value, PROT_READ, MAP_SHARED, fd, 0);
    const long result = syscall(SYS_futex, bell, operation, value, timeout) < 0 ? errno : 0;
    munmap(bell, sizeof value);
    return result;
}

void record_release_held(void)
{
    const pid_t own = getpid();
    for (size_t i = 0; i < record.held.count; i++) {
        const int fd = (int)record.held.at[i];
        lock_try(fd, F_UNLCK, (struct span){0, INT64_MAX});
        if (lseek(fd, 0, SEEK_END) == sizeof own && pwrite(fd, &own, sizeof own, 0) > 0)
            use_bell(fd, FUTEX_WAKE, INT_MAX, nullptr);
    }
}

int record_bell(int fd)
{
    int bell = 0;
    /* Setting the size also marks the file as in use, for the sweep. */
    return ftruncate(fd, sizeof bell) == 0 && pread(fd, &bell, sizeof bell, 0) > 0 ? bell : 0;
}

void record_sleep(int fd, int bell, size_t milliseconds)
{
    const struct timespec time = {(time_t)milliseconds / 1000, (long)milliseconds % 1000 * 1000000};
    /* There is no bell where the file can't be written. */
    if (use_bell(fd, FUTEX_WAIT, bell, &time) == EFAULT)
        nanosleep(&time, nullptr);
}

bool record_is_first(const char *topic, bool otherwise)
{
    if (!record_is_usable())
        return otherwise;
    sweep();
    const int fd = open_file("told", topic, O_CREAT | O_EXCL);
    return fd >= 0 ? close(fd) == 0 : errno != EEXIST && otherwise;
}

char *record_recall(const char *key)
{
    const int fd = record_open("cache", key);
    char *content = record_read(fd);
    close(fd);
    return content;
}

void record_keep(const char *key, const char *content)
{
    const int fd = record_open("cache", key);
    record_write(fd, content);
    close(fd);
}

static const char *stamp_of(const char *content)
{
    return format("%016jx\n", (uintmax_t)hash_of_string(content));
}

char *record_read(int fd)
{
    const struct text file =
        lseek(fd, 0, SEEK_SET) == 0 ? file_read_open(fd, MAX_FILE_BYTES) : (struct text){};
    char *content = file.length >= STAMP_LENGTH ? file.chars + STAMP_LENGTH : nullptr;
    return content && starts_with(file.chars, stamp_of(content)) ? content : nullptr;
}

bool record_write(int fd, const char *content)
{
    /* The final NUL cuts off whatever the file held before. */
    const char *stamped = format("%s%s", stamp_of(content), content);
    const size_t size = strlen(stamped) + 1;
    return pwrite(fd, stamped, size, 0) == (ssize_t)size;
}

static struct flock lock_of(short type, struct span span)
{
    return (struct flock){.l_type = type, .l_start = span.start, .l_len = span.end - span.start};
}

bool lock_try(int fd, short type, struct span span)
{
    struct flock lock = lock_of(type, span);
    return fcntl(fd, F_SETLK, &lock) == 0;
}

bool lock_wait(int fd, short type, struct span span)
{
    struct flock lock = lock_of(type, span);
    return TEMP_FAILURE_RETRY(fcntl(fd, F_SETLKW, &lock)) == 0;
}

bool lock_find(int fd, struct span *span)
{
    struct flock lock = lock_of(F_WRLCK, *span);
    if (span->start >= span->end || fcntl(fd, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return false;
    span->start = MAX(span->start, lock.l_start);
    span->end = lock.l_len ? MIN(span->end, lock.l_start + lock.l_len) : span->end;
    return true;
}
