/* Open MPI: ORTE up to 4, PRRTE from 5. Each ignores the other's variables, so both are set. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "host/program.h"
#include "mpi/hosts.h"
#include "mpi/launcher.h"

static const struct launcher_option options[] = {
    {"n np c", 1, ROLE_RANKS},
    {"N npernode", 1, ROLE_RANKS_PER_HOST},
    {"H host", 1, ROLE_HOSTS},
    {"hostfile machinefile default-hostfile", 1, ROLE_HOST_FILE},
    {"bind-to rankfile rf cpu-set cpu-list slot-list cpus-per-proc cpus-per-rank", 1, ROLE_BINDS},
    {"bind-to-core bind-to-socket", 0, ROLE_BINDS},
    {"map-by", 1, ROLE_MAPS},
    {"rank-by npersocket ppr tune am hnp add-host add-hostfile", 1, ROLE_CLASHES},
    {"nolocal pernode bynode byslot bycore bysocket loadbalance bind-to-none use-hwthread-cpus "
     "nooversubscribe",
     0, ROLE_CLASHES},
    {"x", 1, ROLE_SETS},
    {"mca gmca omca prtemca pmixmca gpmixmca", 2, ROLE_SETS_ALL},
    {"app", 1, ROLE_HOLDS_PROGRAMS},
    {"output-filename output xml-file xterm", 1, ROLE_REDIRECTS},
    {"path wdir wd", 1, ROLE_LOCATES_PROGRAM},
    {"prefix stdin timeout display launch-agent report-pid report-uri ompi-server personality "
     "preload-files max-restarts tmpdir",
     1, ROLE_OTHER},
    {"oversubscribe allow-run-as-root report-bindings display-map display-allocation "
     "display-devel-map display-topo tag-output timestamp-output merge-stderr-to-stdout noprefix "
     "q quiet v verbose d debug-daemons leave-session-attached hetero-nodes enable-recovery "
     "get-stack-traces report-state-on-timeout show-progress novm",
     0, ROLE_OTHER},
    {0},
};

static void read_line(struct cmdline *line, char **command)
{
    static const struct syntax syntax = {
        .options = options,
        .binding = "hwloc_base_binding_policy hwloc_default_binding_policy hwloc_base_cpu_* "
                   "hwloc_default_cpu_list hwloc_base_slot_list hwloc_base_bind_to_* "
                   "rmaps_rank_file_path orte_rankfile rmaps_base_cpus_per_* mpi_paffinity_alone",
        .clashing = "rmaps* hwloc* ras* orte_default_* prte_default_*",
        .hook = "orte_fork_agent odls_base_exec_agent",
    };
    cmdline_read(line, command, &syntax);
    /* To Open MPI this is a mapping policy, and so no company for a rank file. */
    if (line->ranks_per_host)
        line->clashes = "-npernode";
}

/* Version 5 gives the first segment's -x to those that have none of their own. */
static void read_prrte_line(struct cmdline *line, char **command)
{
    read_line(line, command);
    line->threads = line->segments[0].threads;
}

static bool is_orte(const struct launcher_file *file)
{
    return equal(file->name, "orterun");
}

static bool is_prrte(const struct launcher_file *file)
{
    return is_among(file->name, "prte prterun") ||
           (starts_with(file->name, "mpirun") && !equal(file->name, "mpirun_rsh") &&
            launcher_has_sibling(file, "ompi_info") && !program_script_text(file->path));
}

static void forget_binding(struct changes *changes)
{
    changes_unset(changes, "OMPI_MCA_rmaps_rank_file_* OMPI_MCA_orte_rankfile* "
                           "OMPI_MCA_hwloc_base_cpu_* OMPI_MCA_hwloc_base_slot_list* "
                           "OMPI_MCA_hwloc_base_bind_to_* OMPI_MCA_mpi_paffinity_alone* "
                           "PRTE_MCA_hwloc_default_cpu_list*");
}

