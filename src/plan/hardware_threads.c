/* Rule 7. The pool's CPUs are lined up core by core, and each rank gets a run of that line. */
#include <sys/param.h>

#include "base/arena.h"
#include "base/text.h"
#include "plan/pool.h"

struct line {
    unsigned *cpus;
    size_t *core_end; /* for each position, where its core's CPUs end */
    size_t length;
    struct numbers numa_ends; /* where each NUMA node's CPUs end */
};

static struct line line_up(const struct pool *pool)
{
    const size_t most = set_size(pool->machine->cpus);
    struct line line = {
        arena_alloc(most, sizeof *line.cpus), arena_alloc(most, sizeof *line.core_end), 0, {}};
    for (size_t i = 0; i < pool->count; i++) {
        size_t start = line.length;
        for (int cpu = -1; (cpu = hwloc_bitmap_next(pool->cores[i].cpus, cpu)) >= 0;)
            if (hwloc_bitmap_isset(pool->share, (unsigned)cpu))
                line.cpus[line.length++] = (unsigned)cpu;
        while (start < line.length)
            line.core_end[start++] = line.length;
        if (i + 1 == pool->count ||
            pool->cores[i + 1].inside[BORDER_NUMA] != pool->cores[i].inside[BORDER_NUMA])
            numbers_add(&line.numa_ends, line.length);
    }
    return line;
}

static void give_run(const struct line *line, size_t start, size_t end, struct domain *domain)
{
    while (start < end)
        hwloc_bitmap_set(domain->cpus, line->cpus[start++]);
}

/* One-thread ranks: every core gets one before any gets another, and none lies on two cores. */
static void split_cores(const struct line *line, struct plan *plan)
{
    size_t *guests = arena_alloc(line->length, sizeof *guests);
    for (size_t round = 0, left = plan->ranks; left > 0; round++) {
        size_t open = 0;
        for (size_t core = 0; core < line->length; core = line->core_end[core])
            open += line->core_end[core] - core > round;
        /* The last round is spaced out, or the first socket would take all of it. */
        const size_t dealt = MIN(left, open);
        size_t credit = 0;
        for (size_t core = 0; core < line->length; core = line->core_end[core]) {
            if (line->core_end[core] - core <= round)
                continue;
            credit += dealt;
            if (credit >= open) {
                credit -= open;
                guests[core]++;
            }
        }
        left -= dealt;
    }

    struct domain *domain = plan->domains;
    for (size_t core = 0; core < line->length; core = line->core_end[core]) {
        const size_t size = line->core_end[core] - core;
        for (size_t guest = 0; guest < guests[core]; guest++)
            give_run(line, core + guest * size / guests[core],
                     core + (guest + 1) * size / guests[core], domain++);
    }
}

/* Runs in proportion to need. One reaches to the end of its core if later ranks can spare that. */
static void split_run(const struct line *line, size_t start, size_t limit, const size_t *needs,
                      struct plan part)
{
    size_t total_need = 0;
    for (size_t rank = 0; rank < part.ranks; rank++)
        total_need += needs[rank];
    const size_t length = limit - start;
    size_t owed = 0;
    for (size_t rank = 0; rank < part.ranks; rank++)
        owed += MAX(length * needs[rank] / total_need, 1);

    for (size_t rank = 0, need_left = total_need; need_left > 0; rank++) {
        owed -= MAX(length * needs[rank] / total_need, 1);
        size_t end = start + MAX((limit - start) * needs[rank] / need_left, 1);
        end = MIN(end, limit - (part.ranks - rank - 1));
        if (limit - line->core_end[end - 1] >= owed)
            end = line->core_end[end - 1];
        give_run(line, start, end, &part.domains[rank]);
        need_left -= needs[rank];
        start = end;
    }
}

/* How many equal ranks go on each NUMA node; null if a node would be idle or a rank starved. */
static size_t *ranks_by_numa(const struct line *line, size_t ranks, size_t need)
{
    const struct numbers ends = line->numa_ends;
    size_t *counts = arena_alloc(ends.count, sizeof *counts);
    const size_t least = MIN(need, line->length / ranks);
    for (size_t rank = 0; rank < MAX(ranks, ends.count); rank++) {
        /* After one on each, a rank goes where it gets the most CPUs. */
        size_t best = 0;
        double most = 0;
        for (size_t i = rank < ends.count ? rank : 0; i < MIN(rank + 1, ends.count); i++) {
            const double cpus =
                (double)(ends.at[i] - (i ? ends.at[i - 1] : 0)) / (double)(counts[i] + 1);
            best = cpus > most ? i : best;
            most = MAX(cpus, most);
        }
        if (rank >= ranks || most < (double)least)
            return nullptr;
        counts[best]++;
    }
    return counts;
}

static void split_line(const struct line *line, const size_t *needs, struct plan *plan)
{
    bool equal_needs = true;
    for (size_t rank = 1; rank < plan->ranks; rank++)
        equal_needs &= needs[rank] == needs[0];
    const size_t *counts = equal_needs ? ranks_by_numa(line, plan->ranks, needs[0]) : nullptr;
    if (!counts)
        split_run(line, 0, line->length, needs, *plan);
    for (size_t i = 0, rank = 0; counts && i < line->numa_ends.count; rank += counts[i++])
        split_run(line, i ? line->numa_ends.at[i - 1] : 0, line->numa_ends.at[i], needs,
                  (struct plan){plan->domains + rank, counts[i], plan->crowding});
}

void divide_hardware_threads(const struct pool *pool, const size_t *needs, struct plan *plan)
{
    const struct line line = line_up(pool);
    size_t total_need = 0;
    for (size_t rank = 0; rank < plan->ranks; rank++)
        total_need += needs[rank];

    plan->crowding = plan->ranks > line.length ? CROWDING_SHARED_CPUS : CROWDING_SHARED_CORES;
    if (plan->crowding == CROWDING_SHARED_CPUS) {
        for (size_t rank = 0; rank < plan->ranks; rank++) {
            const size_t position = rank * line.length / plan->ranks;
            give_run(&line, position, position + 1, &plan->domains[rank]);
        }
    } else if (total_need == plan->ranks) {
        split_cores(&line, plan);
    } else {
        split_line(&line, needs, plan);
    }
}
