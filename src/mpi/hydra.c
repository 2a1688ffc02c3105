/* MPICH and MVAPICH, and the arguments that Intel MPI's launcher shares with theirs. */
#include "base/bounds.h"
#include "base/file.h"
#include "mpi/launcher.h"

static const struct launcher_option options[] = {
    {"h help V version info", 0, ROLE_ASKS, nullptr},
    {"n np", 1, ROLE_RANKS, nullptr},
    {"ppn perhost grr", 1, ROLE_RANKS_PER_HOST, nullptr},
    {"rr", 0, ROLE_RANKS_PER_HOST, "1"},
    {"host hosts hostlist", 1, ROLE_HOSTS, nullptr},
    {"f hostfile machinefile machine", 1, ROLE_HOST_FILE, nullptr},
    {"bind-to binding cpu-bind", 1, ROLE_BINDS, nullptr},
    {"map-by", 1, ROLE_MAPS, nullptr},
    {"rankmap hosts-group localhost order-nodes", 1, ROLE_MOVES, nullptr},
    {"nolocal skip-launch-node", 0, ROLE_MOVES, nullptr},
    {"env", 2, ROLE_SETS, nullptr},
    {"genv", 2, ROLE_SETS_ALL, nullptr},
    {"genvlist envlist", 1, ROLE_FILTERS, nullptr},
    {"genvnone envnone", 0, ROLE_FILTERS, nullptr},
    {"gtool gtoolfile", 1, ROLE_REPLACES_HOOK, nullptr},
    {"aps mps gdb", 0, ROLE_REPLACES_HOOK, nullptr},
    {"configfile", 1, ROLE_HOLDS_PROGRAMS, nullptr},
    {"outfile-pattern errfile-pattern outfile errfile", 1, ROLE_REDIRECTS, nullptr},
    {"wdir gwdir path gpath", 1, ROLE_LOCATES_PROGRAM, nullptr},
    {"r rsh rmk bootstrap bootstrap-exec bootstrap-exec-args launcher launcher-exec iface demux "
     "topolib membind nameserver usize prepend-pattern gpus-per-proc s genvexcl envexcl "
     "memory-alloc-kinds branch-count umask gumask totalnum tune gdb-args pmi-connect hostos",
     1, ROLE_OTHER, nullptr},
    {"v verbose d l prepend-rank prepend-timestamp print-all-exitcodes exitinfo print-rank-map "
     "genvall envall enable-x disable-x disable-auto-cleanup disable-hostname-propagation "
     "ordered-output silent-abort profile prot pmi-port hybrid-hosts check check_mpi trace ilp64 "
     "noconf cleanup envuser genvuser",
     0, ROLE_OTHER, nullptr},
    /* Intel MPI's fabrics, up to its release 2018. */
    {"psm PSM psm2 PSM2 ib IB dapl DAPL rdma RDMA ofi OFI mx MX tcp TCP", 0, ROLE_OTHER, nullptr},
    {},
};

static bool read_mapping(struct cmdline *line, const char *value)
{
    return equal(value, "none") || cmdline_read_unit(value, &line->mapping);
}

const struct syntax hydra_syntax = {
    .options = options,
    .reader = READ_BY_HYDRA,
    .mapping = "HYDRA_MAPPING",
    .moving = "I_MPI_HYDRA_HOST*",
    .hook = "I_MPI_GTOOL",
    .read_mapping = read_mapping,
};

void hydra_read_line(struct cmdline *line, char **command)
{
    if (equal(getenv("HYDRA_ENV"), "none") || equal(getenv("I_MPI_HYDRA_ENV"), "none"))
        line->blocks_preload = "HYDRA_ENV=none";
    cmdline_read(line, command, &hydra_syntax);
}

