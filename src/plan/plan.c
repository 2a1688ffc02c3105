#include "plan/plan.h"

#include <assert.h>
#include <sys/param.h>

#include "base/arena.h"
#include "plan/pool.h"

static size_t need_of(const struct request *request, size_t rank)
{
    return request->widths ? request->widths[rank] : MAX(request->threads, 1);
}

size_t request_cores(const struct request *request)
{
    size_t cores = 0;
    for (size_t rank = 0; rank < request->ranks; rank++)
        cores += need_of(request, rank);
    return cores;
}

static struct pool gather(const struct machine *machine, hwloc_const_bitmap_t share, bool slow_too)
{
    struct pool pool = {machine, share, arena_alloc(machine->core_count, sizeof *pool.cores), 0};
    for (size_t i = 0; i < machine->core_count; i++) {
        const struct core *core = &machine->cores[i];
        if ((slow_too || !core->slow) && hwloc_bitmap_intersects(core->cpus, share))
            pool.cores[pool.count++] = *core;
    }
    return pool;
}

/* Rule 2. Ranks have helper threads, so a known thread count is only the least width. */
static size_t common_width(const struct pool *pool, const struct request *request)
{
    assert(request->ranks > 0);
    size_t width = pool->count / request->ranks;
    if (request->threads == 0)
        return width;

    size_t *numa_sizes = arena_alloc(pool->machine->numa_count, sizeof *numa_sizes);
    for (size_t i = 0; i < pool->count; i++)
        numa_sizes[pool->cores[i].inside[BORDER_NUMA]]++;
    for (; width > request->threads; width--) {
        size_t fitting = 0;
        for (size_t node = 0; node < pool->machine->numa_count; node++)
            fitting += numa_sizes[node] / width;
        if (fitting >= request->ranks)
            break;
    }
    return width;
}

static void count_core(const struct pool *pool, const struct core *core, struct domain *domain)
{
    if (domain->cores++ == 0)
        domain->first_core = core;
    const struct numa *node = &pool->machine->numa[core->inside[BORDER_NUMA]];
    hwloc_bitmap_or(domain->mems, domain->mems, node->mems);
}

static void plan_whole_cores(const struct pool *pool, const struct request *request,
                             const size_t *needs, struct plan *plan)
{
    size_t *widths = arena_alloc(request->ranks, sizeof *widths);
    const size_t width = request->widths ? 0 : common_width(pool, request);
    for (size_t rank = 0; rank < request->ranks; rank++)
        widths[rank] = MAX(width, needs[rank]);

    const size_t *owners = divide_cores(pool, request, widths);
    for (size_t i = 0; i < pool->count; i++) {
        if (owners[i] == NOBODY)
            continue;
        struct domain *domain = &plan->domains[owners[i]];
        hwloc_bitmap_or(domain->cpus, domain->cpus, pool->cores[i].cpus);
        hwloc_bitmap_and(domain->cpus, domain->cpus, pool->share);
        count_core(pool, &pool->cores[i], domain);
        if (domain->cores == needs[owners[i]])
            hwloc_bitmap_copy(domain->reserved, domain->cpus);
    }
}

static void plan_crowded(const struct pool *pool, const size_t *needs, struct plan *plan)
{
    divide_hardware_threads(pool, needs, plan);
    /* Domains follow the pool's order, so each starts on or after the previous one's last core. */
    size_t last = 0;
    for (size_t rank = 0; rank < plan->ranks; rank++) {
        struct domain *domain = &plan->domains[rank];
        while (!hwloc_bitmap_intersects(pool->cores[last].cpus, domain->cpus))
            last++;
        count_core(pool, &pool->cores[last], domain);
        while (last + 1 < pool->count &&
               hwloc_bitmap_intersects(pool->cores[last + 1].cpus, domain->cpus))
            count_core(pool, &pool->cores[++last], domain);
        hwloc_bitmap_copy(domain->reserved, domain->cpus);
    }
}

struct plan plan_make(const struct machine *machine, hwloc_const_bitmap_t share,
                      const struct request *request)
{
    struct plan plan = {.domains = arena_alloc(request->ranks, sizeof *plan.domains),
                        .ranks = request->ranks};
    size_t *needs = arena_alloc(request->ranks, sizeof *needs);
    for (size_t rank = 0; rank < request->ranks; rank++) {
        plan.domains[rank] =
            (struct domain){.cpus = set_new(), .reserved = set_new(), .mems = set_new()};
        needs[rank] = need_of(request, rank);
    }

    /* Rule 6: the slowest rank sets the pace. */
    const size_t needed = request_cores(request);
    struct pool pool = gather(machine, share, false);
    if (pool.count < needed)
        pool = gather(machine, share, true);

    if (pool.count >= needed)
        plan_whole_cores(&pool, request, needs, &plan);
    else
        plan_crowded(&pool, needs, &plan);
    return plan;
}
