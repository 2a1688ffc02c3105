#include "host/record.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

enum {
    LAYOUT = 3, /* in the directory's name, so that releases with other layouts never meet */
    MAX_FILE_BYTES = 64 << 20,
    STAMP_LENGTH = 17,
    HIGH_DESCRIPTOR = 512, /* clear of those that scripts redirect */
    SWEEP_SECONDS = 60,
    CACHE_SECONDS = 24 * 60 * 60,
};

static struct {
    const char *parent, *job, *problem;
    int directory;
} record = {.directory = -1};

void record_use(const char *directory, const char *job)
{
    if (record.directory >= 0)
        close(record.directory);
    record.parent = directory;
    record.job = job;
    record.problem = NULL;
    record.directory = -1;
}

const char *record_problem(void)
{
    return record.problem;
}

/* Anyone can make something by this name first. */
static bool open_directory(void)
{
    if (record.directory >= 0 || record.problem)
        return record.directory >= 0;
    const char *parent = record.parent && *record.parent ? record.parent : "/dev/shm";
    const char *path = format("%s/pbspin%d-%u", parent, LAYOUT, geteuid());
    const int fd = mkdir(path, S_IRWXU) == 0 || errno == EEXIST
                       ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                       : -1;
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
           time(NULL) - status.st_mtime > seconds;
}

/* An open file description's lock conflicts with this process's own, so those count too. */
static void remove_if_unlocked(const char *name)
{
    const int fd = openat(record.directory, name, O_RDWR);
    struct flock lock = {.l_type = F_WRLCK};
    if (fd < 0 || fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_pid == getpid())
        return; /* Closing the file would drop our own locks. */
    if (lock.l_type == F_UNLCK && is_older(name, SWEEP_SECONDS))
        unlinkat(record.directory, name, 0);
    close(fd);
}

/* Nothing runs when a job ends, so whoever makes a file clears out the unused ones now and then. */
static void sweep(void)
{
    if (!is_older(".swept", SWEEP_SECONDS))
        return;
    close(openat(record.directory, ".swept", O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR));
    DIR *listing = fdopendir(openat(record.directory, ".", O_RDONLY));
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (*name != '.' &&
            is_older(name, starts_with(name, "cache-") ? CACHE_SECONDS : SWEEP_SECONDS))
            remove_if_unlocked(name);
    }
    closedir(listing);
}

static int open_file(const char *kind, const char *key, int flags)
{
    const uint64_t hash = hash_of_string(format("%s %s", record.job ? record.job : "", key));
    return openat(record.directory, format("%s-%016jx", kind, (uintmax_t)hash), O_RDWR | flags,
                  S_IRUSR | S_IWUSR);
}

int record_open(const char *kind, const char *key)
{
    if (!open_directory())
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
    futimens(fd, NULL);
    const int high = fcntl(fd, F_DUPFD, HIGH_DESCRIPTOR);
    if (high >= 0)
        close(fd);
    return high >= 0 ? high : fd;
}

bool record_is_first(const char *topic, bool otherwise)
{
    if (!open_directory())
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
        lseek(fd, 0, SEEK_SET) == 0 ? file_read_open(fd, MAX_FILE_BYTES) : (struct text){0};
    char *content = file.length >= STAMP_LENGTH ? file.chars + STAMP_LENGTH : NULL;
    return content && starts_with(file.chars, stamp_of(content)) ? content : NULL;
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

/* A thread may be cancelled in here, which would leave AddressSanitizer's marks on its stack. */
__attribute__((no_sanitize_address)) bool lock_wait(int fd, short type, struct span span)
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
