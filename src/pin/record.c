#include "pin/record.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"

enum {
    MAGIC = 0x70627301, /* changes with the layout, so that two releases ignore each other */
    MAX_RECORD_BYTES = 64 << 20,
    LOCK_PATIENCE_US = 30 * 1000 * 1000,
    LOCK_PAUSE_US = 500,
};

/* A slot on disk. Its four strings follow, each ending in NUL. */
struct header {
    uint64_t launch, start;
    uint32_t magic, pid, state, rank, cores, threads;
};

static struct header header_of(const struct reservation *slot)
{
    return (struct header){slot->launch,
                           slot->holder.start,
                           MAGIC,
                           (uint32_t)slot->holder.pid,
                           slot->state,
                           (uint32_t)slot->rank,
                           (uint32_t)slot->cores,
                           (uint32_t)slot->threads};
}

void record_add(struct record *record, struct reservation slot)
{
    const char **const strings[] = {&slot.cpus, &slot.reserved, &slot.mems, &slot.gpu};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = *strings[i] ? *strings[i] : "";
    record->slots = arena_grow(record->slots, record->count, sizeof *record->slots);
    record->slots[record->count++] = slot;
}

void record_decode(struct record *record, struct text bytes)
{
    struct header header;
    for (size_t at = 0; at + sizeof header < bytes.length;) {
        memcpy(&header, bytes.chars + at, sizeof header);
        if (header.magic != MAGIC || header.state > RESERVATION_TOLD)
            return;
        struct reservation slot = {
            .launch = header.launch,
            .holder = {.pid = (pid_t)header.pid, .start = header.start},
            .state = (enum reservation_state)header.state,
            .rank = header.rank,
            .cores = header.cores,
            .threads = header.threads,
            .offset = at,
        };
        at += sizeof header;
        const char **const strings[] = {&slot.cpus, &slot.reserved, &slot.mems, &slot.gpu};
        for (size_t i = 0; i < COUNT_OF(strings); i++) {
            const char *end = memchr(bytes.chars + at, '\0', bytes.length - at);
            if (!end)
                return;
            *strings[i] = bytes.chars + at;
            at = (size_t)(end + 1 - bytes.chars);
        }
        record_add(record, slot);
    }
}

static void give_up(struct record *record, const char *problem)
{
    record->problem = problem;
    record_close(record);
}

/* Not a plain wait: a holder that someone has suspended would hang every later launch. */
static bool lock(int fd, enum record_use use)
{
    for (int waited = 0; flock(fd, (use == RECORD_WRITE ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0;
         waited += LOCK_PAUSE_US) {
        if (errno != EWOULDBLOCK || waited >= LOCK_PATIENCE_US)
            return false;
        usleep(LOCK_PAUSE_US);
    }
    return true;
}

/* Anyone can make a file by this name, or a hard link to one of ours. */
static bool is_private(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           status.st_nlink == 1 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

struct record record_open(const char *directory, enum record_use use)
{
    const char *path =
        format("%s/pbspin-%u", directory && *directory ? directory : "/dev/shm", geteuid());
    const int access = use == RECORD_WRITE ? O_RDWR | O_CREAT : O_RDONLY;
    struct record record = {
        .fd = open(path, access | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR)};
    if (record.fd >= 0 && !is_private(record.fd))
        give_up(&record, format("%s is not this user's private file", path));
    else if (record.fd < 0 || !lock(record.fd, use))
        give_up(&record, format("%s: %s", path, strerror(errno)));
    else
        record_decode(&record, file_read_open(record.fd, MAX_RECORD_BYTES));
    return record;
}

void record_close(struct record *record)
{
    if (record->fd >= 0)
        close(record->fd);
    record->fd = -1;
}

void record_save(struct record *record)
{
    struct text bytes = {0};
    size_t others_end = 0;
    for (size_t i = 0; i < record->count; i++) {
        struct reservation *slot = &record->slots[i];
        slot->offset = bytes.length;
        const struct header header = header_of(slot);
        text_append(&bytes, &header, sizeof header);
        const char *const strings[] = {slot->cpus, slot->reserved, slot->mems, slot->gpu};
        for (size_t k = 0; k < COUNT_OF(strings); k++)
            text_append(&bytes, strings[k], strlen(strings[k]) + 1);
        if (!process_same(slot->holder, record->slots[record->count - 1].holder))
            others_end = bytes.length;
    }
    if (record->fd < 0)
        return;
    /* Half a plan would be worse than none: without one, each rank works out the same. */
    const bool written = pwrite(record->fd, bytes.chars, bytes.length, 0) == (ssize_t)bytes.length;
    if (ftruncate(record->fd, (off_t)(written ? bytes.length : others_end)) != 0 || !written)
        give_up(record, "the record's file system is full");
}

static bool is_ancestor(pid_t pid)
{
    pid_t ancestor = getppid();
    while (ancestor > 1 && ancestor != pid)
        ancestor = process_read(ancestor).parent;
    return ancestor == pid;
}

struct busy record_sweep(struct record *record)
{
    struct busy busy = {.cpus = set_new()};
    size_t kept = 0;
    struct process judged = {0};
    bool lives = false;
    bool is_ours = false;
    for (size_t i = 0; i < record->count; i++) {
        const struct reservation slot = record->slots[i];
        if (!process_same(slot.holder, judged)) {
            judged = slot.holder;
            /* A pbspin that ran another has handed over, and one further up is waiting for us. */
            lives = judged.pid != getpid() && process_lives(judged);
            is_ours = lives && is_ancestor(judged.pid);
        }
        if (!lives || slot.state == RESERVATION_OFFERED)
            continue;
        record->slots[kept++] = slot;
        hwloc_const_bitmap_t reserved = set_parse(slot.reserved, NULL);
        if (reserved && !is_ours) {
            hwloc_bitmap_or(busy.cpus, busy.cpus, reserved);
            words_add(&busy.gpus, slot.gpu);
        }
    }
    record->count = kept;
    return busy;
}

const struct reservation *record_held_by(const struct record *record, struct process holder)
{
    for (size_t i = 0; i < record->count; i++)
        if (record->slots[i].state == RESERVATION_TAKEN &&
            process_same(record->slots[i].holder, holder))
            return &record->slots[i];
    return NULL;
}

const struct reservation *record_take(struct record *record, uint64_t launch, size_t rank,
                                      struct process holder, bool recycle)
{
    for (size_t i = 0; i < record->count; i++) {
        struct reservation *slot = &record->slots[i];
        if (slot->launch != launch || (rank != UNKNOWN_RANK && slot->rank != rank) ||
            (slot->state == RESERVATION_TAKEN && (!recycle || process_lives(slot->holder))))
            continue;
        slot->state = RESERVATION_TAKEN;
        slot->holder = holder;
        const struct header header = header_of(slot);
        if (record->fd >= 0 && pwrite(record->fd, &header, sizeof header, (off_t)slot->offset) < 0)
            give_up(record, strerror(errno));
        return slot;
    }
    return NULL;
}

bool record_first_to_tell(struct record *record, uint64_t topic, struct process holder)
{
    for (size_t i = 0; i < record->count; i++)
        if (record->slots[i].state == RESERVATION_TOLD && record->slots[i].launch == topic)
            return false;
    record_add(record,
               (struct reservation){.launch = topic, .holder = holder, .state = RESERVATION_TOLD});
    record_save(record);
    return true;
}
