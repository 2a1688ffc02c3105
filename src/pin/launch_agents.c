#include "base/arena.h"
#include "base/bounds.h"
#include "base/message.h"
#include "host/program.h"
#include "mpi/hosts.h"
#include "pin/hooks.h"
#include "pin/launch.h"
#include "pin/undo.h"

/* The launch's MPI or, where it can't be told, each in turn. NULL after the last. */
static const struct mpi *possible_mpi(const struct launch *launch, size_t index)
{
    if (launch->launcher.mpi)
        return index == 0 ? launch->launcher.mpi : NULL;
    return mpis[index];
}

/* Whether the hooks may meet a launcher's line that pbspin has not read. */
static bool meets_unseen_line(const struct launch *launch)
{
    return !launch->launcher.file || launch->launcher.line.unknown ||
           launch->options->mode == MODE_ENV;
}

struct options launch_agents_options(const struct launch *launch)
{
    const struct demand *demand = &launch->demand;
    struct options options = *launch->options;
    const char **origin = options.origin;
    origin[ORIGIN_HOST] = host_name();
    origin[ORIGIN_RECORD] = getenv("PBSPIN_RECORD_DIR");
    origin[ORIGIN_JOB] = launch->job;
    origin[ORIGIN_GROUP] = launch->share.group;
    origin[ORIGIN_MASK] = launch->share.masked ? set_format(launch->share.held) : NULL;
    if (launch->route == ROUTE_NONE)
        origin[ORIGIN_UNPINNED] = launch->launcher.line.binds ? "user" : "shared";
    origin[ORIGIN_THREADS] = demand->threads.count ? demand->threads.value : NULL;
    origin[ORIGIN_NCPUS] = demand->threads.from_pbs ? demand->threads.value : NULL;
    if (demand->segment_threads.count)
        origin[ORIGIN_SEGMENTS] = numbers_format(demand->segment_threads);
    /* A rehearsal must get to the end, and hear everything. */
    if (options.mode == MODE_CHECK)
        options.strict = options.quiet = options.verbose = false;
    if (options.gpus)
        gpus_tell_agents(&options);
    return options;
}

static void unbind(struct launch *launch)
{
    const struct mpi *mpi;
    for (size_t i = 0; (mpi = possible_mpi(launch, i)); i++)
        mpi->unbind(&launch->changes);
    if (!launch->launcher.file) {
        mpi_silence_second_binders(&launch->changes);
        changes_set(&launch->changes, "PALS_CPU_BIND", "none");
    }
}

/* Returns the MPI that will now bind, and so needs an agent even to leave its ranks unbound. */
static const struct mpi *tolerate_hidden_binding(struct launch *launch)
{
    const char *mapping = getenv("PRTE_MCA_rmaps_default_mapping_policy");
    if (launch->launcher.line.blocks_hook || !(meets_unseen_line(launch) || mapping))
        return NULL;
    const struct mpi *mpi;
    for (size_t i = 0; (mpi = possible_mpi(launch, i)); i++) {
        if (mpi->tolerate_hidden_binding) {
            mpi->tolerate_hidden_binding(&launch->changes);
            break;
        }
    }
    return mpi;
}

/* Why a launch that has only the preload library to count on would not be bound, or NULL. */
static const char *preload_obstacle(const struct launch *launch, const char *library)
{
    const struct launcher *launcher = &launch->launcher;
    const struct cmdline *line = &launcher->line;
    size_t by_hand = 0;
    for (size_t i = 0; i < line->segment_count; i++)
        by_hand += options_is_agent(line->segments[i].program);
    if (by_hand > 0 && by_hand == line->segment_count)
        return NULL;
    if (launcher->foreign) {
        for (char **word = launch->options->command; *word; word++)
            if (options_is_agent(word))
                return NULL;
        return format("%s is no launcher that pbspin knows", launch->options->command[0]);
    }
    if (launcher->file && !launcher->mpi->forwards_preload)
        return format("'%s' replaces pbspin's hook", line->blocks_hook);
    if (line->blocks_preload)
        return format("'%s' keeps pbspin's hook from them", line->blocks_preload);
    if (!library)
        return PRELOAD_LIBRARY " is missing from pbspin's installation";
    for (size_t i = 0; i < line->segment_count; i++) {
        const char *program = cmdline_program(line, &line->segments[i]);
        if (program && !options_is_agent(line->segments[i].program) && program_is_static(program))
            return format("%s is a static program, which no hook reaches", program);
    }
    return NULL;
}

static void add_hooks(struct launch *launch, const char *agent, const char *library)
{
    struct changes *changes = &launch->changes;
    bool hooked = false;
    const struct mpi *mpi;
    for (size_t i = 0; (mpi = possible_mpi(launch, i)); i++)
        hooked |= mpi->hook && mpi->hook(changes, agent);
    changes_set(changes, AGENT_VARIABLE, agent);

    const bool unseen = meets_unseen_line(launch);
    if (library && (unseen || launch->launcher.mpi->forwards_preload))
        hooks_add_preload(changes, library);
    if (unseen)
        changes_set(changes, JOB_VARIABLE, launch->job ? launch->job : "none");

    if (launch->route != ROUTE_AGENT)
        return;
    if (!hooked || !launch->launcher.mpi || launch->launcher.line.blocks_hook)
        launch->unreachable = preload_obstacle(launch, library);
    if (launch->unreachable)
        warn("the ranks may stay unpinned, as %s; write 'LAUNCHER ... pbspin --rank PROGRAM'",
             launch->unreachable);
}

void launch_leave_to_agents(struct launch *launch, bool may_leave_host)
{
    const struct installation installation = installation_find();
    const struct options options = launch_agents_options(launch);
    const char *agent = installation.problem ? "" : hooks_agent(&installation, &options);
    const char *problem = strlen(agent) > MAX_VARIABLE_BYTES
                              ? "its options are too long for a hook; shorten the lists"
                              : installation.problem;
    if (problem && launch->route == ROUTE_AGENT) {
        launch->unreachable = format("pbspin cannot start itself for each rank, as %s", problem);
        warn("not pinning: %s", launch->unreachable);
        launch->route = ROUTE_NONE;
    }

    const bool user_binds = launch->launcher.line.binds != NULL;
    if (!user_binds)
        unbind(launch);
    const struct mpi *binder = problem || user_binds ? NULL : tolerate_hidden_binding(launch);
    /* Hooks are taken out by their looks, as scripts add to those variables. */
    undo_remember(&launch->changes);
    if (launch->route == ROUTE_AGENT || (may_leave_host && !problem))
        add_hooks(launch, agent, installation.library);
    else if (binder)
        binder->hook(&launch->changes, agent);
}
