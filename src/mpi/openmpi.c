/* Open MPI: ORTE up to 4, PRRTE from 5. Each ignores the other's variables, so both are set. */
#include <unistd.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/file.h"
#include "base/message.h"
#include "host/process.h"
#include "host/program.h"
#include "host/wrapper.h"
#include "mpi/hosts.h"
#include "mpi/launcher.h"

static const struct launcher_option options[] = {
    {"h help V version", 0, ROLE_ASKS, nullptr},
    {"n np c", 1, ROLE_RANKS, nullptr},
    {"H host", 1, ROLE_HOSTS, nullptr},
    {"hostfile machinefile default-hostfile", 1, ROLE_HOST_FILE, nullptr},
    {"bind-to bindto rankfile rf cpu-set cpu-list slot-list cpus-per-proc cpus-per-rank cf "
     "cartofile",
     1, ROLE_BINDS, nullptr},
    {"bind-to-core bind-to-socket", 0, ROLE_BINDS, "core"},
    {"bind-to-none", 0, ROLE_BINDS, "none"},
    {"map-by mapby", 1, ROLE_MAPS, nullptr},
    {"rank-by rankby", 1, ROLE_MAPS, "rank-by:#"},
    {"ppr", 1, ROLE_MAPS, "ppr:#"},
    {"N npernode", 1, ROLE_MAPS, "ppr:#:node"},
    {"npersocket", 1, ROLE_MAPS, "ppr:#:socket"},
    {"pernode", 0, ROLE_MAPS, "ppr:1:node"},
    {"bynode loadbalance", 0, ROLE_MAPS, "node"},
    {"byslot nooversubscribe use-hwthread-cpus", 0, ROLE_MAPS, ""},
    {"bycore", 0, ROLE_MAPS, "core"},
    {"bysocket", 0, ROLE_MAPS, "socket"},
    {"tune am hnp add-host add-hostfile max-vm-size", 1, ROLE_MOVES, nullptr},
    {"nolocal", 0, ROLE_MOVES, nullptr},
    {"x set-env", 1, ROLE_SETS, nullptr},
    {"mca gmca omca gomca prtemca pmixmca gpmixmca", 2, ROLE_SETS_ALL, nullptr},
    {"app", 1, ROLE_HOLDS_PROGRAMS, nullptr},
    {"output-filename output-directory output xml-file xterm", 1, ROLE_REDIRECTS, nullptr},
    {"path wdir wd", 1, ROLE_LOCATES_PROGRAM, nullptr},
    {"prefix stdin timeout display launch-agent report-pid report-uri report-events ompi-server "
     "personality preload-files max-restarts tmpdir debugger runtime-options rtos pset keepalive "
     "forward-signals gpu-support pmix-prefix app-pmix-prefix spawn-timeout unset-env singleton "
     "stream-buffering initial-errhandler with-ft memory-alloc-kinds",
     1, ROLE_OTHER, nullptr},
    {"append-env prepend-env", 2, ROLE_OTHER, nullptr},
    {"oversubscribe allow-run-as-root report-bindings display-* tag-output timestamp-output "
     "merge-stderr-to-stdout noprefix no-app-prefix q quiet v verbose d debug debug-* tv "
     "leave-session-attached hetero-nodes enable-* disable-recovery continuous get-stack-traces "
     "report-state-on-timeout report-child-jobs-separately show-progress novm do-not-* "
     "fwd-mpirun-port index-argv-by-rank output-proctable s preload-binary set-cwd-to-session-dir "
     "set-sid use-regexp xml no-ready-msg stop-* system-server",
     0, ROLE_OTHER, nullptr},
    {},
};

