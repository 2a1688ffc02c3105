#include "pin/reservation.h"

#include <sys/param.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "host/record.h"

/* The file is cut into tables with a byte for each member of a set. */
enum {
    TABLE_BYTES = 2 * (MAX_CPU_NUMBER + 1), /* with a gap, so that no lock spans two tables */
    TABLES = MAX_LOCAL_RANKS + 2,           /* for the job, and again for each place */
    GPU_TABLE = TABLES - 1,
    GPU_IDS = 1024,
};

struct spans {
    struct span *at;
    size_t count;
};

struct reservations reservations_open(struct place outer)
{
    return (struct reservations){record_open("cores", ""), outer, 0};
}

static off_t table_start(const struct reservations *reservations, bool inner, size_t table)
{
    const off_t scope = inner ? reservations->outer.holder : 0;
    return (scope * TABLES + (off_t)table) * TABLE_BYTES;
}

static void add_locked(int fd, struct span span, off_t origin, hwloc_bitmap_t members)
{
    for (struct span found = span; lock_find(fd, &found); found = span) {
        hwloc_bitmap_set_range(members, (unsigned)(found.start - origin),
                               (int)(found.end - origin - 1));
        add_locked(fd, (struct span){span.start, found.start}, origin, members);
        span.start = found.end;
    }
}

static hwloc_bitmap_t read_table(const struct reservations *reservations, bool inner, size_t table)
{
    const off_t start = table_start(reservations, inner, table);
    hwloc_bitmap_t members = set_new();
    add_locked(reservations->fd, (struct span){start, start + MAX_CPU_NUMBER + 1}, start, members);
    return members;
}

struct reserved reservations_read(const struct reservations *reservations)
{
    hwloc_const_bitmap_t lent = reservations->outer.cpus;
    hwloc_bitmap_t cpus = read_table(reservations, false, reservations->layer);
    if (lent) {
        hwloc_bitmap_andnot(cpus, cpus, lent);
        hwloc_bitmap_or(cpus, cpus, read_table(reservations, true, reservations->layer));
    }
    return (struct reserved){cpus, read_table(reservations, lent != NULL, GPU_TABLE)};
}

static void add_spans(struct spans *spans, off_t origin, hwloc_const_bitmap_t members)
{
    for (int end = -1, start; (start = hwloc_bitmap_next(members, end)) >= 0;) {
        end = hwloc_bitmap_next_unset(members, start);
        spans->at = arena_grow(spans->at, spans->count, sizeof *spans->at);
        spans->at[spans->count++] = (struct span){origin + start, origin + end};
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
