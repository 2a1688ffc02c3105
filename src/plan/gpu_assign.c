#include "plan/gpu_assign.h"

#include "base/arena.h"

enum distance { SAME_NODE, SAME_PACKAGE, ELSEWHERE, DISTANCES };

size_t *gpus_by_numa(struct gpus gpus, const struct machine *machine, hwloc_const_bitmap_t share)
{
    size_t *counts = arena_alloc(machine->numa_count, sizeof *counts);
    for (size_t i = 0; i < gpus.count; i++) {
        /* Firmware may place a GPU only as far as its package. Those spread over its nodes. */
        hwloc_const_bitmap_t near = gpus.at[i].cpus;
        near = hwloc_bitmap_intersects(near, share) ? set_common(near, share) : near;
        size_t *least = NULL;
        for (size_t node = 0; node < machine->numa_count; node++)
            if (hwloc_bitmap_intersects(machine->numa[node].cpus, near) &&
                (!least || counts[node] < *least))
                least = &counts[node];
        if (least)
            ++*least;
    }
    return counts;
}

static enum distance distance(const struct machine *machine, const struct gpu *gpu,
                              const struct domain *domain)
{
    if (hwloc_bitmap_intersects(gpu->cpus, domain->cpus))
        return SAME_NODE;
    hwloc_obj_t around = hwloc_get_obj_covering_cpuset(machine->topology, gpu->cpus);
    while (around && around->type != HWLOC_OBJ_PACKAGE)
        around = around->parent;
    return around && hwloc_bitmap_intersects(around->cpuset, domain->cpus) ? SAME_PACKAGE
                                                                           : ELSEWHERE;
}

struct assignment {
    const struct machine *machine;
    struct gpus gpus;
    size_t *loads;
    size_t quota;  /* what every GPU gets */
    size_t extras; /* how many may still get one more */
};

static const struct gpu *take_within(struct assignment *assignment, const struct domain *domain,
                                     enum distance reach)
{
    for (size_t limit = assignment->quota; limit <= assignment->quota + (assignment->extras > 0);
         limit++) {
        for (size_t i = 0; i < assignment->gpus.count; i++) {
            const struct gpu *gpu = &assignment->gpus.at[i];
            if (assignment->loads[i] < limit &&
                distance(assignment->machine, gpu, domain) <= reach) {
                assignment->extras -= assignment->loads[i]++ == assignment->quota;
                return gpu;
            }
        }
    }
    return NULL;
}

struct gpu *gpus_assign(struct gpus gpus, const struct machine *machine, const struct plan *plan)
{
    struct assignment assignment = {machine, gpus, arena_alloc(gpus.count, sizeof(size_t)),
                                    plan->ranks / gpus.count, plan->ranks % gpus.count};
    struct gpu *assigned = arena_alloc(plan->ranks, sizeof *assigned);
    /* At each distance, ranks inside one node choose first: a straddler has more to choose from. */
    for (size_t round = 0; round < 2 * (size_t)DISTANCES; round++) {
        for (size_t rank = 0; rank < plan->ranks; rank++) {
            const struct domain *domain = &plan->domains[rank];
            const struct numa *home = &machine->numa[domain->first_core->inside[BORDER_NUMA]];
            if (assigned[rank].address ||
                (round % 2 == 0 && !hwloc_bitmap_isincluded(domain->cpus, home->cpus)))
                continue;
            const struct gpu *gpu = take_within(&assignment, domain, (enum distance)(round / 2));
            if (gpu)
                assigned[rank] = *gpu;
        }
    }
    return assigned;
}
