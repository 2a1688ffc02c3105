#include "plan/devices.h"

#include "base/arena.h"

/* Firmware may place a device beside only some cores of its NUMA node. */
enum distance { BESIDE, SAME_NUMA, SAME_PACKAGE, ELSEWHERE, DISTANCES };

size_t *gpus_by_numa(struct devices gpus, const struct machine *machine, hwloc_const_bitmap_t share)
{
    size_t *counts = arena_alloc(machine->numa_count, sizeof *counts);
    for (size_t i = 0; i < gpus.count; i++) {
        /* Firmware may place a GPU only as far as its package. Those spread over its nodes. */
        hwloc_const_bitmap_t near = gpus.at[i].cpus;
        near = hwloc_bitmap_intersects(near, share) ? set_common(near, share) : near;
        size_t *least = nullptr;
        for (size_t node = 0; node < machine->numa_count; node++)
            if (hwloc_bitmap_intersects(machine->numa[node].cpus, near) &&
                (!least || counts[node] < *least))
                least = &counts[node];
        if (least)
            ++*least;
    }
    return counts;
}

static enum distance distance(const struct machine *machine, const struct device *device,
                              hwloc_const_bitmap_t cpus)
{
    if (hwloc_bitmap_intersects(device->cpus, cpus))
        return BESIDE;
    for (size_t node = 0; node < machine->numa_count; node++)
        if (hwloc_bitmap_intersects(machine->numa[node].cpus, device->cpus) &&
            hwloc_bitmap_intersects(machine->numa[node].cpus, cpus))
            return SAME_NUMA;
    return hwloc_bitmap_intersects(device->package, cpus) ? SAME_PACKAGE : ELSEWHERE;
}

struct dealing {
    const struct machine *machine;
    struct devices gpus;
    size_t *loads;
    size_t quota;  /* the ranks that every GPU gets */
    size_t extras; /* how many GPUs may still get one more */
};

static void take_within(struct dealing *dealing, const struct domain *domain, enum distance reach,
                        struct numbers *own)
{
    for (size_t limit = dealing->quota; limit <= dealing->quota + (dealing->extras > 0); limit++) {
        for (size_t i = 0; i < dealing->gpus.count; i++) {
            if (dealing->loads[i] < limit &&
                distance(dealing->machine, &dealing->gpus.at[i], domain->cpus) <= reach) {
                dealing->extras -= dealing->loads[i]++ == dealing->quota;
                numbers_add(own, i);
                return;
            }
        }
    }
}

/* Swaps equally near GPUs so that a rank's are consecutive, and so the tiles of one card. */
static void gather(struct devices gpus, struct numbers *assigned, size_t ranks, size_t each)
{
    for (size_t first = 0; first < ranks * each; first++) {
        size_t *own = &assigned[first / each].at[first % each];
        for (size_t later = first + 1; later < ranks * each; later++) {
            size_t *other = &assigned[later / each].at[later % each];
            if (*other < *own && hwloc_bitmap_isequal(gpus.at[*other].cpus, gpus.at[*own].cpus)) {
                const size_t swapped = *own;
                *own = *other;
                *other = swapped;
            }
        }
    }
}

struct numbers *gpus_assign(struct devices gpus, const struct machine *machine,
                            const struct plan *plan, size_t each)
{
    const size_t wanted = plan->ranks * each;
    struct dealing dealing = {machine, gpus, arena_alloc(gpus.count, sizeof(size_t)),
                              wanted / gpus.count, wanted % gpus.count};
    struct numbers *assigned = arena_alloc(plan->ranks, sizeof *assigned);
    /* At each distance, ranks inside one NUMA node choose first: a straddler has more choice. */
    for (enum distance reach = BESIDE; reach < DISTANCES; reach++) {
        for (size_t round = 0; round < 2 * each; round++) {
            for (size_t rank = 0; rank < plan->ranks; rank++) {
                const struct domain *domain = &plan->domains[rank];
                const struct numa *home = &machine->numa[domain->first_core->inside[BORDER_NUMA]];
                if (assigned[rank].count <= round / 2 &&
                    (round % 2 || hwloc_bitmap_isincluded(domain->cpus, home->cpus)))
                    take_within(&dealing, domain, reach, &assigned[rank]);
            }
        }
    }
    if (each > 1)
        gather(gpus, assigned, plan->ranks, each);
    return assigned;
}

/* Beyond the CPU's own host bridge, each shared bridge is a PCI switch that data need not leave. */
static size_t shared_bridges(const struct device *a, const struct device *b)
{
    size_t count = 0;
    for (size_t i = 0; a->bridges[i] && a->bridges[i] == b->bridges[i]; i++)
        count += a->bridges[i] == '/';
    return count;
}

size_t nic_assign(struct devices nics, const struct machine *machine, size_t *loads,
                  const struct device *gpu, const struct domain *domain)
{
    size_t best = 0;
    size_t best_nearness = 0;
    for (size_t i = 0; i < nics.count; i++) {
        const size_t nearness = DISTANCES -
                                distance(machine, &nics.at[i], gpu ? gpu->cpus : domain->cpus) +
                                (gpu ? shared_bridges(gpu, &nics.at[i]) : 0);
        if (nearness > best_nearness || (nearness == best_nearness && loads[i] < loads[best])) {
            best = i;
            best_nearness = nearness;
        }
    }
    loads[best]++;
    return best;
}
