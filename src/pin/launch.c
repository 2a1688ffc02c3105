#include "pin/launch.h"

#include <sys/param.h>

#include "host/wrapper.h"
#include "pbs/holding.h"
#include "pin/hook_names.h"
#include "pin/hooks.h"
#include "pin/stand_in.h"
#include "pin/undo.h"

void launch_undo(struct changes *changes, const char *kept)
{
    undo_restore(changes, kept);
    hooks_remove(changes);
    changes_apply(changes);
}

static size_t ranks_that_fill(const struct launch *launch)
{
    const struct numbers widths = launch->handoff.settings.widths;
    const struct threads threads = launch->demand.threads;
    const size_t width = widths.count ? widths.at[0] : threads.from_pbs ? 1 : threads.count;
    return MAX(machine_count_cores(launch->host.machine, launch->host.cpus) / MAX(width, 1), 1);
}

static const char *ranks_own_binder(const struct cmdline *line)
{
    const char *binder = NULL;
    for (size_t i = 0; i < line->segment_count && !binder; i++)
        if (line->segments[i].program)
            binder = command_binder(line->segments[i].program, line->segments[i].end);
    return binder;
}

/* Nobody asked a site's default to pin, so anything that the user may have meant wins. */
static bool site_yields(const struct launch *launch)
{
    const struct cmdline *line = &launch->launcher.line;
    return line->binds || line->unbinds || line->unknown || launch->layout.hosts_bind ||
           launch->host.share.mask || ranks_own_binder(line) ||
           launcher_inherits_binding(&launch->launcher) || !launch_is_reachable(launch);
}

/* Each host decides for itself, unless it is plain that none of them is wholly the job's. */
static bool may_pin_somewhere(struct launch *launch)
{
    const struct share *share = &launch->host.share;
    return (share->tenure == TENURE_HOST && !launch->layout.here_alone &&
            holdings_may_be_whole(launch->handoff.job.holdings, set_size(share->held))) ||
           host_may_be_pinned(&launch->host, &launch->handoff);
}

static enum stance choose_stance(struct launch *launch)
{
    const struct cmdline *line = &launch->launcher.line;
    const char *word = line->binds ? line->binds : launch->order.insists ? NULL : line->unbinds;
    const char *binder = ranks_own_binder(line);
    if (word && !launch->order.file) {
        tell(MESSAGE_ASIDE, "standing aside, as '%s' %s; drop it to let pbspin place them", word,
             line->binds ? "places the ranks" : "leaves the ranks unbound");
        return STANCE_ASIDE;
    }
    if (binder) {
        tell(MESSAGE_ASIDE, BINDS_ITSELF, binder);
        return STANCE_RELEASE;
    }
    if (!may_pin_somewhere(launch))
        return STANCE_RELEASE;
    word = line->binds ? line->binds : line->mapping.unit ? line->maps : line->unbinds;
    if (word && launch->order.file && !launch->handoff.settings.site)
        tell(MESSAGE_REPLACED, "overriding '%s' on the launcher's line; PBSPIN=off keeps it", word);
    return STANCE_PIN;
}

/* Why the MPI can't be given the plan, as far as can be told without making it; or NULL. */
static const char *fixed_sets_obstacle(const struct launch *launch)
{
    const struct mpi *mpi = launch->launcher.mpi;
    const struct cmdline *line = &launch->launcher.line;
    const struct settings *settings = &launch->handoff.settings;
    if (!mpi)
        return "the MPI can't be told; name it with --mpi";
    if (!mpi->export_plan || (mpi->plan_can_stop_job && !settings->no_agent))
        return "this launcher takes none";
    if (!launch->layout.here_alone)
        return line->unknown ? format("'%s' hides the rest of the line", line->unknown)
                             : "the launch may leave this host";
    if (!launch->layout.counted)
        return "the rank count is unknown; give it with -n";
    const char *clash = line->binds ? line->binds : line->unbinds ? line->unbinds : line->maps;
    if (clash)
        return format("'%s' clashes with them", clash);
    if (settings->memory != MEMORY_DEFAULT || settings->gpus || settings->nics)
        return "they hold nothing but CPUs";
    for (size_t i = 0; i < line->segment_count; i++)
        if (is_agent_command(line->segments[i].program))
            return "the line has an agent";
    return NULL;
}

static enum route choose_route(struct launch *launch)
{
    struct handoff *handoff = &launch->handoff;
    const enum purpose purpose = launch->order.purpose;
    const char *obstacle = fixed_sets_obstacle(launch);
    const bool waits = handoff->settings.wait && purpose == FOR_EXEC && launch->launcher.file &&
                       host_load(&launch->host, &handoff->settings);
    if ((purpose == FOR_DRY_RUN || waits) && !launch->demand.ranks)
        launch->demand.ranks = ranks_that_fill(launch);

