#include "pin/reservation.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "host/record.h"

/* The file is cut into tables with a byte for each member of a set. */
enum {
    TABLE_BYTES = 2 * (MAX_CPU_NUMBER + 1), /* with a gap, so that no lock spans two tables */
    TABLES = MAX_LOCAL_RANKS + 2,           /* for the job, and again for each enclosure */
    GPU_TABLE = TABLES - 1,
    GPU_IDS = 1024,
};

struct spans {
    struct span *at;
    size_t count;
};

struct reservations reservations_open(struct enclosure outer)
{
    return (struct reservations){record_open("cores", ""), outer, 0};
}

static off_t table_start(const struct reservations *reservations, bool inner, size_t table)
{
    const off_t scope = inner ? reservations->outer.holder : 0;
    return (scope * TABLES + (off_t)table) * TABLE_BYTES;
}

static void add_span(struct spans *spans, struct span span)
{
    spans->at = arena_grow(spans->at, spans->count, sizeof *spans->at);
    spans->at[spans->count++] = span;
}

static void add_locked(int fd, struct span span, struct spans *locked)
{
    for (struct span found = span; lock_find(fd, &found); found = span) {
        add_span(locked, found);
        add_locked(fd, (struct span){span.start, found.start}, locked);
        span.start = found.end;
    }
}

static hwloc_bitmap_t read_table(const struct reservations *reservations, bool inner, size_t table,
                                 struct spans *locked)
{
    const off_t start = table_start(reservations, inner, table);
    size_t i = locked->count;
    add_locked(reservations->fd, (struct span){start, start + MAX_CPU_NUMBER + 1}, locked);
    hwloc_bitmap_t members = set_new();
    for (; i < locked->count; i++)
        hwloc_bitmap_set_range(members, (unsigned)(locked->at[i].start - start),
                               (int)(locked->at[i].end - start - 1));
    return members;
}

static struct reserved read_all(const struct reservations *reservations, struct spans *locked)
{
    hwloc_const_bitmap_t lent = reservations->outer.cpus;
    hwloc_bitmap_t cpus = set_new();
    if (!lent || reservations->outer.kind == ENCLOSURE_PROGRAM)
        cpus = read_table(reservations, false, reservations->layer, locked);
    if (lent) {
        hwloc_bitmap_andnot(cpus, cpus, lent);
        hwloc_bitmap_or(cpus, cpus, read_table(reservations, true, reservations->layer, locked));
    }
    return (struct reserved){cpus, read_table(reservations, lent != NULL, GPU_TABLE, locked)};
}

struct reserved reservations_read(const struct reservations *reservations)
{
    return read_all(reservations, &(struct spans){0});
}

static void add_spans(struct spans *spans, off_t origin, hwloc_const_bitmap_t members)
{
    for (int end = -1, start; (start = hwloc_bitmap_next(members, end)) >= 0;) {
        end = hwloc_bitmap_next_unset(members, start);
        add_span(spans, (struct span){origin + start, origin + end});
    }
}

static struct spans spans_of(const struct reservations *reservations, struct reserved reserved)
{
    hwloc_const_bitmap_t lent = reservations->outer.cpus ? reservations->outer.cpus : set_new();
    struct spans spans = {0};
    if (reservations->fd < 0)
        return spans;
    add_spans(&spans, table_start(reservations, false, reservations->layer),
              set_without(reserved.cpus, lent));
    add_spans(&spans, table_start(reservations, true, reservations->layer),
              set_common(reserved.cpus, lent));
    add_spans(&spans, table_start(reservations, reservations->outer.cpus != NULL, GPU_TABLE),
              reserved.gpus);
    return spans;
}

static void lock_each(int fd, short type, struct spans spans)
{
    for (size_t i = 0; i < spans.count; i++)
        lock_try(fd, type, spans.at[i]);
}

