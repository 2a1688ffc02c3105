/* The placement rules: known cases, then seeded random cpusets judged from hwloc's tree alone. */
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "host/topology.h"
#include "plan/devices.h"
#include "plan/hosts.h"
#include "plan/plan.h"
#include "suites.h"

static const struct {
    const char *topology, *share;
    size_t ranks, threads;
    const char *widths, *domains;
} known[] = {
    /* Cpusets from users' reports. */
    {"pack:2 numa:1 core:8 pu:1", "1,14-15", 3, 0, nullptr, "1 14 15"},
    {"pack:2 numa:1 core:8 pu:1", "4,12", 2, 0, nullptr, "4 12"},
    {"pack:4 numa:1 core:18 pu:1", "16-23", 8, 0, nullptr, "16 17 18 19 20 21 22 23"},
    {"pack:2 numa:1 core:12 pu:1", "0-23", 20, 0, nullptr,
     "0 1 2 3 4 5 6 7 8 9 12 13 14 15 16 17 18 19 20 21"},
    {"pack:2 numa:1 core:10 pu:1", "0-19", 20, 0, nullptr,
     "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19"},
    {"pack:2 numa:1 core:48 pu:1", "81-84,90,93,95", 7, 0, nullptr, "81 82 83 84 90 93 95"},
    {"pack:2 numa:1 core:8 pu:2", "0-23", 24, 0, nullptr,
     "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23"},
    {"core:4 pu:1", "1-2", 4, 0, nullptr, "1 1 2 2"},
    /* HBM beside DDR. */
    {"pack:2 [numa] [numa] core:4 pu:1", "0-7", 4, 0, nullptr, "0-1 2-3 4-5 6-7"},
    /* A known thread count trades width for staying inside a node. */
    {"pack:2 numa:1 core:6 pu:1", "0-11", 3, 0, nullptr, "0-3 4-5,10-11 6-9"},
    {"pack:2 numa:1 core:6 pu:1", "0-11", 3, 2, nullptr, "0-2 3-5 6-8"},
    {"pack:2 numa:2 core:4 pu:1", "0-15", 2, 0, "1,1", "0 8"},
    {"pack:1 numa:1 l3:2 core:3 pu:1", "0-5", 2, 0, "2,2", "0-1 3-4"},
    /* A straddler keeps to one package if it can. */
    {"pack:2 numa:2 core:4 pu:1", "3,8-9,12-13", 1, 0, "4", "8-9,12-13"},
    /* Crowded: no rank lies on two cores that it shares. */
    {"pack:2 numa:1 core:2 pu:2", "0-7", 6, 0, nullptr, "0-1 2 3 4-5 6 7"},
    {"pack:1 numa:2 core:3 pu:4", "0-19", 2, 8, nullptr, "0-11 12-19"},
    {"core:4 pu:2", "0-7", 3, 2, nullptr, "0-1 2-5 6-7"},
    /* Unequal ranks: in order where that fits, and by search where spreading fails. */
    {"pack:2 numa:1 core:16 pu:1", "0-31", 4, 0, "4,4,16,2", "16-19 20-23 0-15 24-25"},
    {"pack:2 numa:1 core:8 pu:1", "0-15", 4, 0, "4,4,2,2", "0-3 4-7 8-9 10-11"},
    {"pack:2 numa:1 core:6 pu:1", "0-11", 5, 0, "3,3,2,2,2", "0-2 3-5 6-7 8-9 10-11"},
    {"pack:1 numa:4 core:4 pu:1", "0-15", 5, 0, "1,1,8,1,1", "8 9 0-7 12 13"},
    {"core:4 pu:2", "0-7", 2, 0, "6,2", "0-5 6-7"},
};

START_TEST(known_cases)
{
    const struct request request = {.ranks = known[_i].ranks,
                                    .threads = known[_i].threads,
                                    .widths = numbers_parse(known[_i].widths, 1, 99).at};
    const struct plan plan = plan_make(machine_load(known[_i].topology, false),
                                       set_parse(known[_i].share, nullptr), &request);
    struct words domains = {};
    for (size_t rank = 0; rank < plan.ranks; rank++)
        words_add(&domains, set_format(plan.domains[rank].cpus));
    ck_assert_str_eq(words_join(domains, " "), known[_i].domains);
}
END_TEST

