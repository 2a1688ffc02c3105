#include "host/affinity.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bounds.h"

constexpr size_t WORD_BITS = sizeof(unsigned long) * CHAR_BIT;
constexpr size_t MASK_WORDS = (MAX_CPU_NUMBER + 1) / WORD_BITS;

struct kernel_mask {
    unsigned long *words;
    size_t count;
};

static struct kernel_mask mask_of(hwloc_const_bitmap_t set)
{
    const size_t count = (size_t)hwloc_bitmap_last(set) / WORD_BITS % MASK_WORDS + 1;
    const struct kernel_mask mask = {arena_alloc(count, sizeof *mask.words), count};
    for (unsigned i = 0; i < count; i++)
        mask.words[i] = hwloc_bitmap_to_ith_ulong(set, i);
    return mask;
}

hwloc_bitmap_t affinity_of(pid_t pid)
{
    /* Unlike its libc wrapper, the system call says how long the kernel's masks are. */
    unsigned long words[MASK_WORDS];
    const long bytes = syscall(SYS_sched_getaffinity, pid, sizeof words, words);
    hwloc_bitmap_t cpus = set_new();
    for (unsigned i = 0; bytes > 0 && i < (size_t)bytes / sizeof *words; i++)
        if (words[i])
            hwloc_bitmap_set_ith_ulong(cpus, i, words[i]);
    return cpus;
}

bool affinity_bind(hwloc_const_bitmap_t cpus)
{
    const struct kernel_mask mask = mask_of(cpus);
    return syscall(SYS_sched_setaffinity, 0, mask.count * sizeof *mask.words, mask.words) == 0;
}

hwloc_bitmap_t affinity_reach(void)
{
    hwloc_const_bitmap_t before = affinity_of(0);
    hwloc_bitmap_t everything = set_new();
    hwloc_bitmap_set_range(everything, 0, MAX_CPU_NUMBER);
    affinity_bind(everything);
    hwloc_bitmap_t reach = affinity_of(0);
    affinity_bind(before);
    return reach;
}

const char *memory_policy_name(enum memory_policy policy)
{
    return policy == MEMORY_BIND ? "bind" : policy == MEMORY_INTERLEAVE ? "interleave" : nullptr;
}

bool affinity_bind_memory(enum memory_policy policy, hwloc_const_bitmap_t nodes)
{
    const struct kernel_mask mask = mask_of(nodes);
    /* The kernel reads one bit fewer than it is told. */
    return syscall(SYS_set_mempolicy, policy == MEMORY_BIND ? MPOL_BIND : MPOL_INTERLEAVE,
                   mask.words, mask.count * WORD_BITS + 1) == 0;
}

bool affinity_raise_locked_memory(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_MEMLOCK, &limit) == 0;
}