bool reservations_take(const struct reservations *reservations, struct reserved wanted)
{
    const struct spans spans = spans_of(reservations, wanted);
    size_t got = 0;
    while (got < spans.count && lock_try(reservations->fd, F_WRLCK, spans.at[got]))
        got++;
    /* Once they are ours they become read locks, which the launch's other ranks can join. */
    const bool all = got == spans.count;
    lock_each(reservations->fd, all ? F_RDLCK : F_UNLCK, (struct spans){spans.at, got});
    return all;
}

void reservations_join(const struct reservations *reservations, struct reserved wanted)
{
    lock_each(reservations->fd, F_RDLCK, spans_of(reservations, wanted));
}

void reservations_release(const struct reservations *reservations, struct reserved held)
{
    lock_each(reservations->fd, F_UNLCK, spans_of(reservations, held));
}

/*
 * Each waiter locks the byte of the microsecond when it came, and sleeps on one just before that.
 */
int reservations_queue(const struct reservations *reservations, hwloc_const_bitmap_t cpus)
{
    const int fd =
        record_open("queue", format("%d %s", reservations->outer.holder, set_format(cpus)));
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    off_t ticket = (off_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
    while (lock_find(fd, &(struct span){ticket, ticket + 1}))
        ticket++;
    lock_try(fd, F_WRLCK, (struct span){ticket, ticket + 1});

    while (lock_find(fd, &(struct span){0, ticket})) {
        struct span ahead = {ticket, ticket};
        for (off_t reach = 256; !lock_find(fd, &ahead) && ahead.start > 0; reach *= 4)
            ahead.start = MAX(ticket - reach, 0);
        if (!lock_wait(fd, F_RDLCK, ahead))
            break;
        lock_try(fd, F_UNLCK, ahead);
    }
    return fd;
}

struct watcher {
    pthread_t thread;
    int fd;
    struct span span;
    sem_t *freed;
};

static void *watch(void *argument)
{
    const struct watcher *watcher = argument;
    if (!lock_wait(watcher->fd, F_WRLCK, watcher->span))
        sleep(1);
    sem_post(watcher->freed);
    return NULL;
}

/* A thread can sleep on only one lock, so there is one for each holder. */
void reservations_await(const struct reservations *reservations, struct reserved taken)
{
    struct spans locked = {0};
    const struct reserved now = read_all(reservations, &locked);
    if (!hwloc_bitmap_isequal(now.cpus, taken.cpus) || !hwloc_bitmap_isequal(now.gpus, taken.gpus))
        return;

    sem_t freed;
    sem_init(&freed, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    struct watcher *watchers = arena_alloc(locked.count, sizeof *watchers);
    size_t started = 0;
    for (; started < locked.count; started++) {
        struct watcher *watcher = &watchers[started];
        *watcher =
            (struct watcher){.fd = reservations->fd, .span = locked.at[started], .freed = &freed};
        if (pthread_create(&watcher->thread, &attributes, watch, watcher) != 0)
            break;
    }
    /* A large farm can reach the user's limit on threads. */
    if (started > 0 && started == locked.count)
        sem_wait(&freed);
    else
        usleep(50000);

    for (size_t i = 0; i < started; i++)
        pthread_cancel(watchers[i].thread);
    for (size_t i = 0; i < started; i++)
        pthread_join(watchers[i].thread, NULL);
    lock_each(reservations->fd, F_UNLCK, locked);
    pthread_attr_destroy(&attributes);
    sem_destroy(&freed);
}

size_t reserved_gpu_load(struct reserved taken, unsigned gpu)
{
    size_t load = 0;
    for (unsigned member = gpu % GPU_IDS; member <= MAX_CPU_NUMBER; member += GPU_IDS)
        load += (size_t)hwloc_bitmap_isset(taken.gpus, member);
    return load;
}

unsigned reserved_gpu_member(struct reserved taken, unsigned gpu)
{
    unsigned member = gpu % GPU_IDS;
    while (hwloc_bitmap_isset(taken.gpus, member) && member + GPU_IDS <= MAX_CPU_NUMBER)
        member += GPU_IDS;
    return member;
}