static const char *const machines[] = {
    "pack:2 numa:1 l3:1 core:9 pu:2",
    "pack:2 numa:2 l3:3 core:3 pu:2",
    "pack:4 numa:1 l3:1 core:5 pu:1",
    "numa:1 pack:2 l3:1 core:4 pu:1(indexes=0,2,4,6,1,3,5,7)",
    "pack:1 l3:1 numa:4 core:5 pu:4",
    "pack:2 numa:1 l3:2 core:2 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)",
};

struct trial {
    hwloc_topology_t topology;
    hwloc_bitmap_t share;
    struct request request;
    struct plan plan;
    const char *name;
};

static size_t random_below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

static size_t touched(const struct trial *trial, hwloc_obj_type_t type, hwloc_const_bitmap_t cpus)
{
    size_t count = 0;
    for (hwloc_obj_t at = nullptr; (at = hwloc_get_next_obj_by_type(trial->topology, type, at));)
        count += hwloc_bitmap_intersects(at->cpuset, cpus) != 0;
    return count;
}

/* How many ranks of a width fit inside `within` without crossing a border of `type`. */
static size_t room(const struct trial *trial, hwloc_const_bitmap_t within, hwloc_obj_type_t type,
                   size_t width)
{
    size_t ranks = 0;
    for (hwloc_obj_t at = nullptr; (at = hwloc_get_next_obj_by_type(trial->topology, type, at));)
        ranks += touched(trial, HWLOC_OBJ_CORE, set_common(at->cpuset, within)) / width;
    return ranks;
}

static size_t crossing(const struct trial *trial, hwloc_obj_type_t type)
{
    size_t ranks = 0;
    for (size_t rank = 0; rank < trial->plan.ranks; rank++)
        ranks += touched(trial, type, trial->plan.domains[rank].cpus) > 1;
    return ranks;
}

static void check_borders_and_spread(const struct trial *trial, size_t width)
{
    const size_t ranks = trial->plan.ranks;
    const size_t fitting = room(trial, trial->share, HWLOC_OBJ_NUMANODE, width);
    ck_assert_msg(crossing(trial, HWLOC_OBJ_NUMANODE) == ranks - MIN(ranks, fitting), "rule 3: %s",
                  trial->name);

    size_t most = 0;
    size_t fewest_with_room = SIZE_MAX;
    size_t in_packages = 0;
    size_t in_caches = 0;
    size_t previous = 0;
    hwloc_obj_t node = nullptr;
    while ((node = hwloc_get_next_obj_by_type(trial->topology, HWLOC_OBJ_NUMANODE, node))) {
        size_t here = 0;
        for (size_t rank = 0; rank < ranks; rank++) {
            if (hwloc_bitmap_isincluded(trial->plan.domains[rank].cpus, node->cpuset)) {
                ck_assert_msg(rank >= previous, "rule 5: %s", trial->name);
                previous = rank;
                here++;
            }
        }
        hwloc_const_bitmap_t cpus = set_common(node->cpuset, trial->share);
        in_packages += room(trial, cpus, HWLOC_OBJ_PACKAGE, width);
        in_caches += room(trial, cpus, HWLOC_OBJ_L3CACHE, width);
        const hwloc_obj_type_t kept = !crossing(trial, HWLOC_OBJ_L3CACHE)   ? HWLOC_OBJ_L3CACHE
                                      : !crossing(trial, HWLOC_OBJ_PACKAGE) ? HWLOC_OBJ_PACKAGE
                                                                            : HWLOC_OBJ_NUMANODE;
        most = MAX(most, here);
        if (here < room(trial, cpus, kept, width))
            fewest_with_room = MIN(fewest_with_room, here);
    }
    ck_assert_msg(in_packages < ranks || !crossing(trial, HWLOC_OBJ_PACKAGE), "rule 3: %s",
                  trial->name);
    ck_assert_msg(in_caches < ranks || !crossing(trial, HWLOC_OBJ_L3CACHE), "rule 3: %s",
                  trial->name);
    ck_assert_msg(most < 2 || fewest_with_room > most - 2, "rule 4: %s", trial->name);
}

