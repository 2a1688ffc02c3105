#include "plan/plan.h"

#include <assert.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/text.h"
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

/* How many ranks of a width fit inside NUMA nodes, or with `gpus` beside GPUs that want them. */
static size_t fitting(const struct machine *machine, const size_t *sizes, size_t width,
                      const size_t *gpus, size_t ranks)
{
    size_t all_gpus = 0;
    for (size_t numa = 0; gpus && numa < machine->numa_count; numa++)
        all_gpus += gpus[numa];
    size_t count = 0;
    for (size_t numa = 0; numa < machine->numa_count; numa++)
        count += MIN(sizes[numa] / width, all_gpus ? gpus[numa] * howmany(ranks, all_gpus) : ranks);
    return MIN(count, ranks);
}

/* Rule 2. Ranks have helper threads, so a known thread count is only the least width. */
static size_t common_width(const struct pool *pool, const struct request *request)
{
    assert(request->ranks > 0);
    const struct machine *machine = pool->machine;
    const size_t ranks = request->ranks;
    size_t width = pool->count / ranks;
    if (request->threads == 0)
        return width;

    size_t *sizes = arena_alloc(machine->numa_count, sizeof *sizes);
    for (size_t i = 0; i < pool->count; i++)
        sizes[pool->cores[i].inside[BORDER_NUMA]]++;
    /* Spare cores are not worth a place beside a GPU. */
    const size_t beside_gpus = fitting(machine, sizes, request->threads, request->gpus, ranks);
    while (width > request->threads &&
           (fitting(machine, sizes, width, nullptr, ranks) < ranks ||
            fitting(machine, sizes, width, request->gpus, ranks) < beside_gpus))
        width--;
    /* People set a count of 1 to tame the BLAS, in ranks that start many workers. */
    const bool idles_half = 2 * width * ranks <= pool->count;
    return request->threads_loose && idles_half ? pool->count / ranks : width;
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

static struct plan plan_by_rules(const struct machine *machine, hwloc_const_bitmap_t share,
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

static size_t unit_of(const struct core *core, struct mapping mapping)
{
    return core->inside[mapping.unit == UNIT_PACKAGE ? BORDER_PACKAGE
                        : mapping.unit == UNIT_NUMA  ? BORDER_NUMA
                                                     : BORDER_L3];
}

size_t plan_count_units(const struct machine *machine, hwloc_const_bitmap_t share,
                        struct mapping mapping)
{
    hwloc_bitmap_t units = set_new();
    for (size_t i = 0; i < machine->core_count; i++)
        if (hwloc_bitmap_intersects(machine->cores[i].cpus, share))
            hwloc_bitmap_set(units, (unsigned)unit_of(&machine->cores[i], mapping));
    return set_size(units);
}

/* The mapping says which ranks go to each unit, and the rules place them inside it. */
static struct plan plan_by_units(const struct pool *pool, const struct request *request)
{
    hwloc_bitmap_t *units = arena_alloc(pool->count, sizeof(hwloc_bitmap_t));
    size_t count = 0;
    for (size_t i = 0; i < pool->count; i++) {
        if (i == 0 || unit_of(&pool->cores[i], request->mapping) !=
                          unit_of(&pool->cores[i - 1], request->mapping))
            units[count++] = set_new();
        hwloc_bitmap_or(units[count - 1], units[count - 1], pool->cores[i].cpus);
    }

    struct plan plan = {arena_alloc(request->ranks, sizeof *plan.domains), request->ranks,
                        CROWDING_NONE};
    const size_t step = MAX(request->mapping.ranks, 1);
    for (size_t unit = 0; unit < count && unit * step < request->ranks; unit++) {
        struct numbers ranks = {};
        struct numbers needs = {};
        for (size_t first = unit * step; first < request->ranks; first += count * step) {
            for (size_t rank = first; rank < MIN(first + step, request->ranks); rank++) {
                numbers_add(&ranks, rank);
                numbers_add(&needs, need_of(request, rank));
            }
        }
        const struct request part = {.ranks = ranks.count,
                                     .threads = request->threads,
                                     .threads_loose = request->threads_loose,
                                     .widths = request->widths ? needs.at : nullptr};
        const struct plan own =
            plan_by_rules(pool->machine, set_common(units[unit], pool->share), &part);
        for (size_t i = 0; i < ranks.count; i++)
            plan.domains[ranks.at[i]] = own.domains[i];
        plan.crowding = MAX(plan.crowding, own.crowding);
    }
    return plan;
}

struct plan plan_make(const struct machine *machine, hwloc_const_bitmap_t share,
                      const struct request *request)
{
    if (request->mapping.unit == UNIT_HOST)
        return plan_by_rules(machine, share, request);
    const struct pool pool = gather(machine, share, true);
    if (request->mapping.unit != UNIT_CORE)
        return plan_by_units(&pool, request);

    /* Mapping by core packs the ranks from the first core on. */
    hwloc_bitmap_t first = set_new();
    for (size_t i = 0, needed = request_cores(request); i < MIN(pool.count, needed); i++)
        hwloc_bitmap_or(first, first, pool.cores[i].cpus);
    return plan_by_rules(machine, set_common(first, share), request);
}
