/* Cray PALS, from its public manual. */
#include "base/bounds.h"
#include "mpi/launcher.h"

static const struct launcher_option options[] = {
    {"h help V version", 0, ROLE_ASKS, nullptr},
    {"n np", 1, ROLE_RANKS, nullptr},
    {"ppn", 1, ROLE_RANKS_PER_HOST, nullptr},
    {"host hosts hostlist", 1, ROLE_HOSTS, nullptr},
    {"f hostfile", 1, ROLE_HOST_FILE, nullptr},
    {"cpu-bind d depth", 1, ROLE_BINDS, nullptr},
    {"gpu-bind", 1, ROLE_BINDS_GPUS, nullptr},
    {"soft", 1, ROLE_MOVES, nullptr},
    {"env", 2, ROLE_SETS, nullptr},
    {"genv", 2, ROLE_SETS_ALL, nullptr},
    {"envlist genvlist", 1, ROLE_FILTERS, nullptr},
    {"envnone genvnone", 0, ROLE_FILTERS, nullptr},
    {"configfile", 1, ROLE_HOLDS_PROGRAMS, nullptr},
    {"wdir path", 1, ROLE_LOCATES_PROGRAM, nullptr},
    {"mem-bind arch file umask pmi rlimits procinfo-file include-tasks exclude-tasks", 1,
     ROLE_OTHER, nullptr},
    {"v verbose l label no-label line-buffer no-line-buffer transfer no-transfer envall genvall "
     "abort-on-failure no-abort-on-failure exclusive shared sstartup no-sstartup no-vni "
     "single-node-vni",
     0, ROLE_OTHER, nullptr},
    {},
};

static const struct syntax syntax = {.options = options, .reader = READ_BY_PALS};

static void read_line(struct cmdline *line, char **command)
{
    parse_number(getenv("PALS_PPN"), MAX_LOCAL_RANKS, &line->ranks_per_host);
    cmdline_read(line, command, &syntax);
    if (line->segments[0].ranks == 0)
        parse_number(getenv("PALS_NRANKS"), MAX_JOB_RANKS, &line->segments[0].ranks);
}

static bool recognises(const struct launcher_file *file)
{
    return is_among(file->name, "mpiexec mpirun") &&
           (strstr(file->path, "/pals/") || launcher_has_sibling(file, "palsstat"));
}

const struct mpi mpi_pals = {
    .name = "pals",
    .recognises = recognises,
    .read_line = read_line,
    .syntax = &syntax,
    .host_variables = "PALS_HOSTLIST PALS_HOSTFILE",
    .host_form = HOSTS_FILE,
    .hosts_option = "--hostfile",
    .per_host_option = "--ppn",
    .unbinding = "PALS_CPU_BIND=none",
    .forwards_preload = true,
};