/* [ppr:COUNT:]UNIT[:QUALIFIER...], in any case. */
static bool read_mapping(struct cmdline *line, const char *value)
{
    char *rest = lower_case(value);
    const char *unit = strsep(&rest, ":");
    if (equal(unit, "rank-by"))
        return is_among(rest, "slot node core fill");
    size_t each = 0;
    if (equal(unit, "ppr")) {
        if (!parse_number(strsep(&rest, ":"), MAX_LOCAL_RANKS, &each) || !rest)
            return false;
        unit = strsep(&rest, ":");
    }

    const struct words qualifiers = words_split(rest, ":,");
    for (size_t i = 0; i < qualifiers.count; i++) {
        if (equal(qualifiers.at[i], "nolocal"))
            line->moves = line->maps;
        else if (!is_among(qualifiers.at[i], "oversub* nooversub* hwtcpus corecpus inherit "
                                             "noinherit display* donotlaunch"))
            return false;
    }
    if (equal(unit, "node")) {
        line->ranks_per_host = each;
        line->round_robin = each == 0;
    }
    if (!*unit || is_among(unit, "node slot"))
        return true;
    line->mapping.ranks = each;
    return cmdline_read_unit(unit, &line->mapping) && (each == 0 || !equal(unit, "core"));
}

static const struct syntax syntax = {
    .options = options,
    .reader = READ_BY_OPEN_MPI,
    .mapping = "rmaps_base_mapping_policy rmaps_default_mapping_policy "
               "OMPI_MCA_rmaps_base_mapping_policy PRTE_MCA_rmaps_default_mapping_policy",
    .moving = "rmaps* orte_default_* prte_default_*",
    .hook = "orte_fork_agent odls_base_exec_agent",
    .read_mapping = read_mapping,
};

static void read_prrte_line(struct cmdline *line, char **command)
{
    /* In version 5, --display-topo takes a value. */
    struct launcher_option *changed = arena_alloc(COUNT_OF(options) + 1, sizeof *changed);
    changed[0] = (struct launcher_option){"display-topo dvm", 1, ROLE_OTHER, nullptr};
    memcpy(changed + 1, options, sizeof options);
    struct syntax own = syntax;
    own.options = changed;
    cmdline_read(line, command, &own);
    /* It gives the first segment's -x to those that have none of their own. */
    const struct segment *first = line->segments;
    if (!first->program || !wrapped_threads(first->program, first->end))
        line->threads = first->threads;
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
    if (file_exists(beside) || !starts_with(file->path, "/usr/"))
        return beside;
    const struct words others = file_glob(format("/etc/openmpi*/%s", name));
    return others.count ? others.at[0] : beside;
}

/* The parameters in its files, as NAME=VALUE. Those that come first win. */
static struct words filed_parameters(const struct generation *generation,
                                     const struct launcher_file *file)
{
    struct words found = {};
    struct words paths =
        words_split(getenv(format("%smca_base_param_files", generation->prefix)), ",:");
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
            const char *value = *name == '#' ? nullptr : strchr(name, '=');
            if (value)
                words_add(&found, format("%.*s=%s", (int)strcspn(name, " \t="), name,
                                         words_join(words_split(value + 1, " \t"), " ")));
        }
    }
    return found;
}

/* The same with those of the environment in front. */
static struct words parameters(const struct generation *generation,
                               const struct launcher_file *file)
{
    struct words found = {};
    for (char **variable = environ; *variable; variable++)
        if (starts_with(*variable, generation->prefix))
            words_add(&found, *variable + strlen(generation->prefix));
    words_add_all(&found, filed_parameters(generation, file).at);
    return found;
}

static struct words inherited(void)
{
    struct words all = filed_parameters(&orte, nullptr);
    words_add_all(&all, filed_parameters(&prrte, nullptr).at);
    return all;
}

