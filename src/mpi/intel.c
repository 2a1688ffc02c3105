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
static void forget_pinning(struct changes *changes)
{
    changes_unset(changes, "I_MPI_PIN* I_MPI_PIN_PROCS I_MPI_PIN_PROCESSOR_LIST "
                           "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST");
}

static const char *hex_mask(hwloc_const_bitmap_t cpus)
{
    char *mask = NULL;
    hwloc_bitmap_taskset_asprintf(&mask, cpus);
    return arena_adopt(mask, free);
}

static const char *export_masks(struct changes *changes, const struct plan *plan, bool with_0x)
{
    if (plan->crowding == CROWDING_SHARED_CPUS)
        return "Intel MPI's domains may not overlap";
    struct text masks = {0};
    for (size_t rank = 0; rank < plan->ranks; rank++) {
        text_add(&masks, "%c%s", rank ? ',' : '[',
                 hex_mask(plan->domains[rank].cpus) + (with_0x ? 0 : strlen("0x")));
        if (masks.length > MAX_VARIABLE_BYTES)
            return "they are too long for a variable";
    }
    forget_pinning(changes);
    changes_set(changes, "I_MPI_PIN_DOMAIN", format("%s]", masks.chars));
    return NULL;
}

static const char *export_current(struct changes *changes, const struct plan *plan,
                                  const struct export_context *context)
{
    (void)context;
    return export_masks(changes, plan, true);
}

static const char *export_old(struct changes *changes, const struct plan *plan,
                              const struct export_context *context)
{
    (void)context;
    if (file_exists("mpd.hosts"))
        return "MPD takes further hosts from mpd.hosts";
    struct words cpus = {0};
    for (size_t rank = 0; rank < plan->ranks; rank++) {
        if (set_size(plan->domains[rank].cpus) > 1)
            return export_masks(changes, plan, false);
        words_add(&cpus, set_format(plan->domains[rank].cpus));
    }
    const char *list = words_join(cpus, ",");
    if (strlen(list) > MAX_VARIABLE_BYTES)
        return "they are too long for a variable";
    forget_pinning(changes);
    changes_set(changes, "I_MPI_PIN_PROCS", list);
    return NULL;
}

static void unbind_current(struct changes *changes)
{
    forget_pinning(changes);
    changes_set(changes, "I_MPI_PIN", "off");
}

static void unbind_old(struct changes *changes)
{
    forget_pinning(changes);
    changes_set(changes, "I_MPI_PIN", "disable");
}

/* Entries don't chain, so a user's tool keeps the variable. The preload library works beside it. */
static bool hook(struct changes *changes, const char *agent, const struct launcher_file *file,
                 const char *guard)
{
    (void)file;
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
    changes_unset(changes, "I_MPI_PIN_DOMAIN* I_MPI_PIN_PROCS*");
}

bool intel_selects_dapl(void)
{
    const char *fabrics = getenv("I_MPI_FABRICS");
    const char *choices = getenv("I_MPI_FABRICS_LIST");
    const char *device = getenv("I_MPI_DEVICE");
    return fabrics   ? strstr(fabrics, "dapl") != NULL
           : choices ? starts_with(choices, "dapl")
           : device  ? is_among(device, "rdma* rdssm*")
                     : getenv("I_MPI_DAPL_PROVIDER") != NULL;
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
    .per_host_option = "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT=0 and -ppn",
    .export_plan = export_current,
    .unbind = unbind_current,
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
    .per_host_option = "-perhost",
    .export_plan = export_old,
    .unbind = unbind_old,
    .forwards_preload = true,
};
