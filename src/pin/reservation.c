#include "pin/reservation.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "host/child.h"

/*
 * The file is cut into tables with a byte for each member of a set, and a gap so that no lock spans
 * two. The job has TABLES of them, and so has each enclosure.
 */
constexpr off_t TABLE_BYTES = 2 * (MAX_CPU_NUMBER + 1);
constexpr off_t TABLES = MAX_LOCAL_RANKS + 2;
constexpr size_t GPU_TABLE = TABLES - 1;
constexpr unsigned GPU_IDS = 1024;

/* Behind the tables, each tally has room for every process to lock as many bytes as it holds. */
constexpr int PROCESS_BITS = 17;
constexpr int TALLY_BITS = PROCESS_BITS + 22;
constexpr off_t TALLIES_START = (off_t)1 << 61;

struct reservations reservations_open(struct enclosure outer)
{
    return (struct reservations){.fd = record_hold("cores", ""), .outer = outer};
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

static hwloc_bitmap_t read_table(struct reservations *reservations, bool inner, size_t table)
{
    const off_t start = table_start(reservations, inner, table);
    struct spans *seen = &reservations->seen;
    size_t i = seen->count;
    add_locked(reservations->fd, (struct span){start, start + MAX_CPU_NUMBER + 1}, seen);
    hwloc_bitmap_t members = set_new();
    for (; i < seen->count; i++)
        hwloc_bitmap_set_range(members, (unsigned)(seen->at[i].start - start),
                               (int)(seen->at[i].end - start - 1));
    return members;
}

struct reserved reservations_read(struct reservations *reservations)
{
    hwloc_const_bitmap_t lent = reservations->outer.cpus;
    hwloc_bitmap_t cpus = set_new();
    if (!lent || reservations->outer.kind == ENCLOSURE_PROGRAM)
        cpus = read_table(reservations, false, reservations->layer);
    if (lent) {
        hwloc_bitmap_andnot(cpus, cpus, lent);
        hwloc_bitmap_or(cpus, cpus, read_table(reservations, true, reservations->layer));
    }
    return (struct reserved){cpus, read_table(reservations, lent != nullptr, GPU_TABLE)};
}

size_t *reservations_read_tallies(struct reservations *reservations, size_t count)
{
    lock_wait(reservations->fd, F_WRLCK, (struct span){TALLIES_START - 1, TALLIES_START});
    struct spans *seen = &reservations->seen;
    size_t i = seen->count;
    add_locked(reservations->fd,
               (struct span){TALLIES_START, TALLIES_START + ((off_t)count << TALLY_BITS)}, seen);
    size_t *tallies = arena_alloc(count, sizeof *tallies);
    for (; i < seen->count; i++)
        tallies[(seen->at[i].start - TALLIES_START) >> TALLY_BITS] +=
            (size_t)(seen->at[i].end - seen->at[i].start);
    return tallies;
}

void reservations_add(const struct reservations *reservations, size_t tally, size_t amount)
{
    const off_t start =
        TALLIES_START + ((off_t)tally << TALLY_BITS) + ((off_t)getpid() << PROCESS_BITS);
    if (amount > 0)
        lock_try(reservations->fd, F_WRLCK, (struct span){start, start + (off_t)amount});
}

void reservations_close_tallies(const struct reservations *reservations)
{
    lock_try(reservations->fd, F_UNLCK, (struct span){TALLIES_START - 1, TALLIES_START});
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
    struct spans spans = {};
    if (reservations->fd < 0)
        return spans;
    add_spans(&spans, table_start(reservations, false, reservations->layer),
              set_without(reserved.cpus, lent));
    add_spans(&spans, table_start(reservations, true, reservations->layer),
              set_common(reserved.cpus, lent));
    add_spans(&spans, table_start(reservations, reservations->outer.cpus != nullptr, GPU_TABLE),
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

/* Each waiter locks the byte of the microsecond when it came, and sleeps on the one ahead. */
int reservations_queue(const char *key)
{
    const int fd = record_open("queue", key);
    off_t ticket = (off_t)(clock_nanoseconds() / 1000);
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

static bool is_still_locked(int fd, struct span span)
{
    struct span found = span;
    return span.start >= span.end ||
           (lock_find(fd, &found) && is_still_locked(fd, (struct span){span.start, found.start}) &&
            is_still_locked(fd, (struct span){found.end, span.end}));
}

bool reservations_await(struct reservations *reservations, uint64_t deadline)
{
    const struct spans seen = reservations->seen;
    reservations->seen = (struct spans){};
    while (!deadline || clock_milliseconds() < deadline) {
        const int bell = record_bell(reservations->fd);
        for (size_t i = 0; i < seen.count; i++)
            if (!is_still_locked(reservations->fd, seen.at[i]))
                return true;
        /* A parent that is killed rings no bell, so the first in line also looks now and then. */
        record_sleep(reservations->fd, bell, 100 + seen.count);
    }
    return false;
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
