/* MPICH and MVAPICH, and the arguments that Intel MPI's launcher shares with theirs. */
#include "base/bounds.h"
#include "mpi/launcher.h"

static const struct launcher_option options[] = {
    {"n np", 1, ROLE_RANKS},
    {"ppn perhost grr", 1, ROLE_RANKS_PER_HOST},
    {"host hosts hostlist", 1, ROLE_HOSTS},
    {"f hostfile machinefile machine", 1, ROLE_HOST_FILE},
    {"bind-to binding cpu-bind", 1, ROLE_BINDS},
    {"map-by rankmap hosts-group localhost", 1, ROLE_CLASHES},
    {"nolocal skip-launch-node rr", 0, ROLE_CLASHES},
    {"env", 2, ROLE_SETS},
    {"genv", 2, ROLE_SETS_ALL},
    {"genvlist envlist", 1, ROLE_FILTERS},
    {"genvnone envnone", 0, ROLE_FILTERS},
    {"gtool gtoolfile", 1, ROLE_REPLACES_HOOK},
    {"aps mps gdb", 0, ROLE_REPLACES_HOOK},
    {"configfile", 1, ROLE_HOLDS_PROGRAMS},
    {"outfile-pattern errfile-pattern outfile errfile", 1, ROLE_REDIRECTS},
    {"wdir path", 1, ROLE_LOCATES_PROGRAM},
    {"r rsh rmk bootstrap bootstrap-exec bootstrap-exec-args launcher launcher-exec iface demux "
     "topolib membind nameserver usize order-nodes prepend-pattern gpus-per-proc s genvexcl "
     "envexcl memory-alloc-kinds branch-count umask totalnum",
     1, ROLE_OTHER},
    {"v verbose l prepend-rank prepend-timestamp print-all-exitcodes print-rank-map genvall envall "
     "enable-x disable-x disable-auto-cleanup disable-hostname-propagation ordered-output "
     "silent-abort profile prot pmi-port hybrid-hosts check_mpi trace ilp64 noconf",
     0, ROLE_OTHER},
    {0},
};

#define MVAPICH_BINDING                                                                            \
    "MV2_CPU_MAPPING MV2_CPU_BINDING* MV2_ENABLE_AFFINITY MVP_CPU_MAPPING MVP_CPU_BINDING* "       \
    "MVP_ENABLE_AFFINITY"

void hydra_read_line(struct cmdline *line, char **command)
{
    static const struct syntax syntax = {
        .options = options,
        .binding = "I_MPI_PIN* " MVAPICH_BINDING,
        .clashing = "I_MPI_HYDRA_HOST*",
        .hook = "I_MPI_GTOOL",
        .switches = "I_MPI_PIN MV2_ENABLE_AFFINITY MVP_ENABLE_AFFINITY",
    };
    if (equal(getenv("HYDRA_ENV"), "none") || equal(getenv("I_MPI_HYDRA_ENV"), "none"))
        line->blocks_preload = "HYDRA_ENV=none";
    cmdline_read(line, command, &syntax);
}

static bool is_hydra(const struct launcher_file *file)
{
    return starts_with(file->name, "mpiexec.hydra");
}

static bool is_mvapichs_hydra(const struct launcher_file *file)
{
    return is_hydra(file) &&
           (strcasestr(file->path, "mvapich") || launcher_has_sibling(file, "mpiname"));
}

/* For MPICH too: nothing but its directory tells MVAPICH's launcher from MPICH's. */
static void unbind(struct changes *changes)
{
    changes_unset(changes, "HYDRA_BINDING* HYDRA_MAPPING* MV2_CPU_* MVP_CPU_*");
    changes_set(changes, "MV2_ENABLE_AFFINITY", "0");
    changes_set(changes, "MVP_ENABLE_AFFINITY", "0");
}

static const char *export_plan(struct changes *changes, const struct plan *plan,
                               const struct export_context *context)
{
    (void)context;
    struct words domains = {0};
    for (size_t rank = 0; rank < plan->ranks; rank++)
        words_add(&domains, set_spell_out(plan->domains[rank].cpus, "+"));
    const char *binding = format("user:%s", words_join(domains, ","));
    if (strlen(binding) > MAX_VARIABLE_BYTES)
        return "they are too long for a variable";
    unbind(changes);
    changes_set(changes, "HYDRA_BINDING", binding);
    return NULL;
}

const struct mpi mpi_mpich = {
    .name = "mpich",
    .recognises = is_hydra,
    .read_line = hydra_read_line,
    .host_variables = "HYDRA_HOST_FILE HYDRA_CONFIG_FILE",
    .daemon_per_run = true,
    .export_plan = export_plan,
    .unbind = unbind,
    .settle_rank = unbind,
    .forwards_preload = true,
};

const struct mpi mpi_mvapich = {
    .name = "mvapich",
    .recognises = is_mvapichs_hydra,
    .read_line = hydra_read_line,
    .host_variables = "HYDRA_HOST_FILE HYDRA_CONFIG_FILE",
    .daemon_per_run = true,
    .export_plan = export_plan,
    .unbind = unbind,
    .settle_rank = unbind,
    .forwards_preload = true,
};

static bool is_mpirun_rsh(const struct launcher_file *file)
{
    return equal(file->name, "mpirun_rsh");
}

/* mpirun_rsh [OPTIONS] -np N {HOST... | -hostfile FILE} [NAME=VALUE...] PROGRAM */
static void read_rsh_line(struct cmdline *line, char **command)
{
    static const struct launcher_option rsh_options[] = {
        {"n np", 1, ROLE_RANKS},
        {"ppn", 1, ROLE_RANKS_PER_HOST},
        {"hostfile", 1, ROLE_HOST_FILE},
        {"export export-all", 0, ROLE_FORWARDS},
        {"config", 1, ROLE_HOLDS_PROGRAMS},
        {"sg", 1, ROLE_OTHER},
        {"rsh ssh v show legacy", 0, ROLE_OTHER},
        {0},
    };
    static const struct syntax syntax = {rsh_options, MVAPICH_BINDING, "", "",
                                         "MV2_ENABLE_AFFINITY MVP_ENABLE_AFFINITY"};
    line->blocks_preload = "mpirun_rsh without -export";
    cmdline_read(line, command, &syntax);

    struct segment *segment = &line->segments[0];
    char **word = segment->program;
    if (!word)
        return;
    for (size_t i = 0; line->host_files.count == 0 && i < segment->ranks && word < segment->end;
         i++)
        words_add(&line->host_lists, *word++);
    while (word < segment->end && strchr(*word, '='))
        cmdline_add_setting(line, *word++, &syntax);
    segment->program = word < segment->end ? word : NULL;
}

const struct mpi mpi_mvapich_rsh = {
    .name = "mvapich",
    .recognises = is_mpirun_rsh,
    .read_line = read_rsh_line,
    .host_variables = "",
    .unbind = unbind,
    .forwards_preload = true,
};
