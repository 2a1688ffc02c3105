#include "launch/export.h"

#include "base/bounds.h"
#include "hook/hooks.h"
#include "host/program.h"
#include "pin/agent.h"

const char *export_fixed_sets(const struct launch *launch, const struct placement *placement,
                              struct changes *changes)
{
    const struct workload *workload = &launch->workload;
    /* One variable has to serve all the ranks whose thread count pbspin has chosen. */
    size_t threads = 0;
    for (size_t i = 0; threads_are_adjustable(workload->threads) && i < placement->plan.ranks;
         i++) {
        if (i < workload->rank_threads.count && workload->rank_threads.at[i])
            continue;
        if (threads && threads != placement->ranks[i].threads)
            return "the ranks need different thread counts";
        threads = placement->ranks[i].threads;
    }
    const char *host = launch->map.hosts.spelling;
    const struct export_context context = {launch->launcher.file, host ? host : host_name(),
                                           launch->handoff.options.mode == MODE_ENV};
    const char *obstacle = launch->launcher.mpi->export_plan(changes, &placement->plan, &context);
    if (!obstacle && threads != workload->threads.count)
        threads_export(changes, threads);
    return obstacle;
}

/* The launch's MPI or, where it can't be told, each in turn. Null after the last. */
static const struct mpi *possible_mpi(const struct launch *launch, size_t index)
{
    if (launch->launcher.mpi)
        return index == 0 ? launch->launcher.mpi : nullptr;
    return mpis[index];
}

void export_unbinding(const struct launch *launch, bool with_agent, struct changes *changes)
{
    const struct launcher *launcher = &launch->launcher;
    mpi_unbind(launcher->mpi, changes);

    const bool hidden =
        launch_awaits_launcher(launch) || launcher->line.unknown || launcher->line.binds;
    const struct mpi *mpi;
    for (size_t i = 0; with_agent && (mpi = possible_mpi(launch, i)); i++)
        if (mpi->tolerate_binding && !launcher->line.blocks_hook)
            mpi->tolerate_binding(changes, launcher->file, hidden);
}

const char *hooks_problem(const struct handoff *handoff)
{
    if (strlen(handoff_encode(handoff)) > MAX_VARIABLE_BYTES)
        return "its options are too long for a hook; shorten the lists";
    return installation_find().problem;
}

/*
 * A site's default must start the ranks on a host where pbspin is missing too, so there an MPI's
 * hook runs this shell code, which takes the agent's command as "$0" "$@".
 */
static const char *guard_for(const struct launch *launch)
{
    if (!launch->facts.site || launch->map.here_alone)
        return nullptr;
    return format("\"$0\" " ALIVE_OPTION " >/dev/null 2>&1; [ $? != %d ] || exec \"$0\" \"$@\"; "
                  "while [ \"$1\" != -- ]; do shift; done; shift; PATH=$PATH:. exec \"$@\"",
                  ALIVE_STATUS);
}

static const char *preload_obstacle(const struct launcher *launcher)
{
    const struct cmdline *line = &launcher->line;
    if (launcher->file && !launcher->mpi->forwards_preload)
        return format("'%s' replaces pbspin's hook", line->blocks_hook);
    if (line->blocks_preload)
        return format("'%s' keeps pbspin's hook from them", line->blocks_preload);
    if (!installation_find().library)
        return PRELOAD_LIBRARY " is missing from pbspin's installation";
    for (size_t i = 0; i < line->segment_count; i++) {
        char **word = line->segments[i].program;
        const char *program = word ? cmdline_find_program(line, *word) : nullptr;
        const char *sort = program ? program_preload_obstacle(program) : nullptr;
        if (sort)
            return format("%s is a %s program, which no hook reaches", program, sort);
    }
    return nullptr;
}

bool has_own_agents(const struct launch *launch)
{
    for (char **word = launch->command; *word; word++)
        if (is_own_command(word, "--rank"))
            return true;
    return false;
}

const char *hooks_obstacle(const struct launch *launch)
{
    const struct launcher *launcher = &launch->launcher;
    if (has_own_agents(launch))
        return nullptr;
    if (launcher->foreign)
        return format("%s is no launcher that pbspin knows", *launch->launcher_word);
    if (launcher->file && launcher->mpi->takes_agent_as_program)
        return launcher->line.segments[0].program ? nullptr
                                                  : "pbspin cannot tell which word is the program";
    const bool has_own_hook =
        launcher->mpi && launcher->mpi->hook && !launcher->line.blocks_hook &&
        launcher->mpi->hook(&(struct changes){}, "", launcher->file, guard_for(launch));
    return has_own_hook ? nullptr : preload_obstacle(launcher);
}

/*
 * The library takes a process with a rank's variables for a rank. A launcher has no use for those
 * that it inherits, but torchrun or any other program may be a rank itself, and has to keep them.
 */
static void set_inherited_ranks_apart(bool for_launcher, struct changes *changes)
{
    const struct words settings = rank_settings();
    if (!for_launcher && settings.count > 0)
        changes_set(changes, INHERITED_VARIABLE, words_join(settings, " "));
    for (size_t i = 0; for_launcher && i < settings.count; i++)
        changes_set(changes, copy_of(settings.at[i], strcspn(settings.at[i], "=")), nullptr);
}

/* A profiler in "-genv LD_PRELOAD" would replace the library, so that joins it on the line. */
static void join_preloads_on_line(const struct launch *launch, const char *library)
{
    const struct cmdline *line = &launch->launcher.line;
    for (size_t i = 0; i < line->segment_count; i++) {
        char **word = (i ? line->segments[i - 1].end : launch->launcher_word) + 1;
        for (; line->segments[i].program && word < line->segments[i].program; word++)
            if (starts_with(*word, "LD_PRELOAD=") ||
                (equal(word[-1], "LD_PRELOAD") && is_among(word[-2], "-genv -env --genv --env")))
                *word = format("%s:%s", *word, library);
    }
}

void export_hooks(const struct launch *launch, const struct handoff *handoff, bool catching,
                  struct changes *changes)
{
    const struct launcher *launcher = &launch->launcher;
    const struct installation installation = installation_find();
    const char *agent = words_join(agent_command(handoff), " ");
    const struct mpi *mpi;
    for (size_t i = 0; (mpi = possible_mpi(launch, i)); i++)
        if (mpi->hook)
            mpi->hook(changes, agent, launcher->file, guard_for(launch));

    changes_set(changes, AGENT_VARIABLE, agent);
    if (catching)
        changes_set(changes, PREFIX_VARIABLE,
                    format("%s %s --", installation.starter, handoff_encode(handoff)));
    if (installation.library && (launch_awaits_launcher(launch) || !launcher->file ||
                                 launcher->line.unknown || launcher->mpi->forwards_preload))
        hooks_add_preload(changes, installation.library);
    if (installation.library && launcher->file && launcher->mpi->forwards_preload && !catching)
        join_preloads_on_line(launch, installation.library);
    set_inherited_ranks_apart(
        !launch_awaits_launcher(launch) && !(launcher->file && launcher->mpi->stays_here), changes);
}

void export_site_hooks(const struct options *options, struct changes *changes)
{
    const struct installation installation = installation_find();
    if (installation.problem || !installation.library)
        return;
    changes_set(changes, PREFIX_VARIABLE,
                format("%s --site %s --", installation.starter,
                       handoff_encode(&(struct handoff){.options = *options})));
    hooks_add_preload(changes, installation.library);
}
