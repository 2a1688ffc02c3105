/* --verify's warnings: what a job may lose on this host although no rank waits for a CPU. */
#include <sys/param.h>

#include "base/file.h"
#include "host/child.h"
#include "report/members.h"
#include "report/report.h"

static const char *describe(const struct member *waiter)
{
    return format("process %d (%.100s)", waiter->process.pid,
                  words_join(process_arguments(waiter->process.pid), " "));
}

/* All who wait stand behind the one that came first, or behind one that is stopped. */
static void tell_of_waiters(struct observed_host *host, const struct members *members)
{
    const struct member *first = nullptr;
    const struct member *stopped = nullptr;
    for (const struct member *one = members->at; one < members->end; one++) {
        if (!one->belongs || !equal(one->process.name, WAITER_NAME))
            continue;
        host->waiting++;
        first = first && first->process.start <= one->process.start ? first : one;
        stopped = !stopped && one->process.state == 'T' ? one : stopped;
    }
    if (first)
        tell_here(&host->messages, MESSAGE_WAITING,
                  "tasks or launches wait for the cores of those that run, %zu in all, led by %s; "
                  "a pipeline has to be one task",
                  host->waiting, describe(first));
    if (stopped)
        tell_here(&host->messages, MESSAGE_WAITING,
                  "%s is stopped, and holds up all who came after it; continue it or kill it",
                  describe(stopped));
}

/* Whether most of a process's own memory, if it has much, is outside these NUMA `nodes`. */
static bool has_remote_memory(pid_t pid, hwloc_const_bitmap_t nodes)
{
    constexpr size_t MUCH_KIB = 16 << 10;
    size_t kib[2] = {};
    const struct words lines =
        words_split(file_read(format("/proc/%d/numa_maps", pid), 16 << 20).chars, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *size =
            strstr(lines.at[i], " anon=") ? strstr(lines.at[i], "kernelpagesize_kB=") : nullptr;
        for (char *next = (char *)lines.at[i]; size && (next = strstr(next, " N"));) {
            const bool near = hwloc_bitmap_isset(nodes, (unsigned)strtoul(next + 2, &next, 10));
            kib[near] +=
                strtoul(next + 1, nullptr, 10) * strtoul(strchr(size, '=') + 1, nullptr, 10);
        }
    }
    return kib[false] > kib[true] && kib[false] > MUCH_KIB;
}

static void tell_of_distance(struct observed_host *host, const struct machine *machine)
{
    /* Reading a large process's map takes long, so the first ranks stand for the rest. */
    const uint64_t deadline = clock_milliseconds() + 200;
    bool straddles = false;
    bool remote = false;
    for (const struct observed_rank *rank = host->ranks; rank < host->ranks + host->rank_count;
         rank++) {
        hwloc_bitmap_t nodes = set_new();
        size_t touched = 0;
        size_t fitting = 0;
        for (const struct numa *numa = machine->numa; numa < machine->numa + machine->numa_count;
             numa++) {
            fitting += machine_count_cores(machine, set_common(numa->cpus, host->held->cpus)) /
                       MAX(set_size(rank->mask->cores), 1);
            if (hwloc_bitmap_intersects(numa->cpus, rank->mask->cpus)) {
                hwloc_bitmap_or(nodes, nodes, numa->mems);
                touched++;
            }
        }
        straddles |= touched > 1 && !rank->planned && fitting >= host->rank_count;
        remote = remote || (touched < machine->numa_count && clock_milliseconds() < deadline &&
                            has_remote_memory(rank->pid, nodes));
    }
    if (straddles)
        tell_here(&host->messages, MESSAGE_REMOTE,
                  "ranks cross a NUMA border, although each would fit inside a node; let pbspin "
                  "place them");
    if (remote)
        tell_here(&host->messages, MESSAGE_REMOTE,
                  "ranks have most of their memory on other NUMA nodes; look for a memory policy, "
                  "as of numactl, or for a node that is full");
}

void tell_of_waste(struct observed_host *host, const struct members *members,
                   const struct machine *machine)
{
    tell_of_waiters(host, members);
    if (host->rank_count == 0)
        return;
    hwloc_bitmap_t reached = set_new();
    for (size_t i = 0; i < host->rank_count; i++)
        hwloc_bitmap_or(reached, reached, host->ranks[i].mask->cpus);
    hwloc_bitmap_t idle = set_new();
    for (const struct numa *numa = machine->numa; numa < machine->numa + machine->numa_count;
         numa++)
        if (hwloc_bitmap_intersects(numa->cpus, host->held->cpus) &&
            !hwloc_bitmap_intersects(numa->cpus, reached))
            hwloc_bitmap_or(idle, idle, numa->mems);
    if (!hwloc_bitmap_iszero(idle))
        tell_here(&host->messages, MESSAGE_IDLE,
                  "no rank runs on the NUMA nodes %s, whose cores and memory bandwidth go unused",
                  set_format(idle));
    tell_of_distance(host, machine);
}
