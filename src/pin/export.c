/* From a prepared launch to the variables that the launcher and the preload library read. */
#include "base/bounds.h"
#include "host/program.h"
#include "pin/hook_names.h"
#include "pin/hooks.h"
#include "pin/launch.h"
#include "pin/undo.h"

const char *launch_export_plan(struct launch *launch)
{
    const struct placement *placement = &launch->placement;
    const struct demand *demand = &launch->demand;
    /* One variable has to serve all the ranks that have PBS's thread count. */
    size_t threads = 0;
    for (size_t rank = 0; demand->threads.from_pbs && rank < placement->plan.ranks; rank++) {
        if (rank < demand->rank_threads.count && demand->rank_threads.at[rank])
            continue;
        if (threads && threads != placement->ranks[rank].threads)
            return "the ranks need different thread counts";
        threads = placement->ranks[rank].threads;
    }
    const struct export_context context = {launch->launcher.file, launch->layout.host,
                                           launch->order.purpose == FOR_SHELL};
    const char *obstacle =
        launch->launcher.mpi->export_plan(&launch->changes, &placement->plan, &context);
    if (!obstacle && threads != demand->threads.count)
        threads_export(&launch->changes, threads);
    return obstacle;
}

/* The launch's MPI or, where it can't be told, each in turn. NULL after the last. */
static const struct mpi *possible_mpi(const struct launch *launch, size_t index)
{
    if (launch->launcher.mpi)
        return index == 0 ? launch->launcher.mpi : NULL;
    return mpis[index];
}

bool launch_awaits_launcher(const struct launch *launch)
{
    return launch->order.purpose == FOR_SHELL ||
           !(launch->launcher.file || launch->launcher.foreign || launch->order.file);
}

static bool has_own_agents(const struct launch *launch)
{
    for (char **word = launch->order.command; *word; word++)
        if (is_agent_command(word))
            return true;
    return false;
}

/* Why a launch that has only the preload library to count on would not be bound, or NULL. */
static const char *preload_obstacle(const struct launch *launch, const char *library)
{
    const struct launcher *launcher = &launch->launcher;
    const struct cmdline *line = &launcher->line;
    if (has_own_agents(launch))
        return NULL;
    if (launcher->foreign)
        return format("%s is no launcher that pbspin knows", launch->order.command[0]);
    if (launcher->file && !launcher->mpi->forwards_preload)
        return format("'%s' replaces pbspin's hook", line->blocks_hook);
    if (line->blocks_preload)
        return format("'%s' keeps pbspin's hook from them", line->blocks_preload);
    if (!library)
        return PRELOAD_LIBRARY " is missing from pbspin's installation";
    for (size_t i = 0; i < line->segment_count; i++) {
        char **word = line->segments[i].program;
        const char *program = word ? cmdline_find_program(line, *word) : NULL;
        const char *sort = program ? program_preload_obstacle(program) : NULL;
        if (sort)
            return format("%s is a %s program, which no hook reaches", program, sort);
    }
    return NULL;
}

static void unbind(struct launch *launch, bool with_agent)
{
    const struct launcher *launcher = &launch->launcher;
    if (launcher->mpi)
        launcher->mpi->unbind(&launch->changes);
    else
        mpis_unbind(&launch->changes);

    const bool hidden =
        launch_awaits_launcher(launch) || launcher->line.unknown || launcher->line.binds;
    const struct mpi *mpi;
    for (size_t i = 0; with_agent && (mpi = possible_mpi(launch, i)); i++)
        if (mpi->tolerate_binding && !launcher->line.blocks_hook)
            mpi->tolerate_binding(&launch->changes, launcher->file, hidden);
}

/*
 * The library takes a process with a rank's variables for a rank. A launcher has no use for those
 * that it inherits, but any other program may be a rank itself, and has to keep them.
 */
static void set_inherited_ranks_apart(struct launch *launch)
{
    const struct words settings = rank_settings();
    if (launch_awaits_launcher(launch) && settings.count > 0)
        changes_set(&launch->changes, INHERITED_VARIABLE, words_join(settings, " "));
    for (size_t i = 0; !launch_awaits_launcher(launch) && i < settings.count; i++)
        changes_set(&launch->changes, copy_of(settings.at[i], strcspn(settings.at[i], "=")), NULL);
}

