#include "pbs/gpu_grant.h"

#include "base/arena.h"
#include "base/bounds.h"
#include "base/file.h"
#include "base/message.h"
#include "host/process.h"
#include "pbs/job.h"

#define HIP_FILTERS "HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL"

static const struct runtime {
    const char *variables; /* that name devices; pbspin sets the first */
    const char *also;      /* makes an index mean what pbspin means, or drops a second filter */
    const char *tag;       /* in Torque's files */
} runtimes[GPU_KINDS] = {
    [GPU_NVIDIA] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER=PCI_BUS_ID", "-gpu"},
    [GPU_AMD] = {"ROCR_VISIBLE_DEVICES " HIP_FILTERS, HIP_FILTERS, "-gpu"},
    [GPU_INTEL] = {"ZE_AFFINITY_MASK", "ZE_ENABLE_PCI_ID_DEVICE_ORDER=1", "-gpu"},
    [GPU_PHI] = {"OFFLOAD_DEVICES", "", "-mic"},
};

/* "n1-gpu0", "n1-gpu1" as "n1-gpu0+1", to fit thousands of hosts in a hook. Null without files. */
static const char *torques_grants(void)
{
    static const char *const names[] = {"PBS_GPUFILE", "PBS_MICFILE"};
    struct text grants = {};
    for (size_t file = 0; file < COUNT_OF(names); file++) {
        const char *path = getenv(names[file]);
        const char *content = path ? file_read(path, MAX_GPU_FILE_BYTES).chars : nullptr;
        const struct words lines = words_split(content, " \t\r\n");
        const char *previous = nullptr;
        for (size_t i = 0; i < lines.count; i++) {
            const char *line = lines.at[i];
            size_t stem = strlen(line);
            while (stem > 0 && strchr("0123456789", line[stem - 1]))
                stem--;
            const bool continues = equal(previous, copy_of(line, stem));
            text_add(&grants, "%c%s", continues ? '+' : ',', continues ? line + stem : line);
            previous = copy_of(line, stem);
        }
    }
    return grants.chars;
}

/* The numbers that Torque granted here, or null if it grants no devices of this sort anywhere. */
static hwloc_bitmap_t numbers_in_grants(const char *grants, const char *tag)
{
    if (!grants || !strstr(grants, tag))
        return nullptr;
    const char *alias = job_hosts().spelling ? job_hosts().spelling : host_name();
    hwloc_bitmap_t numbers = set_new();
    const struct words entries = words_split(grants, ",");
    for (size_t i = 0; i < entries.count; i++) {
        const char *suffix = strrchr(entries.at[i], '-');
        if (!suffix || !starts_with(suffix, tag))
            continue;
        const char *host = copy_of(entries.at[i], (size_t)(suffix - entries.at[i]));
        hwloc_const_bitmap_t listed =
            set_parse(words_join(words_split(suffix + strlen(tag), "+"), ","), nullptr);
        if (listed && (hosts_alike(host, host_name()) || hosts_alike(host, alias)))
            hwloc_bitmap_or(numbers, numbers, listed);
    }
    return numbers;
}

size_t gpu_hints_count(struct gpu_hints hints, const char *host)
{
    const char *entry = hints.files ? strstr(hints.files, format(",%s-gpu", host)) : nullptr;
    return entry ? words_split(copy_of(entry, 1 + strcspn(entry + 1, ",")), "+").count : 0;
}

static const char *device_list(struct words environment, const char *variables)
{
    const struct words names = words_split(variables, " ");
    const char *list = nullptr;
    for (size_t i = 0; i < names.count && !list; i++)
        list = environment_get(environment, names.at[i]);
    return list;
}

struct gpu_hints gpu_hints_here(void)
{
    struct gpu_hints hints = {.files = torques_grants(), .users = true};
    struct words lists = {};
    for (enum device_kind kind = 0; kind < GPU_KINDS; kind++) {
        const char *list = device_list(process_own_environment(), runtimes[kind].variables);
        if (!list)
            continue;
        words_add(&lists, format("%s=%s", words_split(runtimes[kind].variables, " ").at[0], list));
        /* PBS writes UUIDs, and Torque the numbers that its file has for this host. */
        hwloc_const_bitmap_t listed = set_parse(list, nullptr);
        hwloc_const_bitmap_t granted = numbers_in_grants(hints.files, runtimes[kind].tag);
        hints.users &=
            !strstr(list, "GPU-") && !(listed && granted && hwloc_bitmap_isequal(listed, granted));
    }
    hints.lists = lists.count ? words_join(lists, "\n") : nullptr;
    return hints;
}

/*
 * The list by which this host's scheduler or user grants GPUs. A rank's own variables may be the
 * first host's, forwarded, and so may its daemon's. A UUID can't be mistaken in any case.
 */
static const char *granting_list(enum device_kind kind, const char *first,
                                 const struct words *daemon)
{
    const char *list =
        device_list(daemon ? *daemon : process_own_environment(), runtimes[kind].variables);
    return daemon && list && equal(list, first) && !starts_with(list, "GPU-") ? nullptr : list;
}

/* A GPU that its runtime counts. */
struct counted {
    struct device gpu;
    size_t index, card; /* among the GPUs that the runtime counts, and among their cards */
    size_t number;      /* of its card among all, as Torque counts */
    bool has_siblings;  /* on its card */
};

struct count {
    struct counted *at;
    size_t count;
    bool confined; /* some GPU is denied */
};