static void check_whole_cores(const struct trial *trial, hwloc_const_bitmap_t used)
{
    const struct request *request = &trial->request;
    size_t width = touched(trial, HWLOC_OBJ_CORE, trial->share) / request->ranks;
    while (request->threads && width > request->threads &&
           room(trial, trial->share, HWLOC_OBJ_NUMANODE, width) < request->ranks)
        width--;
    /* Ranks give up spare cores for a place beside a GPU. */
    if (request->gpus && request->threads && !request->widths)
        width = MAX(MIN(width, trial->plan.domains[0].cores), request->threads);
    size_t cores = 0;
    for (size_t rank = 0; rank < request->ranks; rank++) {
        const struct domain *domain = &trial->plan.domains[rank];
        const size_t own = request->widths ? request->widths[rank] : 0;
        ck_assert_msg(touched(trial, HWLOC_OBJ_CORE, domain->cpus) == (own ? own : width),
                      "rule 2: %s", trial->name);
        ck_assert_msg(touched(trial, HWLOC_OBJ_CORE, domain->reserved) ==
                          (own ? own : MAX(request->threads, 1)),
                      "reservation: %s", trial->name);
        cores += own ? own : width;
    }
    hwloc_bitmap_t idle = set_new();
    hwloc_bitmap_andnot(idle, trial->share, used);
    ck_assert_msg(touched(trial, HWLOC_OBJ_CORE, used) == cores &&
                      touched(trial, HWLOC_OBJ_CORE, idle) ==
                          touched(trial, HWLOC_OBJ_CORE, trial->share) - cores,
                  "rule 2, whole cores: %s", trial->name);
    /* A place beside a GPU is worth crossing a border for. */
    if (!request->widths && !request->gpus)
        check_borders_and_spread(trial, width);
}

static void check_rules(const struct trial *trial)
{
    const struct request *request = &trial->request;
    const size_t cpus = set_size(trial->share);
    size_t *load = arena_alloc(1024, sizeof *load);
    hwloc_bitmap_t used = set_new();
    for (size_t rank = 0; rank < request->ranks; rank++) {
        hwloc_const_bitmap_t domain = trial->plan.domains[rank].cpus;
        ck_assert_msg(!hwloc_bitmap_iszero(domain) && hwloc_bitmap_isincluded(domain, trial->share),
                      "rule 1: %s", trial->name);
        ck_assert_msg(request->widths || request_cores(request) > cpus ||
                          set_size(domain) >= request->threads,
                      "rule 7, starved: %s", trial->name);
        hwloc_bitmap_or(used, used, domain);
        for (int cpu = -1; (cpu = hwloc_bitmap_next(domain, cpu)) >= 0;)
            load[cpu]++;
    }
    for (int cpu = -1; (cpu = hwloc_bitmap_next(trial->share, cpu)) >= 0;)
        ck_assert_msg(load[cpu] >= request->ranks / cpus &&
                          load[cpu] <= howmany(request->ranks, cpus),
                      "rule 7, piled up: %s", trial->name);

    const size_t cores = touched(trial, HWLOC_OBJ_CORE, trial->share);
    const bool crowded = request_cores(request) > cores;
    ck_assert_msg((trial->plan.crowding != CROWDING_NONE) == crowded, "warning: %s", trial->name);
    if (crowded)
        ck_assert_msg(touched(trial, HWLOC_OBJ_CORE, used) == cores, "rule 7: %s", trial->name);
    else
        check_whole_cores(trial, used);
}

static struct devices random_gpus(const struct machine *machine, unsigned *seed)
{
    struct devices gpus = {};
    for (size_t count = 1 + random_below(seed, 8); count > 0; count--) {
        hwloc_const_bitmap_t cpus = machine->numa[random_below(seed, machine->numa_count)].cpus;
        devices_add(&gpus, (struct device){.cpus = cpus, .package = cpus, .bridges = ""});
    }
    return gpus;
}