static void add_hooks(struct launch *launch, const struct installation *installation,
                      const char *handoff)
{
    struct changes *changes = &launch->changes;
    const struct launcher *launcher = &launch->launcher;
    const bool site = launch->handoff.settings.site;
    const char *agent =
        format("%s --rank --from=%s%s --", installation->starter, handoff, site ? " --site" : "");
    const char *guard =
        site && !launch->layout.here_alone
            ? format("\"$0\" " ALIVE_OPTION " >/dev/null 2>&1; [ $? != %d ] || exec \"$0\" \"$@\"; "
                     "while [ \"$1\" != -- ]; do shift; done; shift; PATH=$PATH:. exec \"$@\"",
                     ALIVE_STATUS)
            : NULL;
    bool hooked = false;
    const struct mpi *mpi;
    for (size_t i = 0; (mpi = possible_mpi(launch, i)); i++)
        hooked |= mpi->hook && mpi->hook(changes, agent, launcher->file, guard);

    if (launcher->mpi && launch->route == ROUTE_AGENT)
        changes_add_settings(changes, launcher->mpi->hook_needs);
    changes_set(changes, AGENT_VARIABLE, agent);
    if (launch_awaits_launcher(launch) && launch->route != ROUTE_VARIABLES)
        changes_set(changes, PREFIX_VARIABLE,
                    format("%s --from=%s --", installation->starter, handoff));
    if (installation->library && (launch_awaits_launcher(launch) || !launcher->file ||
                                  launcher->line.unknown || launcher->mpi->forwards_preload))
        hooks_add_preload(changes, installation->library);
    set_inherited_ranks_apart(launch);

    const bool needs_preload = !hooked || !launcher->mpi || launcher->line.blocks_hook;
    const char *obstacle = launch->route == ROUTE_AGENT && needs_preload
                               ? preload_obstacle(launch, installation->library)
                               : NULL;
    if (obstacle)
        tell(MESSAGE_UNPINNED,
             "the ranks may stay unpinned, as %s; write 'LAUNCHER ... pbspin --rank PROGRAM'",
             obstacle);
}

static void insert_agent(struct launch *launch, const char *starter, const char *handoff)
{
    char **program = launch->launcher.line.segments[0].program;
    if (!program) {
        tell(MESSAGE_UNPINNED, "not pinning: pbspin cannot tell which word is the program; write "
                               "'pbspin --rank' in front of it");
        return;
    }
    struct words command = {0};
    for (char **word = launch->order.command; word < program; word++)
        if (!equal(*word, "--"))
            words_add(&command, *word);
    WORDS_ADD(&command, "--", starter, "--rank", format("--from=%s", handoff), "--");
    words_add_all(&command, (const char *const *)program);
    launch->order.command = (char **)command.at;
}

void launch_export_hooks(struct launch *launch)
{
    const struct installation installation = installation_find();
    const char *handoff = handoff_encode(&launch->handoff);
    const char *problem = strlen(handoff) > MAX_VARIABLE_BYTES
                              ? "its options are too long for a hook; shorten the lists"
                              : installation.problem;
    if (problem && launch->route == ROUTE_AGENT) {
        tell(MESSAGE_UNPINNED, "not pinning: pbspin cannot start itself for each rank, as %s",
             problem);
        launch->route = ROUTE_NONE;
    }
    const bool fixed_alone =
        launch->handoff.settings.no_agent ||
        (launch->route == ROUTE_VARIABLES && launch->order.purpose == FOR_SHELL);
    const bool with_agent = !problem && !fixed_alone;

    if (launch->route != ROUTE_VARIABLES && launch->handoff.launch.stance != STANCE_ASIDE)
        unbind(launch, with_agent);
    /* Hooks are taken out by their looks instead, as scripts add to those variables. */
    undo_remember(&launch->changes);
    if (with_agent && launch->launcher.file && launch->launcher.mpi->takes_agent_as_program)
        insert_agent(launch, installation.starter, handoff);
    else if (with_agent)
        add_hooks(launch, &installation, handoff);
}

void launch_export_site_hooks(struct launch *launch)
{
    const struct installation installation = installation_find();
    if (installation.problem || !installation.library)
        return;
    threads_export(&launch->changes, launch->order.threads);
    const char *settings = handoff_encode(&(struct handoff){.settings = launch->handoff.settings});
    changes_set(&launch->changes, PREFIX_VARIABLE,
                format("%s --site --from=%s --", installation.starter, settings));
    hooks_add_preload(&launch->changes, installation.library);
}

bool launch_is_reachable(const struct launch *launch)
{
    const struct installation installation = installation_find();
    const struct launcher *launcher = &launch->launcher;
    const bool by_own_hook = launcher->mpi->hook && !launcher->line.blocks_hook &&
                             (launch->layout.here_alone || !launcher->mpi->forwards_preload);
    return !installation.problem &&
           (by_own_hook || !preload_obstacle(launch, installation.library));
}