static bool has_default_hosts(const struct launcher_file *file)
{
    const char *path = site_file(file, "openmpi-default-hostfile");
    struct hosts hosts = {};
    hosts_add_file(&hosts, path, host_name());
    return hosts.others && file_exists(path);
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
    return nullptr;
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
    struct text lines = {};
    for (size_t rank = 0; rank < plan->ranks; rank++)
        text_add(&lines, "rank %zu=%s slot=%s\n", rank, context->host,
                 set_spell_out(plan->domains[rank].cpus, ","));
    const char *path = file_unnamed(lines);
    if (!path)
        return "the rank file can't be written";

    changes_set(changes, "OMPI_MCA_rmaps_rank_file_path", path);
    changes_set(changes, "OMPI_MCA_rmaps_rank_file_physical", "1");
    changes_set(changes, "OMPI_MCA_hwloc_base_use_hwthreads_as_cpus", "1");
    /* Empty, not unset: a policy from a site's mca-params.conf would stop the launch. */
    changes_set(changes, "OMPI_MCA_rmaps_base_mapping_policy", "");
    changes_set(changes, "OMPI_MCA_hwloc_base_binding_policy", "");
    return nullptr;
}

#define UNBINDING                                                                                  \
    "OMPI_MCA_mpi_paffinity_alone* OMPI_MCA_hwloc_base_binding_policy=none "                       \
    "PRTE_MCA_hwloc_default_binding_policy=none"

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

/*
 * A missing agent stops the launch, but bash is on every host. Open MPI splits the agent at spaces
 * and passes it through a remote shell, so the guard's code travels in a variable that it forwards.
 */
#define GUARD_VARIABLE "OMPI_PBSPIN_GUARD"
#define GUARD "/bin/bash -pc .\t<(printenv\t" GUARD_VARIABLE ") "

static void remove_guard(struct changes *changes)
{
    const struct words names =
        words_split("OMPI_MCA_orte_fork_agent PRTE_MCA_odls_base_exec_agent", " ");
    for (size_t i = 0; i < names.count; i++) {
        const char *value = changes_get(changes, names.at[i]);
        if (value && starts_with(value, GUARD))
            changes_set(changes, names.at[i], value + strlen(GUARD));
    }
    changes_add_settings(changes, GUARD_VARIABLE "*");
}

/* An agent of the user's or the site's runs behind pbspin's. */
static bool hook(struct changes *changes, const char *agent, const struct launcher_file *file,
                 const char *guard)
{
    if (guard) {
        changes_set(changes, GUARD_VARIABLE, guard);
        agent = format(GUARD "%s", agent);
    }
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
    const char *file = first ? program_find(name, first) : nullptr;
    file = file ? file : program_find(name, nullptr);
    return file ? file : program_find(name, ".");
}

#define HOST_VARIABLES "OMPI_MCA_orte_default_* PRTE_MCA_prte_default_* OMPI_MCA_rmaps_base_no_*"

const struct mpi mpi_openmpi4 = {
    .name = "openmpi",
    .recognises = is_orte,
    .syntax = &syntax,
    .inherited = inherited,
    .host_variables = HOST_VARIABLES,
    .host_form = HOSTS_LISTS,
    .hosts_option = "--host",
    .per_host_option = "--npernode",
    .export_plan = export_rank_file,
    .plan_can_stop_job = true,
    .unbinding = UNBINDING,
    .hook = hook,
    .remove_guard = remove_guard,
    .hook_variable = "OMPI_MCA_orte_fork_agent",
};

const struct mpi mpi_openmpi5 = {
    .name = "openmpi",
    .recognises = is_prrte,
    .read_line = read_prrte_line,
    .syntax = &syntax,
    .inherited = inherited,
    .host_variables = HOST_VARIABLES,
    .host_form = HOSTS_LISTS,
    .hosts_option = "--host",
    .per_host_option = "--npernode",
    .unbinding = UNBINDING,
    .tolerate_binding = tolerate_binding,
    .hook = hook,
    .hook_variable = "PRTE_MCA_odls_base_exec_agent",
    .settle_rank = settle_rank,
    .find_program = find_program,
    .rank_markers = "OMPI_* PMIX_*",
};
