/* Intel MPI, today's and that of the MPD years. */
#include "base/arena.h"
#include "base/bounds.h"
#include "base/file.h"
#include "host/program.h"
#include "mpi/launcher.h"

/* mpirun is a script of Intel's, which a site may have replaced with one of its own. */
static bool is_intels_launcher(const struct launcher_file *file)
{
    if (!is_among(file->name, "mpirun* mpiexec*"))
        return false;
    const char *script = program_script_text(file->path);
    return starts_with(file->name, "mpiexec.hydra") || (script && strstr(script, "I_MPI_"));
}

static bool is_current(const struct launcher_file *file)
{
    return is_intels_launcher(file) && launcher_has_sibling(file, "hydra_bstrap_proxy");
}

static bool is_old(const struct launcher_file *file)
{
    return is_intels_launcher(file) &&
           (launcher_has_sibling(file, "pmi_proxy") || launcher_has_sibling(file, "mpdboot"));
}

/* A stale list would beat the masks under 2021.14 and before. */
#define NO_PINNING                                                                                 \
    "I_MPI_PIN* I_MPI_PIN_PROCS I_MPI_PIN_PROCESSOR_LIST I_MPI_PIN_PROCESSOR_EXCLUDE_LIST"

#define PROGRESS_CPUS "I_MPI_ASYNC_PROGRESS_PIN"

/* It binds its progress threads to the host's last CPUs, and aborts if the cpuset lacks those. */
static size_t progress_threads(void)
{
    const char *value = getenv("I_MPI_ASYNC_PROGRESS");
    size_t count = 1;
    parse_number(getenv("I_MPI_ASYNC_PROGRESS_THREADS"), 256, &count);
    return value && is_among(lower_case(value), "1 on yes enable true") ? count : 0;
}

/* Adds a rank's part of the list: a CPU for each progress thread, from the end of its domain. */
static void add_progress_cpus(struct words *list, hwloc_const_bitmap_t domain)
{
    const struct words cpus = words_split(set_spell_out(domain, ","), ",");
    for (size_t i = 0; i < progress_threads(); i++)
        words_add(list, cpus.at[cpus.count - 1 - i % cpus.count]);
}

void mpis_confine_threads(hwloc_const_bitmap_t domain, hwloc_const_bitmap_t share, size_t ranks,
                          struct changes *changes, struct messages *messages)
{
    const char *named = getenv(PROGRESS_CPUS);
    hwloc_const_bitmap_t cpus = named ? set_parse(named, nullptr) : nullptr;
    if (progress_threads() == 0 || (cpus && hwloc_bitmap_isincluded(cpus, share)))
        return;
    if (named)
        tell_here(messages, MESSAGE_REPLACED,
                  "overriding " PROGRESS_CPUS "=%.80s, as the job's CPUs are %s", named,
                  set_format(share));
    /* A rank reads only its own part of the list, so every part can be this one's. */
    struct words list = {};
    while (ranks-- > 0)
        add_progress_cpus(&list, domain);
    changes_set(changes, PROGRESS_CPUS, words_join(list, ","));
}

static const char *hex_mask(hwloc_const_bitmap_t cpus)
{
    char *mask = nullptr;
    hwloc_bitmap_taskset_asprintf(&mask, cpus);
    return arena_adopt(mask, free);
}

static const char *export_masks(struct changes *changes, const struct plan *plan, bool with_0x)
{
    if (plan->crowding == CROWDING_SHARED_CPUS)
        return "Intel MPI's domains may not overlap";
    struct text masks = {};
    struct words progress = {};
    for (size_t rank = 0; rank < plan->ranks; rank++) {
        add_progress_cpus(&progress, plan->domains[rank].cpus);
        text_add(&masks, "%c%s", rank ? ',' : '[',
                 hex_mask(plan->domains[rank].cpus) + (with_0x ? 0 : strlen("0x")));
        if (masks.length > MAX_VARIABLE_BYTES)
            return "they are too long for a variable";
    }
    changes_add_settings(changes, format(NO_PINNING " I_MPI_PIN_DOMAIN=%s]", masks.chars));
    if (progress.count > 0 && !getenv(PROGRESS_CPUS))
        changes_set(changes, PROGRESS_CPUS, words_join(progress, ","));
    return nullptr;
}

