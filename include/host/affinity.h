/* The kernel's controls on a process. They need no topology, so an agent with a plan loads none. */
#pragma once

#include <sys/types.h>

#include "base/set.h"

enum memory_policy { MEMORY_DEFAULT, MEMORY_BIND, MEMORY_INTERLEAVE };

/* As --mem takes it; null for the default. */
const char *memory_policy_name(enum memory_policy policy);

/* The mask of a process or thread, 0 being this one. Empty if it is gone. */
hwloc_bitmap_t affinity_of(pid_t pid);

/* Every CPU that this process could be bound to, whatever its mask is now. */
hwloc_bitmap_t affinity_reach(void);

/* These return false, with errno set, if the kernel refuses. */
bool affinity_bind(hwloc_const_bitmap_t cpus);
bool affinity_bind_memory(enum memory_policy policy, hwloc_const_bitmap_t nodes);

/* Raises the soft locked-memory limit to the hard one. Returns whether it was lower. */
bool affinity_raise_locked_memory(void);
