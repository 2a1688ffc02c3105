#include "pbs/gpu_grant.h"

#include "base/arena.h"
#include "base/bounds.h"
#include "base/file.h"
#include "base/message.h"
#include "host/process.h"
#include "pbs/job.h"

static const struct runtime {
    const char *variables; /* that name devices; pbspin sets the first */
    const char *also;      /* makes an index mean what pbspin means, or drops a second filter */
    const char *tag;       /* in Torque's files */
} runtimes[GPU_KINDS] = {
    [GPU_NVIDIA] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER=PCI_BUS_ID", "-gpu"},
    [GPU_AMD] = {"ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES",
                 "HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL", "-gpu"},
    [GPU_INTEL] = {"ZE_AFFINITY_MASK",
                   "ZE_ENABLE_PCI_ID_DEVICE_ORDER=1 ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE", "-gpu"},
    [GPU_PHI] = {"OFFLOAD_DEVICES", "", "-mic"},
};

/* "n1-gpu0", "n1-gpu1" as "n1-gpu0+1", to fit thousands of hosts in a hook. NULL without files. */
static const char *torques_grants(void)
{
    static const char *const names[] = {"PBS_GPUFILE", "PBS_MICFILE"};
    struct text grants = {0};
    for (size_t file = 0; file < COUNT_OF(names); file++) {
        const char *path = getenv(names[file]);
        const char *content = path ? file_read(path, MAX_GPU_FILE_BYTES).chars : NULL;
        const struct words lines = words_split(content, " \t\r\n");
        const char *previous = NULL;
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

/* The numbers that Torque granted here, or NULL if it grants no devices of this sort anywhere. */
static hwloc_bitmap_t numbers_in_grants(const char *grants, const char *tag)
{
    if (!grants || !strstr(grants, tag))
        return NULL;
    const char *alias = job_hosts().spelling ? job_hosts().spelling : host_name();
    hwloc_bitmap_t numbers = set_new();
    const struct words entries = words_split(grants, ",");
    for (size_t i = 0; i < entries.count; i++) {
        const char *suffix = strrchr(entries.at[i], '-');
        if (!suffix || !starts_with(suffix, tag))
            continue;
        const char *host = copy_of(entries.at[i], (size_t)(suffix - entries.at[i]));
        hwloc_const_bitmap_t listed =
            set_parse(words_join(words_split(suffix + strlen(tag), "+"), ","), NULL);
        if (listed && (hosts_alike(host, host_name()) || hosts_alike(host, alias)))
            hwloc_bitmap_or(numbers, numbers, listed);
    }
    return numbers;
}

static const char *device_list(struct words environment, enum gpu_kind kind)
{
    const struct words names = words_split(runtimes[kind].variables, " ");
    const char *list = NULL;
    for (size_t i = 0; i < names.count && !list; i++)
        list = environment_get(environment, names.at[i]);
    return list;
}

static const char *fingerprint(struct words environment)
{
    struct text lists = {0};
    for (enum gpu_kind kind = 0; kind < GPU_KINDS; kind++) {
        const char *list = device_list(environment, kind);
        text_add(&lists, "%s;", list ? list : "");
    }
    return format("%x", (unsigned)hash_of(lists.chars, lists.length));
}

struct gpu_hints gpu_hints_here(bool in_job)
{
    return (struct gpu_hints){torques_grants(),
                              in_job ? fingerprint(process_own_environment()) : NULL};
}

/*
 * A rank's own variables may be the first host's, forwarded. Its daemon has what this host's
 * scheduler set, unless that too is the first host's; a UUID can't be mistaken in any case.
 */
static const char *trusted_list(enum gpu_kind kind, struct gpu_hints hints,
                                const struct words *daemon)
{
    if (!daemon)
        return device_list(process_own_environment(), kind);
    const char *list = device_list(*daemon, kind);
    const bool copied = equal(fingerprint(*daemon), hints.lists);
    return list && (!copied || starts_with(list, "GPU-")) ? list : NULL;
}

static void grant(struct gpus *granted, struct gpu gpu, enum gpu_kind kind, const char *name,
                  const char *also)
{
    const char *variable = words_split(runtimes[kind].variables, " ").at[0];
    gpu.settings = format("%s=%s %s", variable, name, also);
    for (size_t i = 0; i < granted->count; i++)
        if (equal(granted->at[i].settings, gpu.settings))
            return;
    granted->at = arena_grow(granted->at, granted->count, sizeof *granted->at);
    granted->at[granted->count++] = gpu;
}

/* Grants the devices that `word` of a list names, or with NULL all, if Torque's `numbers` agree. */
static void grant_named(struct gpus *granted, struct gpus found, enum gpu_kind kind,
                        const char *word, hwloc_const_bitmap_t numbers)
{
    size_t wanted = SIZE_MAX;
    if (word)
        parse_number(copy_of(word, strcspn(word, ".")), SIZE_MAX, &wanted);
    for (size_t i = 0, index = 0; i < found.count; index += !found.at[i++].denied) {
        const struct gpu gpu = found.at[i];
        const bool named = !word || wanted == index ||
                           (gpu.uuid && starts_with(word, "GPU-") && starts_with(gpu.uuid, word));
        if (!named || gpu.denied || (numbers && !hwloc_bitmap_isset(numbers, (unsigned)i)))
            continue;
        /* Intel's words may name a tile, and mean what the hierarchy in force says. */
        if (word && kind == GPU_INTEL)
            grant(granted, gpu, kind, word, "");
        else
            grant(granted, gpu, kind,
                  kind == GPU_NVIDIA && gpu.uuid ? gpu.uuid : format("%zu", index),
                  runtimes[kind].also);
    }
}

static struct gpus granted_of_kind(const struct machine *machine, enum gpu_kind kind,
                                   struct gpu_hints hints, const struct words *daemon,
                                   bool unshared)
{
    struct gpus granted = {0};
    const struct gpus found = gpus_find(machine, kind, machine->live);
    if (found.count == 0)
        return granted;
    const char *grants = hints.files;
    hwloc_const_bitmap_t numbers =
        numbers_in_grants(grants ? grants : torques_grants(), runtimes[kind].tag);
    const char *list = trusted_list(kind, hints, daemon);

    /* To CUDA, an invalid index ends the list. */
    const struct words words = words_split(list, ", ");
    for (size_t i = 0; i < words.count && words.at[i][0] != '-'; i++) {
        if (starts_with(words.at[i], "MIG-"))
            grant(&granted,
                  (struct gpu){.address = words.at[i],
                               .cpus = machine->cpus,
                               .id = (unsigned)hash_of_string(words.at[i])},
                  kind, words.at[i], "");
        grant_named(&granted, found, kind, words.at[i], numbers);
    }
    bool confined = false;
    for (size_t i = 0; i < found.count; i++)
        confined |= found.at[i].denied;
    if (!list && (numbers || confined || unshared))
        grant_named(&granted, found, kind, NULL, numbers);
    return granted;
}

struct gpus gpus_granted(const struct machine *machine, struct gpu_hints hints,
                         const struct words *daemon, bool unshared)
{
    struct gpus granted = {0};
    for (enum gpu_kind kind = 0; kind < GPU_KINDS && granted.count == 0; kind++)
        granted = granted_of_kind(machine, kind, hints, daemon, unshared);
    return granted;
}
