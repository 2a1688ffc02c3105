#include "plan/hosts.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/arena.h"

struct candidate {
    size_t host, cores; /* as many of its free cores as the ranks can use */
    struct room room;
};

static int roomiest_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->cores != b->cores ? (a->cores < b->cores ? 1 : -1) : (a->host > b->host ? 1 : -1);
}

/* How many ranks fit, from rank `first` on. */
static size_t fitting(struct room room, const struct crew *crew, size_t first)
{
    const size_t left = crew->widths.count - first;
    const size_t wanted = crew->per_host ? MIN(crew->per_host, left) : left;
    size_t count = 0;
    while (count < wanted && crew->widths.at[first + count] <= room.cores &&
           (!crew->needs_gpus || count < room.gpus))
        room.cores -= crew->widths.at[first + count++];
    return crew->per_host && count < wanted ? 0 : count;
}

struct numbers hosts_choose(const struct room *free, size_t hosts, const struct crew *crew)
{
    struct candidate *sorted = arena_alloc(hosts, sizeof *sorted);
    for (size_t i = 0; i < hosts; i++) {
        const size_t by_gpus = crew->needs_gpus ? free[i].gpus * crew->widths.at[0] : SIZE_MAX;
        sorted[i] = (struct candidate){i, MIN(free[i].cores, by_gpus), free[i]};
    }
    qsort(sorted, hosts, sizeof *sorted, roomiest_first);

    /* The roomiest hosts are filled until one can take all the rest. The fullest such one does. */
    struct numbers chosen = {};
    for (size_t i = 0; i < hosts && chosen.count < crew->widths.count; i++) {
        const struct candidate *best = &sorted[i];
        const size_t count = fitting(best->room, crew, chosen.count);
        for (size_t k = i + 1; chosen.count + count == crew->widths.count && k < hosts; k++)
            if (sorted[k].cores < best->cores &&
                fitting(sorted[k].room, crew, chosen.count) == count)
                best = &sorted[k];
        for (size_t rank = 0; rank < count; rank++)
            numbers_add(&chosen, best->host);
    }
    return chosen.count == crew->widths.count ? chosen : (struct numbers){};
}