static void check_devices(const struct trial *trial, const struct machine *machine,
                          struct devices gpus)
{
    const struct plan *plan = &trial->plan;
    const size_t each = MAX(gpus.count / plan->ranks, 1);
    const struct numbers *assigned = gpus_assign(gpus, machine, plan, each);
    size_t *loads = arena_alloc(gpus.count, sizeof *loads);
    size_t *nic_loads = arena_alloc(gpus.count, sizeof *nic_loads);
    for (size_t rank = 0; rank < plan->ranks; rank++) {
        ck_assert_msg(assigned[rank].count == each, "GPUs for each: %s", trial->name);
        for (size_t i = 0; i < each; i++)
            loads[assigned[rank].at[i]]++;
        /* With an adapter beside each GPU, a rank's is on its GPU's node. */
        const struct device *gpu = &gpus.at[assigned[rank].at[0]];
        ck_assert_msg(
            gpus.at[nic_assign(gpus, machine, nic_loads, gpu, &plan->domains[rank])].cpus ==
                gpu->cpus,
            "adapter: %s", trial->name);
    }
    bool cores_allow = plan->crowding == CROWDING_NONE;
    for (size_t numa = 0; numa < machine->numa_count; numa++)
        cores_allow &=
            trial->request.gpus[numa] * howmany(plan->ranks, gpus.count) <=
            touched(trial, HWLOC_OBJ_CORE, set_common(machine->numa[numa].cpus, trial->share));
    for (size_t rank = 0; cores_allow && rank < plan->ranks; rank++)
        ck_assert_msg(
            hwloc_bitmap_intersects(gpus.at[assigned[rank].at[0]].cpus, plan->domains[rank].cpus),
            "beside its GPU: %s", trial->name);
    const size_t fewest = plan->ranks * each / gpus.count;
    for (size_t i = 0; i < gpus.count; i++) {
        ck_assert_msg(loads[i] == fewest || loads[i] == fewest + 1, "GPUs shared evenly: %s",
                      trial->name);
        for (size_t rank = 0; loads[i] == 0 && rank < plan->ranks; rank++) {
            hwloc_const_bitmap_t cpus = plan->domains[rank].cpus;
            ck_assert_msg(!hwloc_bitmap_intersects(gpus.at[i].cpus, cpus) ||
                              hwloc_bitmap_intersects(gpus.at[assigned[rank].at[0]].cpus, cpus),
                          "a near GPU is idle: %s", trial->name);
        }
    }
}

#ifdef __SANITIZE_ADDRESS__
constexpr int ROUNDS = 100;
#else
constexpr int ROUNDS = 1000;
#endif

/* SEED=N tries other cpusets. */
START_TEST(random_cpusets)
{
    size_t first_seed = 1;
    parse_number(getenv("SEED"), UINT32_MAX, &first_seed);
    unsigned seed = (unsigned)first_seed + (unsigned)_i;
    const struct machine *machine = machine_load(machines[_i], false);
    hwloc_topology_t topology = topology_load(machines[_i], false);
    for (size_t round = 0; round < ROUNDS; round++) {
        struct trial trial = {.topology = topology, .share = set_new()};
        const size_t all = set_size(machine->cpus);
        for (size_t picks = 1 + random_below(&seed, 2 * all); picks > 0; picks--)
            hwloc_bitmap_set(trial.share, (unsigned)random_below(&seed, all));
        const size_t cores = touched(&trial, HWLOC_OBJ_CORE, trial.share);
        const size_t ranks = 1 + random_below(&seed, round % 4 ? cores : all + 3);
        trial.request =
            (struct request){.ranks = ranks, .threads = random_below(&seed, cores / ranks + 2)};

        struct numbers widths = {arena_alloc(ranks, sizeof *widths.at), 0};
        while (round % 5 == 0 && widths.count < ranks)
            widths.at[widths.count++] = 1 + random_below(&seed, 2 * cores / ranks + 1);
        trial.request.widths = widths.count ? widths.at : nullptr;
        trial.name =
            format("'%s' --cpus %s -n %zu -t %zu -c %s", machines[_i], set_format(trial.share),
                   ranks, trial.request.threads, numbers_format(widths));
        trial.plan = plan_make(machine, trial.share, &trial.request);
        check_rules(&trial);

        const struct devices gpus = random_gpus(machine, &seed);
        trial.request.gpus = gpus_by_numa(gpus, machine, trial.share);
        trial.plan = plan_make(machine, trial.share, &trial.request);
        check_rules(&trial);
        check_devices(&trial, machine, gpus);
    }
}
END_TEST

