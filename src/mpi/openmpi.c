/* Open MPI: ORTE up to 4, PRRTE from 5. Each ignores the other's variables, so both are set. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/message.h"
#include "host/process.h"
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
        .switches = "mpi_paffinity_alone",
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

/* Where each generation keeps its MCA parameters. */
static const struct generation {
    const char *prefix, *user_directory, *site_file, *agent;
} orte = {"OMPI_MCA_", ".openmpi", "openmpi-mca-params.conf", "orte_fork_agent"},
  prrte = {"PRTE_MCA_", ".prte", "prte-mca-params.conf", "odls_base_exec_agent"};

/* Distributions keep the files of /usr/bin's Open MPI in a directory under /etc. */
static const char *site_file(const struct launcher_file *file, const char *name)
{
    const char *beside = format("%s/../etc/%s", file->directory, name);
    const struct words others = file_glob(format("/etc/openmpi*/%s", name));
    return !file_exists(beside) && others.count && starts_with(file->path, "/usr/") ? others.at[0]
                                                                                    : beside;
}

/* The parameters in force, as NAME=VALUE. Those that come first win. */
static struct words parameters(const struct generation *generation,
                               const struct launcher_file *file)
{
    struct words found = {0};
    for (char **variable = environ; *variable; variable++)
        if (starts_with(*variable, generation->prefix))
            words_add(&found, *variable + strlen(generation->prefix));

    struct words paths = words_split(environment_get(found, "mca_base_param_files"), ",:");
    if (paths.count == 0) {
        if (getenv("HOME"))
            words_add(&paths,
                      format("%s/%s/mca-params.conf", getenv("HOME"), generation->user_directory));
        if (file)
            words_add(&paths, site_file(file, generation->site_file));
    }
    for (size_t i = 0; i < paths.count; i++) {
        const struct words lines = words_split(file_read(paths.at[i], 1 << 20).chars, "\r\n");
        for (size_t k = lines.count; k-- > 0;) {
            const char *name = lines.at[k] + strspn(lines.at[k], " \t");
            const char *value = *name == '#' ? NULL : strchr(name, '=');
            if (value)
                words_add(&found, format("%.*s=%s", (int)strcspn(name, " \t="), name,
                                         words_join(words_split(value + 1, " \t"), " ")));
        }
    }
    return found;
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
    const char *path = site_file(file, "openmpi-default-hostfile");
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

/* Any mapping makes Open MPI refuse a rank file. The usual one is overridden below. */
static const char *clashing_parameter(const struct launcher_file *file)
{
    const struct words set = parameters(&orte, file);
    for (size_t i = 0; i < set.count; i++)
        if (starts_with(set.at[i], "rmaps_") &&
            !is_among(set.at[i], "rmaps_base_mapping_policy=* rmaps_rank_file_* "
                                 "rmaps_base_oversubscribe=* rmaps_base_display_*"))
            return set.at[i];
    return NULL;
}

static const char *export_rank_file(struct changes *changes, const struct plan *plan,
                                    const struct export_context *context)
{
    if (context->for_shell || !context->file)
        return "Open MPI's rank file needs pbspin right in front of mpirun";
    if (plan->crowding == CROWDING_SHARED_CPUS)
        return "a rank file can't put two ranks on one CPU";
    if (!equal(percent_encode(context->host), context->host) || has_default_hosts(context->file))
        return "the launch may leave this host";
    const char *clash = clashing_parameter(context->file);
    if (clash)
        return format("Open MPI refuses a rank file beside %s", clash);
    struct text lines = {0};
    for (size_t rank = 0; rank < plan->ranks; rank++)
        text_add(&lines, "rank %zu=%s slot=%s\n", rank, context->host,
                 set_spell_out(plan->domains[rank].cpus, ","));
    const char *path = inherited_file(lines);
    if (!path)
        return "the rank file can't be written";

    forget_binding(changes);
    changes_set(changes, "OMPI_MCA_rmaps_rank_file_path", path);
    changes_set(changes, "OMPI_MCA_rmaps_rank_file_physical", "1");
    changes_set(changes, "OMPI_MCA_hwloc_base_use_hwthreads_as_cpus", "1");
    /* Empty, not unset: a policy from a site's mca-params.conf would stop the launch. */
    changes_set(changes, "OMPI_MCA_rmaps_base_mapping_policy", "");
    changes_set(changes, "OMPI_MCA_hwloc_base_binding_policy", "");
    return NULL;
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
static void tolerate_binding(struct changes *changes, const struct launcher_file *file, bool hidden)
{
    if (hidden || environment_get(parameters(&prrte, file), "rmaps_default_mapping_policy") ||
        environment_get(parameters(&orte, file), "rmaps_base_mapping_policy"))
        changes_set(changes, "PRTE_MCA_hwloc_default_binding_policy",
                    "hwthread:overload-allowed:if-supported");
}

/* An agent of the user's or the site's runs behind pbspin's. */
static bool hook(struct changes *changes, const char *agent, const struct launcher_file *file)
{
    const struct generation *const generations[] = {&orte, &prrte};
    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        const struct generation *generation = generations[i];
        const char *own = environment_get(parameters(generation, file), generation->agent);
        changes_set(changes, format("%s%s", generation->prefix, generation->agent),
                    own && *own ? format("%s %s", agent, own) : agent);
    }
    return true;
}

/* A launch of the rank's own should stay inside its domain. */
static void settle_rank(struct changes *changes)
{
    if (getenv("PRTE_MCA_hwloc_default_binding_policy"))
        changes_set(changes, "PRTE_MCA_hwloc_default_binding_policy", "none");
}

/* It tries --path, PATH and the working directory, but gives its agent only the name. */
static const char *find_program(const char *name)
{
    const char *first = getenv("OMPI_exec_path");
    const char *file = first ? program_find(name, first) : NULL;
    file = file ? file : program_find(name, NULL);
    return file ? file : program_find(name, ".");
}

#define HOST_VARIABLES "OMPI_MCA_orte_default_* PRTE_MCA_prte_default_* OMPI_MCA_rmaps_base_no_*"

const struct mpi mpi_openmpi4 = {
    .name = "openmpi",
    .recognises = is_orte,
    .read_line = read_line,
    .host_variables = HOST_VARIABLES,
    .export_plan = export_rank_file,
    .plan_can_stop_job = true,
    .unbind = unbind,
    .hook = hook,
    .hook_variable = "OMPI_MCA_orte_fork_agent",
};

const struct mpi mpi_openmpi5 = {
    .name = "openmpi",
    .recognises = is_prrte,
    .read_line = read_prrte_line,
    .host_variables = HOST_VARIABLES,
    .unbind = unbind,
    .tolerate_binding = tolerate_binding,
    .hook = hook,
    .hook_variable = "PRTE_MCA_odls_base_exec_agent",
    .settle_rank = settle_rank,
    .find_program = find_program,
    .rank_markers = "OMPI_* PMIX_*",
};