    /* The agent route needs no topology here, and discovery is most of pbspin's time. */
    if (!obstacle || waits || purpose == FOR_DRY_RUN) {
        const size_t said = messages_pending().count;
        launch->placement = host_plan(&launch->host, handoff, NULL, &launch->demand,
                                      purpose != FOR_EXEC      ? CLAIM_NOTHING
                                      : handoff->settings.wait ? CLAIM_IN_TURN
                                                               : CLAIM_NOW);
        if (launch->guessed)
            messages_keep(said);
        if (launch->placement.plan.ranks == 0)
            return launch->layout.here_alone ? ROUTE_NONE : ROUTE_AGENT;
        if ((!obstacle || waits) && purpose != FOR_SHELL)
            handoff->launch.planned_beside = launch->placement.taken;
        obstacle = obstacle ? obstacle : launch_export_plan(launch);
    }
    if (obstacle && handoff->settings.no_agent) {
        tell(MESSAGE_UNPINNED, "not pinning: --no-agent needs fixed CPU sets, but %s", obstacle);
        return ROUTE_NONE;
    }
    return obstacle ? ROUTE_AGENT : ROUTE_VARIABLES;
}

/* A container sees none of pbspin's files, so it starts without the hooks. */
static bool is_caught_container(const struct order *order, bool site)
{
    if (!order->file || !is_among(base_name(order->file), CONTAINER_NAMES))
        return false;
    for (char **word = order->command; *word && !site; word++) {
        if (is_among(base_name(*word), LAUNCHER_NAMES)) {
            tell(MESSAGE_UNPINNED,
                 "not pinning: %s runs inside a container, where no hook reaches; run the launcher "
                 "outside, and the container as its program",
                 base_name(*word));
            break;
        }
    }
    return true;
}

static void pin_or_stand_aside(struct launch *launch)
{
    const struct order *order = &launch->order;
    const enum stance stance = choose_stance(launch);
    if (stance == STANCE_PIN && launch_awaits_launcher(launch) && order->purpose != FOR_SHELL)
        launch_place_program(launch);
    if (stance == STANCE_PIN)
        launch->route = launch->is_program ? ROUTE_AGENT : choose_route(launch);
    launch->handoff.launch.stance =
        stance == STANCE_PIN && launch->route == ROUTE_NONE ? STANCE_RELEASE : stance;

    threads_export(&launch->changes, order->threads);
    if (launch->route != ROUTE_NONE)
        threads_set_binding(&launch->changes, launch->handoff.settings.bind_threads);
    /* Intel MPI won't bind a rank outside the launcher's own mask. */
    if (launch->route == ROUTE_VARIABLES && order->purpose == FOR_EXEC &&
        !hwloc_bitmap_isincluded(launch->placement.reserved.cpus, affinity_of(0)))
        affinity_bind(launch->host.share.held);
    launch_export_hooks(launch);
}

struct launch launch_prepare(struct order order, const struct handoff *handoff)
{
    struct launch launch = {.order = order, .handoff = *handoff};
    const bool site = handoff->settings.site;
    const bool runs = order.purpose == FOR_EXEC;

    /* One launcher may run another, and so reach a stand-in after pbspin has done its work. */
    const bool prepared = getenv(AGENT_VARIABLE) && !getenv(PREFIX_VARIABLE);
    if (!order.file && stand_in_resolve(order.command) && prepared && runs)
        return launch;

    /* Running twice is like running once. An earlier -t holds, as the other options do. */
    const bool keeps_threads = order.purpose != FOR_SHELL && getenv(AGENT_VARIABLE);
    launch_undo(&launch.changes, keeps_threads ? THREADS_VARIABLE : NULL);
    if (order.off && (runs || order.purpose == FOR_SHELL))
        return launch;

    launch.launcher = launcher_identify(order.command, order.file, order.mpi);
    if (runs && (launch.launcher.line.asks || is_caught_container(&order, site)))
        return launch;

    /* A site's default only watches for a launcher, until it has caught one. */
    const bool only_watches = site && (!launch.launcher.file || order.purpose == FOR_SHELL);
    if (only_watches && !order.file && !order.off)
        launch_export_site_hooks(&launch);
    if (only_watches && order.purpose != FOR_DRY_RUN)
        return launch;

    launch_find_host(&launch);
    if (order.off || only_watches)
        return launch;
    launch_find_demand(&launch);
    if (site && site_yields(&launch))
        messages_keep(0);
    else
        pin_or_stand_aside(&launch);
    /* The pbspin in front of the script has already said why it can't pin. */
    if (order.file && handoff->launch.stance == STANCE_RELEASE &&
        launch.handoff.launch.stance == STANCE_RELEASE)
        messages_keep(0);
    return launch;
}