static struct count count_gpus(const struct machine *machine, enum device_kind kind)
{
    struct count all = {.at = arena_alloc(machine->devices.count, sizeof *all.at)};
    size_t cards = 0;
    size_t numbers = 0;
    for (size_t i = 0; i < machine->devices.count; i++) {
        const struct device *gpu = &machine->devices.at[i];
        if (gpu->kind != kind)
            continue;
        /* Torque knows nothing of tiles, but AMD's partitions are devices to it. */
        const bool is_tile = kind == GPU_INTEL && gpu->part > 0;
        numbers += !is_tile;
        if (gpu_is_denied(gpu)) {
            all.confined = true;
            continue;
        }
        cards += !is_tile;
        if (is_tile && all.count > 0)
            all.at[all.count - 1].has_siblings = true;
        all.at[all.count] = (struct counted){*gpu, all.count, cards - 1, numbers - 1, is_tile};
        all.count++;
    }
    return all;
}

/* Under Intel's COMPOSITE hierarchy a word is CARD or CARD.TILE, and else an index or a UUID. */
static bool names(const char *word, const struct counted *one, size_t position, bool by_card)
{
    if (starts_with(word, "GPU-"))
        return strncasecmp(one->gpu.name, word, strlen(word)) == 0;
    const struct numbers numbers =
        numbers_parse(words_join(words_split(word, "."), ","), 0, UINT32_MAX);
    return numbers.count > 0 && numbers.at[0] == (by_card ? one->card : position) &&
           (numbers.count == 1 || numbers.at[1] == one->gpu.part);
}

/* Those that a runtime's `list` leaves, in its order. To CUDA, a negative index ends the list. */
static struct count filter(struct count all, const char *list, bool by_card)
{
    struct count left = {.at = arena_alloc(all.count, sizeof *left.at), .confined = all.confined};
    bool *seen = arena_alloc(all.count, sizeof *seen);
    const struct words words = words_split(list, ", ");
    for (size_t i = 0; i < words.count && words.at[i][0] != '-'; i++) {
        for (size_t k = 0; k < all.count; k++) {
            if (!seen[k] && names(words.at[i], &all.at[k], k, by_card)) {
                seen[k] = true;
                left.at[left.count++] = all.at[k];
            }
        }
    }
    return left;
}

static void add_mig_slices(struct grant *grant, const struct machine *machine, const char *list)
{
    const struct words words = words_split(list, ", ");
    for (size_t i = 0; i < words.count; i++)
        if (starts_with(words.at[i], "MIG-"))
            devices_add(&grant->gpus, (struct device){.address = words.at[i],
                                                      .bridges = "",
                                                      .cpus = machine->cpus,
                                                      .package = machine->cpus,
                                                      .name = words.at[i],
                                                      .id = (unsigned)hash_of_string(words.at[i])});
}

static struct device named_as_selected(const struct counted *one, bool by_uuid, bool by_card)
{
    struct device gpu = one->gpu;
    gpu.name = by_uuid && *gpu.name ? gpu.name
               : !by_card           ? format("%zu", one->index)
               : one->has_siblings  ? format("%zu.%u", one->card, gpu.part)
                                    : format("%zu", one->card);
    return gpu;
}

static struct grant granted_of_kind(const struct machine *machine, enum device_kind kind,
                                    struct gpu_hints hints, const struct words *daemon,
                                    bool unshared)
{
    const struct runtime *runtime = &runtimes[kind];
    struct grant grant = {.variable = words_split(runtime->variables, " ").at[0],
                          .also = runtime->also};
    struct count left = count_gpus(machine, kind);
    if (left.count == 0)
        return grant;
    hwloc_const_bitmap_t numbers =
        numbers_in_grants(hints.files ? hints.files : torques_grants(), runtime->tag);
    const char *first = device_list(words_split(hints.lists, "\n"), runtime->variables);
    const char *list = granting_list(kind, first, daemon);
    if (!list && !numbers && !left.confined && !unshared)
        return grant;
    list = !list && hints.users ? first : list;

    const char *hierarchy = getenv("ZE_FLAT_DEVICE_HIERARCHY");
    const bool by_card = kind == GPU_INTEL &&
                         (hierarchy ? equal(hierarchy, "COMPOSITE") : list && strchr(list, '.'));
    if (list)
        left = filter(left, list, by_card);
    /* HIP's own list counts among what ROCR's leaves. */
    const struct words own = process_own_environment();
    if (kind == GPU_AMD && list && environment_get(daemon ? *daemon : own, grant.variable) &&
        device_list(own, HIP_FILTERS))
        left = filter(left, device_list(own, HIP_FILTERS), false);
    /* The user's mask is in the order that is in force, which must then stay. */
    if (kind == GPU_INTEL && list)
        grant.also = "";

    /* Some programs can't read UUIDs, so a grant that came as numbers stays numbers. */
    const bool by_uuid = kind == GPU_NVIDIA && (list ? strstr(list, "GPU-") != nullptr : !numbers);
    for (const struct counted *one = left.at; one < left.at + left.count; one++)
        if (!numbers || hwloc_bitmap_isset(numbers, (unsigned)one->number))
            devices_add(&grant.gpus, named_as_selected(one, by_uuid, by_card));
    add_mig_slices(&grant, machine, list);
    return grant;
}

struct grant gpus_granted(const struct machine *machine, struct gpu_hints hints,
                          const struct words *daemon, bool unshared)
{
    struct grant grant = {};
    for (enum device_kind kind = 0; kind < GPU_KINDS && grant.gpus.count == 0; kind++)
        grant = granted_of_kind(machine, kind, hints, daemon, unshared);
    return grant;
}
