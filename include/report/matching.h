/* Whether threads with these masks can each have a CPU, or a core, to themselves. */
#pragma once

#include "base/set.h"

/* So many threads, each of which wants one member of `set`. */
struct group {
    hwloc_const_bitmap_t set;
    size_t threads;
};

/* The threads that are in each other's way, and the members that they have between them. */
struct shortage {
    size_t threads, members;
};

/* Both are 0 if every thread can have its own. */
struct shortage find_shortage(const struct group *groups, size_t count);