static const char *export_current(struct changes *changes, const struct plan *plan,
                                  const struct export_context *)
{
    return export_masks(changes, plan, true);
}

static const char *export_old(struct changes *changes, const struct plan *plan,
                              const struct export_context *)
{
    if (file_exists("mpd.hosts"))
        return "MPD takes further hosts from mpd.hosts";
    struct words cpus = {};
    for (size_t rank = 0; rank < plan->ranks; rank++) {
        if (set_size(plan->domains[rank].cpus) > 1)
            return export_masks(changes, plan, false);
        words_add(&cpus, set_format(plan->domains[rank].cpus));
    }
    const char *list = words_join(cpus, ",");
    if (strlen(list) > MAX_VARIABLE_BYTES)
        return "they are too long for a variable";
    changes_add_settings(changes, format(NO_PINNING " I_MPI_PIN_PROCS=%s", list));
    return nullptr;
}

/* Entries don't chain, so a user's tool keeps the variable. The preload library works beside it. */
static bool hook(struct changes *changes, const char *agent, const struct launcher_file *,
                 const char *guard)
{
    const char *users_tool = getenv("I_MPI_GTOOL");
    if ((users_tool && *users_tool) || guard)
        return false;
    changes_set(changes, "I_MPI_GTOOL", format("%s:all", agent));
    return true;
}

/* Old releases bind inside MPI_Init unless told not to. */
static void settle_rank(struct changes *changes)
{
    if (variable_among("I_MPI_PIN I_MPI_PIN_DOMAIN I_MPI_PIN_PROCS") &&
        !equal(getenv("I_MPI_PIN"), "off"))
        changes_set(changes, "I_MPI_PIN", "disable");
}

bool intel_selects_dapl(void)
{
    const char *fabrics = getenv("I_MPI_FABRICS");
    const char *choices = getenv("I_MPI_FABRICS_LIST");
    const char *device = getenv("I_MPI_DEVICE");
    return fabrics   ? strstr(fabrics, "dapl") != nullptr
           : choices ? starts_with(choices, "dapl")
           : device  ? is_among(device, "rdma* rdssm*")
                     : getenv("I_MPI_DAPL_PROVIDER") != nullptr;
}

/* A machine file beats -ppn, and so does the job's node file unless the line names hosts. */
static void read_current_line(struct cmdline *line, char **command)
{
    parse_number(getenv("I_MPI_PERHOST"), MAX_LOCAL_RANKS, &line->ranks_per_host);
    hydra_read_line(line, command);
    const char *respects = getenv("I_MPI_JOB_RESPECT_PROCESS_PLACEMENT");
    bool ignored = getenv("PBS_NODEFILE") && line->host_lists.count + line->host_files.count == 0 &&
                   !(respects && is_among(respects, "0 no off disable"));
    for (char **word = command; word != line->segments[0].program && *word; word++)
        ignored |= is_among(*word, "-machine* --machine*");
    if (ignored)
        line->ranks_per_host = 0;
}

const struct mpi mpi_intel = {
    .name = "intel",
    .recognises = is_current,
    .read_line = read_current_line,
    .syntax = &hydra_syntax,
    .inherited = hydra_inherited,
    .host_variables = "I_MPI_HYDRA_HOST_FILE I_MPI_HYDRA_HOSTS_GROUP",
    .host_form = HOSTS_FILE,
    .hosts_option = "-machinefile",
    .per_host_option = "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT=0 and -ppn",
    .export_plan = export_current,
    .unbinding = NO_PINNING " I_MPI_PIN=off",
    .hook = hook,
    .hook_variable = "I_MPI_GTOOL",
    .settle_rank = settle_rank,
    .forwards_preload = true,
};

const struct mpi mpi_intel4 = {
    .name = "intel4",
    .recognises = is_old,
    .read_line = hydra_read_line,
    .syntax = &hydra_syntax,
    .inherited = hydra_inherited,
    .host_variables = "I_MPI_HYDRA_HOST_FILE",
    .host_form = HOSTS_FILE,
    .hosts_option = "-machinefile",
    .per_host_option = "-perhost",
    .export_plan = export_old,
    .unbinding = NO_PINNING " I_MPI_PIN=disable",
    .forwards_preload = true,
};
