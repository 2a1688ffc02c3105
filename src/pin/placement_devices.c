#include <sys/param.h>

#include "base/arena.h"
#include "mpi/network.h"
#include "pin/placement.h"
#include "plan/devices.h"

struct devices placement_gpus(const struct resources *resources, struct reserved taken,
                              size_t ranks)
{
    const struct devices all = resources->grant.gpus;
    struct devices chosen = {};
    for (size_t most = 0; chosen.count < ranks && chosen.count < all.count; most++) {
        chosen = (struct devices){};
        for (size_t i = 0; i < all.count; i++)
            if (reserved_gpu_load(taken, all.at[i].id) <= most)
                devices_add(&chosen, all.at[i]);
    }
    return chosen;
}

/* A rank with several GPUs reserves only its first, as with the cores of a wide domain. */
static void assign_gpus(struct placement *placement, struct assignment *own,
                        const struct grant *grant, struct devices gpus, struct numbers chosen,
                        struct numbers visible)
{
    struct words names = {};
    for (size_t i = 0; i < visible.count; i++)
        words_add(&names, gpus.at[visible.at[i]].name);
    own->settings = format("%s=%s %s", grant->variable, words_join(names, ","), grant->also);
    for (size_t i = 0; i < chosen.count; i++)
        words_add(&own->gpus, gpus.at[chosen.at[i]].address);

    const unsigned first = gpus.at[chosen.at[0]].id;
    hwloc_bitmap_t members = set_new();
    hwloc_bitmap_set(members, reserved_gpu_member(placement->taken, first));
    own->reserved.gpus = members;
    placement->worth_waiting |= reserved_gpu_load(placement->taken, first) > 0;
}

static void add_once(struct numbers *numbers, size_t number)
{
    for (size_t i = 0; i < numbers->count; i++)
        if (numbers->at[i] == number)
            return;
    numbers_add(numbers, number);
}

static void assign_nics(const struct placement *placement, const struct resources *resources,
                        const struct workload *workload, struct devices gpus,
                        const struct numbers *rank_gpus)
{
    const struct devices nics = resources->nics;
    const struct plan *plan = &placement->plan;
    size_t *loads = arena_alloc(nics.count, sizeof *loads);
    /* Tasks know nothing of each other's adapters, so each starts counting from its own CPU. */
    for (size_t i = 0; workload->alone && i < nics.count; i++)
        loads[i] = (i + hash_of_string(set_format(plan->domains->cpus))) % nics.count;
    struct numbers *chosen = arena_alloc(plan->ranks, sizeof *chosen);
    for (size_t rank = 0; rank < plan->ranks; rank++)
        for (size_t i = 0; i < (rank_gpus ? rank_gpus[rank].count : 1); i++)
            add_once(&chosen[rank],
                     nic_assign(nics, resources->machine, loads,
                                rank_gpus ? &gpus.at[rank_gpus[rank].at[i]] : nullptr,
                                &plan->domains[rank]));
    for (size_t rank = 0; rank < plan->ranks; rank++) {
        struct assignment *own = &placement->ranks[rank];
        for (size_t i = 0; i < chosen[rank].count; i++)
            words_add(&own->nics, nics.at[chosen[rank].at[i]].name);
        own->settings =
            format("%s %s", own->settings,
                   network_settings(nics, chosen, rank, workload->alone ? 0 : plan->ranks));
    }
}

void placement_assign_devices(struct placement *placement, const struct resources *resources,
                              const struct workload *workload, struct devices gpus, bool one_each)
{
    const struct plan *plan = &placement->plan;
    const size_t each = one_each ? 1 : MAX(gpus.count / plan->ranks, 1);
    const struct numbers *rank_gpus =
        gpus.count ? gpus_assign(gpus, resources->machine, plan, each) : nullptr;
    /* Ranks that pick by their number all see all the GPUs, with each one's own at its number. */
    struct numbers in_order = {};
    for (size_t i = 0; rank_gpus && workload->gpu_by_local_rank && i < each * plan->ranks; i++)
        add_once(&in_order, rank_gpus[i % plan->ranks].at[i / plan->ranks]);
    for (size_t rank = 0; rank_gpus && rank < plan->ranks; rank++)
        assign_gpus(placement, &placement->ranks[rank], &resources->grant, gpus, rank_gpus[rank],
                    in_order.count ? in_order : rank_gpus[rank]);
    if (!one_each && gpus.count > each * plan->ranks)
        tell_here(&placement->messages, MESSAGE_IDLE,
                  "%s idle, as %zu ranks can't share %zu evenly; run a rank for each GPU",
                  gpus.count - each * plan->ranks == 1
                      ? "1 GPU stays"
                      : format("%zu GPUs stay", gpus.count - each * plan->ranks),
                  plan->ranks, gpus.count);
    if (resources->nics.count > 1)
        assign_nics(placement, resources, workload, gpus, rank_gpus);
}
