#include "host/machine.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/text.h"
#include "host/topology.h"

#if HWLOC_API_VERSION >= 0x20400
static unsigned long speed_of_kind(hwloc_topology_t topology, unsigned kind, hwloc_bitmap_t cpus)
{
    unsigned count = 0;
    struct hwloc_info_s *infos = nullptr;
    unsigned long clock = 0;
    hwloc_cpukinds_get_info(topology, kind, cpus, nullptr, &count, &infos, 0);
    for (unsigned i = 0; i < count; i++) {
        if (strcmp(infos[i].name, "LinuxCapacity") == 0)
            return strtoul(infos[i].value, nullptr, 10);
        if (strcmp(infos[i].name, "FrequencyMaxMHz") == 0)
            clock = strtoul(infos[i].value, nullptr, 10);
    }
    return clock;
}

/* Under 80% of the best: smaller gaps are only cores that boost a little higher than others. */
static hwloc_bitmap_t slow_cpus(hwloc_topology_t topology)
{
    hwloc_bitmap_t slow = set_new();
    hwloc_bitmap_t cpus = set_new();
    const int kinds = hwloc_cpukinds_get_nr(topology, 0);
    unsigned long best = 0;
    for (int kind = 0; kind < kinds; kind++) {
        const unsigned long speed = speed_of_kind(topology, (unsigned)kind, cpus);
        best = speed > best ? speed : best;
    }
    for (int kind = 0; kind < kinds; kind++) {
        const unsigned long speed = speed_of_kind(topology, (unsigned)kind, cpus);
        if (speed > 0 && speed * 5 < best * 4)
            hwloc_bitmap_or(slow, slow, cpus);
    }
    return slow;
}
#else
/* Older releases know nothing of fast and slow cores. */
static hwloc_bitmap_t slow_cpus(hwloc_topology_t)
{
    return set_new();
}
#endif

static hwloc_obj_t ancestor(hwloc_obj_t object, hwloc_obj_type_t type)
{
    while (object && object->type != type)
        object = object->parent;
    return object;
}

/* hwloc shows a GPU's memory and NVDIMMs as NUMA nodes too, but they are no place for pages. */
static hwloc_bitmap_t working_memory(hwloc_topology_t topology)
{
    hwloc_bitmap_t nodes = set_new();
    hwloc_obj_t node = nullptr;
    while ((node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node)))
        if (!equal(node->subtype, "GPUMemory") && !equal(node->subtype, "NVM") &&
            !equal(hwloc_obj_get_info_by_name(node, "DAXType"), "NVM"))
            hwloc_bitmap_set(nodes, node->os_index);
    hwloc_const_bitmap_t allowed = hwloc_topology_get_allowed_nodeset(topology);
    return hwloc_bitmap_intersects(nodes, allowed) ? set_common(nodes, allowed) : set_copy(allowed);
}

/* The nearest object that has memory. Cores whose memory is offline count by package. */
static hwloc_obj_t home_of(hwloc_obj_t core)
{
    for (hwloc_obj_t object = core; object; object = object->parent)
        if (object->memory_arity > 0)
            return object;
    hwloc_obj_t package = ancestor(core, HWLOC_OBJ_PACKAGE);
    return package ? package : ancestor(core, HWLOC_OBJ_MACHINE);
}

static size_t add_to_numa(struct machine *machine, hwloc_obj_t core)
{
    hwloc_obj_t home = home_of(core);
    if (!home->userdata) {
        struct numa *fresh = &machine->numa[machine->numa_count++];
        *fresh = (struct numa){set_new(), set_new()};
        for (hwloc_obj_t memory = home->memory_first_child; memory; memory = memory->next_sibling)
            hwloc_bitmap_or(fresh->mems, fresh->mems, memory->nodeset);
        home->userdata = fresh;
    }
    struct numa *node = home->userdata;
    hwloc_bitmap_or(node->cpus, node->cpus, core->cpuset);
    return (size_t)(node - machine->numa);
}

static void add_core(struct machine *machine, hwloc_obj_t object, hwloc_const_bitmap_t slow)
{
    hwloc_obj_t package = ancestor(object, HWLOC_OBJ_PACKAGE);
    hwloc_obj_t cache = ancestor(object, HWLOC_OBJ_L3CACHE);
    const struct core core = {
        .cpus = object->cpuset,
        .inside[BORDER_NUMA] = add_to_numa(machine, object),
        .inside[BORDER_PACKAGE] = package ? package->logical_index : 0,
        .inside[BORDER_L3] = cache ? cache->logical_index : 0,
        .slow = hwloc_bitmap_intersects(object->cpuset, slow),
    };
    if (core.inside[BORDER_PACKAGE] >= machine->package_count)
        machine->package_count = core.inside[BORDER_PACKAGE] + 1;

    /* hwloc's order is already right, unless a node's cores lie on both sides of another node. */
    size_t place = machine->core_count++;
    for (; place > 0 && machine->cores[place - 1].inside[BORDER_NUMA] > core.inside[BORDER_NUMA];
         place--)
        machine->cores[place] = machine->cores[place - 1];
    machine->cores[place] = core;
}

struct machine *machine_discover(const char *description, bool with_devices)
{
    hwloc_topology_t topology = topology_load(description, with_devices);
    if (!topology)
        return nullptr;
    const size_t cpu_count = (size_t)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
    struct machine *machine = arena_alloc(1, sizeof *machine);
    *machine = (struct machine){
        .mems = working_memory(topology),
        .devices = devices_find(topology, !description),
        .live = !description,
        .cpus = hwloc_topology_get_topology_cpuset(topology),
        .cores = arena_alloc(cpu_count, sizeof *machine->cores),
        .numa = arena_alloc(cpu_count, sizeof *machine->numa),
    };
    hwloc_const_bitmap_t slow = slow_cpus(topology);
    hwloc_obj_t previous = nullptr;
    for (hwloc_obj_t cpu = nullptr;
         (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));) {
        hwloc_obj_t core = ancestor(cpu, HWLOC_OBJ_CORE);
        if (!core || core != previous)
            add_core(machine, core ? core : cpu, slow);
        previous = core;
    }
    return machine;
}

hwloc_bitmap_t machine_cores_of(const struct machine *machine, hwloc_const_bitmap_t cpus)
{
    hwloc_bitmap_t cores = set_new();
    for (size_t i = 0; i < machine->core_count; i++)
        if (hwloc_bitmap_intersects(machine->cores[i].cpus, cpus))
            hwloc_bitmap_set(cores, (unsigned)i);
    return cores;
}

size_t machine_count_cores(const struct machine *machine, hwloc_const_bitmap_t cpus)
{
    return set_size(machine_cores_of(machine, cpus));
}