#if HWLOC_API_VERSION >= 0x20400
/* Rule 6: 8 fast two-thread cores, then 8 that are slower by some margin. */
static const struct {
    const char *info, *fast, *slow;
    size_t ranks;
    const char *used; /* null for all */
} hybrids[] = {
    {"LinuxCapacity", "1024", "600", 8, "0-15"},
    {"FrequencyMaxMHz", "5000", "3900", 8, "0-15"},
    {"FrequencyMaxMHz", "5000", "3900", 2, "0-15"},
    {"FrequencyMaxMHz", "5000", "3900", 16, nullptr},
    {"FrequencyMaxMHz", "5000", "4000", 8, nullptr},
};

START_TEST(slow_cores_stay_idle)
{
    hwloc_topology_t topology = topology_load("pack:1 core:16 pu:2", false);
    struct hwloc_info_s speed = {format("%s", hybrids[_i].info), format("%s", hybrids[_i].fast)};
    hwloc_cpukinds_register(topology, set_parse("0-15", nullptr), -1, 1, &speed, 0);
    speed.value = format("%s", hybrids[_i].slow);
    hwloc_cpukinds_register(topology, set_parse("16-31", nullptr), -1, 1, &speed, 0);
    const char *path = format("%s/hybrid.xml", scratch_directory());
    ck_assert_int_eq(hwloc_topology_export_xml(topology, path, 0), 0);

    hwloc_const_bitmap_t share = set_parse("0-16,18,20,22,24,26,28,30", nullptr);
    const struct plan plan =
        plan_make(machine_load(path, false), share, &(struct request){.ranks = hybrids[_i].ranks});
    hwloc_bitmap_t used = set_new();
    for (size_t rank = 0; rank < plan.ranks; rank++)
        hwloc_bitmap_or(used, used, plan.domains[rank].cpus);
    ck_assert_str_eq(set_format(used), hybrids[_i].used ? hybrids[_i].used : set_format(share));
}
END_TEST
#endif

/* Each host's free cores, each rank's width, the ranks for each host, and each rank's host. */
static const struct {
    const char *free, *widths;
    size_t per_host;
    const char *chosen;
} choices[] = {
    {"8,3,2,3", "1,1,1", 0, "1,1,1"}, {"2,4,3,1", "1,1,1,1,1", 0, "1,1,1,1,3"},
    {"3,3", "2,2,2", 0, ""},          {"4,4", "1,3,3,1", 0, "0,0,1,1"},
    {"8,1,2", "1,1,1", 2, "0,0,1"},   {"1,1,1", "1,1", 2, ""},
};

START_TEST(few_hosts_and_the_fullest)
{
    const struct numbers cores = numbers_parse(choices[_i].free, 0, 9);
    struct room *free = arena_alloc(cores.count, sizeof *free);
    for (size_t i = 0; i < cores.count; i++)
        free[i].cores = cores.at[i];
    const struct crew crew = {numbers_parse(choices[_i].widths, 1, 9), false, choices[_i].per_host};
    ck_assert_str_eq(numbers_format(hosts_choose(free, cores.count, &crew)), choices[_i].chosen);
}
END_TEST

void add_plan_tests(TCase *tests)
{
    ADD_TABLE(tests, few_hosts_and_the_fullest, choices);
    ADD_TABLE(tests, known_cases, known);
    ADD_TABLE(tests, random_cpusets, machines);
#if HWLOC_API_VERSION >= 0x20400
    ADD_TABLE(tests, slow_cores_stay_idle, hybrids);
#else
    puts("skipped: slow cores (needs hwloc 2.4)");
#endif
}
