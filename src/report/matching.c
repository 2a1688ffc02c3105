/* Bipartite matching, in which threads with equal masks count as one group. */
#include "report/matching.h"

#include "base/arena.h"

struct matching {
    const struct group *groups;
    hwloc_bitmap_t free, scratch;
    size_t *holders; /* the group on each member that isn't free */
    size_t *visits;  /* for each group, the last search that came by */
    bool *stuck;     /* groups that a failed search came by, and so can never make way */
    size_t search;
};

/* Finds the group one more member: a free one, or one whose holder can find another. */
static bool augment(struct matching *matching, size_t group)
{
    hwloc_const_bitmap_t set = matching->groups[group].set;
    matching->visits[group] = matching->search;
    hwloc_bitmap_and(matching->scratch, set, matching->free);
    int found = hwloc_bitmap_first(matching->scratch);
    for (int member = -1; found < 0 && (member = hwloc_bitmap_next(set, member)) >= 0;) {
        const size_t holder = matching->holders[member];
        if (matching->visits[holder] != matching->search && !matching->stuck[holder] &&
            augment(matching, holder))
            found = member;
    }
    if (found >= 0) {
        hwloc_bitmap_clr(matching->free, (unsigned)found);
        matching->holders[found] = group;
    }
    return found >= 0;
}

struct shortage find_shortage(const struct group *groups, size_t count)
{
    struct matching matching = {.groups = groups, .free = set_new(), .scratch = set_new()};
    for (size_t i = 0; i < count; i++)
        hwloc_bitmap_or(matching.free, matching.free, groups[i].set);
    matching.holders = arena_alloc((size_t)hwloc_bitmap_last(matching.free) + 1, sizeof(size_t));
    matching.visits = arena_alloc(count, sizeof(size_t));
    matching.stuck = arena_alloc(count, sizeof(bool));

    struct shortage shortage = {};
    hwloc_bitmap_t contested = set_new();
    for (size_t group = 0; group < count; group++) {
        size_t placed = 0;
        for (matching.search++; placed < groups[group].threads && augment(&matching, group);
             placed++)
            matching.search++;
        for (size_t i = 0; placed < groups[group].threads && i <= group; i++) {
            if (matching.visits[i] == matching.search) {
                matching.stuck[i] = true;
                shortage.threads += groups[i].threads;
                hwloc_bitmap_or(contested, contested, groups[i].set);
            }
        }
    }
    shortage.members = set_size(contested);
    return shortage;
}