static bool has_default_hosts(const struct launcher_file *file)
{
    const char *path = format("%s/../etc/openmpi-default-hostfile", file->directory);
    path = file_exists(path) ? path : "/etc/openmpi/openmpi-default-hostfile";
    struct hosts hosts = {0};
    hosts_add_file(&hosts, path, host_name());
    return hosts.others && file_exists(path);
}

/* An open file that has no name, so that nothing is left behind. Returns its path, or NULL. */
static const char *inherited_file(struct text content)
{
    const int fd = memfd_create("pbspin-rank-file", MFD_CLOEXEC);
    const bool written =
        fd >= 0 && write(fd, content.chars, content.length) == (ssize_t)content.length;
    /* Well above the standard streams, in case one of them is closed. */
    const int inherited = written ? fcntl(fd, F_DUPFD, 10) : -1;
    if (fd >= 0)
        close(fd);
    const char *path = format("/dev/fd/%d", inherited);
    return file_exists(path) ? path : NULL;
}

static bool export_rank_file(struct changes *changes, const struct plan *plan,
                             const struct export_context *context)
{
    if (context->for_shell || plan->crowding == CROWDING_SHARED_CPUS ||
        !equal(percent_encode(context->host), context->host) || has_default_hosts(context->file))
        return false;
    struct text lines = {0};
    for (size_t rank = 0; rank < plan->ranks; rank++)
        text_add(&lines, "rank %zu=%s slot=%s\n", rank, context->host,
                 set_spell_out(plan->domains[rank].cpus, ","));
    const char *path = inherited_file(lines);
    if (!path)
        return false;

    forget_binding(changes);
    changes_set(changes, "OMPI_MCA_rmaps_rank_file_path", path);
    changes_set(changes, "OMPI_MCA_rmaps_rank_file_physical", "1");
    changes_set(changes, "OMPI_MCA_hwloc_base_use_hwthreads_as_cpus", "1");
    /* Empty, not unset: a policy from a site's mca-params.conf would stop the launch. */
    changes_set(changes, "OMPI_MCA_rmaps_base_mapping_policy", "");
    changes_set(changes, "OMPI_MCA_hwloc_base_binding_policy", "");
    changes_unset(changes, "OMPI_MCA_rmaps_base_ranking_policy*");
    return true;
}

static void unbind(struct changes *changes)
{
    forget_binding(changes);
    changes_set(changes, "OMPI_MCA_hwloc_base_binding_policy", "none");
    changes_set(changes, "PRTE_MCA_hwloc_default_binding_policy", "none");
}

/*
 * Version 5 refuses "PE=2" under "none", "--map-by hwthread" under "core", and many a partial
 * cpuset without "if-supported".
 */
static void tolerate_hidden_binding(struct changes *changes)
{
    changes_set(changes, "PRTE_MCA_hwloc_default_binding_policy",
                "hwthread:overload-allowed:if-supported");
}

static bool hook(struct changes *changes, const char *agent)
{
    static const char *const names[] = {"OMPI_MCA_orte_fork_agent",
                                        "PRTE_MCA_odls_base_exec_agent"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *users = getenv(names[i]);
        changes_set(changes, names[i], users && *users ? format("%s %s", agent, users) : agent);
    }
    return true;
}

#define HOST_VARIABLES "OMPI_MCA_orte_default_* PRTE_MCA_prte_default_* OMPI_MCA_rmaps_base_no_*"

const struct mpi mpi_openmpi4 = {
    .name = "openmpi",
    .recognises = is_orte,
    .read_line = read_line,
    .host_variables = HOST_VARIABLES,
    .export_plan = export_rank_file,
    .plan_fails_spawn = true,
    .unbind = unbind,
    .hook = hook,
};

const struct mpi mpi_openmpi5 = {
    .name = "openmpi",
    .recognises = is_prrte,
    .read_line = read_prrte_line,
    .host_variables = HOST_VARIABLES,
    .unbind = unbind,
    .tolerate_hidden_binding = tolerate_hidden_binding,
    .hook = hook,
};