struct words hydra_inherited(void)
{
    const char *path = getenv("HYDRA_CONFIG_FILE");
    if (!path && getenv("HOME"))
        path = format("%s/.mpiexec.hydra.conf", getenv("HOME"));
    const char *text = path ? file_read(path, 1 << 16).chars : nullptr;
    const bool binds = text && (strstr(text, "-bind") || strstr(text, "_PIN"));
    return words_split(binds ? format("HYDRA_BINDING=(in %s)", path) : nullptr, "\n");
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
#define UNBINDING                                                                                  \
    "HYDRA_BINDING* HYDRA_MAPPING* MV2_CPU_* MVP_CPU_* MV2_ENABLE_AFFINITY=0 "                     \
    "MVP_ENABLE_AFFINITY=0"

static const char *export_plan(struct changes *changes, const struct plan *plan,
                               const struct export_context *)
{
    struct words domains = {};
    for (size_t rank = 0; rank < plan->ranks; rank++)
        words_add(&domains, set_spell_out(plan->domains[rank].cpus, "+"));
    const char *binding = format("user:%s", words_join(domains, ","));
    if (strlen(binding) > MAX_VARIABLE_BYTES)
        return "they are too long for a variable";
    changes_add_settings(changes, UNBINDING);
    changes_set(changes, "HYDRA_BINDING", binding);
    return nullptr;
}

/* MVAPICH ships MPICH's launcher, so their rows differ only in how each is told. */
#define HYDRA_ROW                                                                                  \
    .read_line = hydra_read_line, .syntax = &hydra_syntax, .inherited = hydra_inherited,           \
    .host_variables = "HYDRA_HOST_FILE HYDRA_CONFIG_FILE", .per_host_option = "-ppn",              \
    .host_form = HOSTS_LIST, .hosts_option = "-hosts", .daemon_per_run = true,                     \
    .binds_nothing = true, .export_plan = export_plan, .unbinding = UNBINDING,                     \
    .forwards_preload = true

const struct mpi mpi_mpich = {.name = "mpich", .recognises = is_hydra, HYDRA_ROW};
const struct mpi mpi_mvapich = {.name = "mvapich", .recognises = is_mvapichs_hydra, HYDRA_ROW};

static bool is_mpirun_rsh(const struct launcher_file *file)
{
    return equal(file->name, "mpirun_rsh");
}

/* Under PBS the hosts may be left out, and then the program comes at once. */
static bool starts_with_hosts(const struct cmdline *line, const struct segment *segment)
{
    if (line->host_files.count > 0 || segment->ranks >= (size_t)(segment->end - segment->program))
        return false;
    for (size_t i = 0; i < segment->ranks; i++)
        if (strpbrk(segment->program[i], "/=") || *segment->program[i] == '-' ||
            cmdline_find_program(line, segment->program[i]))
            return false;
    return true;
}

/* mpirun_rsh [OPTIONS] -np N [HOST... | -hostfile FILE] [NAME=VALUE...] PROGRAM */
static void read_rsh_line(struct cmdline *line, char **command)
{
    static const struct launcher_option rsh_options[] = {
        {"h help v", 0, ROLE_ASKS, nullptr},
        {"n np", 1, ROLE_RANKS, nullptr},
        {"ppn", 1, ROLE_RANKS_PER_HOST, nullptr},
        {"hostfile", 1, ROLE_HOST_FILE, nullptr},
        {"export export-all", 0, ROLE_FORWARDS, nullptr},
        {"config", 1, ROLE_HOLDS_PROGRAMS, nullptr},
        {"sg", 1, ROLE_OTHER, nullptr},
        {"rsh ssh show legacy", 0, ROLE_OTHER, nullptr},
        {},
    };
    static const struct syntax rsh_syntax = {.options = rsh_options, .reader = READ_BY_HYDRA};
    line->blocks_preload = "mpirun_rsh without -export";
    cmdline_read(line, command, &rsh_syntax);

    struct segment *segment = &line->segments[0];
    char **word = segment->program;
    if (!word)
        return;
    if (starts_with_hosts(line, segment))
        for (size_t i = 0; i < segment->ranks; i++)
            words_add(&line->host_lists, *word++);
    while (word < segment->end && strchr(*word, '='))
        cmdline_add_setting(line, *word++, &rsh_syntax);
    segment->program = word < segment->end ? word : nullptr;
}

const struct mpi mpi_mvapich_rsh = {
    .name = "mvapich",
    .recognises = is_mpirun_rsh,
    .read_line = read_rsh_line,
    .syntax = &hydra_syntax,
    .host_form = HOSTS_FILE,
    .hosts_option = "-hostfile",
    .per_host_option = "-ppn",
    .unbinding = UNBINDING,
    .forwards_preload = true,
};
