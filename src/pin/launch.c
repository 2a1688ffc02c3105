#include "pin/launch.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/message.h"
#include "host/program.h"
#include "pbs/job.h"
#include "pin/hooks.h"
#include "pin/layout.h"
#include "pin/stand_in.h"
#include "pin/undo.h"

/* Whatever an earlier pbspin exported goes first, so that running twice is like running once. */
static void start_clean(struct launch *launch)
{
    /* The -t of hooks in force holds for a launch further in, as their other options do. */
    const bool keeps_threads = launch->options->mode != MODE_ENV && getenv(AGENT_VARIABLE);
    undo_restore(&launch->changes, keeps_threads ? THREADS_VARIABLE : NULL);
    hooks_remove(&launch->changes);
    changes_apply(&launch->changes);
}

static void find_share(struct launch *launch)
{
    const struct options *options = launch->options;
    if (options->mode == MODE_DRY_RUN) {
        launch->machine = machine_load(options->topology, options->gpus);
        if (!launch->machine)
            die("hwloc cannot discover this host");
    }
    launch->share =
        options->topology ? share_of_whole(launch->machine) : share_of_launcher(launch->job);
    const char *problem = share_narrow(&launch->share, options);
    if (problem)
        die("%s", problem);
    if (launch->machine)
        share_add_gpus(&launch->share, launch->job, launch->machine, options, NULL);
}

/* The agent route needs no topology on the first host, and discovery is most of pbspin's time. */
static bool knows_machine(struct launch *launch)
{
    if (!launch->machine)
        launch->machine = machine_load(NULL, false);
    return launch->machine && hwloc_bitmap_intersects(launch->machine->cpus, launch->share.cpus);
}

static bool may_pin(struct launch *launch)
{
    return !launch->share.contested ||
           share_may_be_pinned(&launch->share, launch->options,
                               knows_machine(launch) ? launch->machine : NULL);
}

/* Ranks that a program spawns later have no place in fixed CPU sets. */
static bool may_spawn(const struct mpi *mpi, const struct cmdline *line,
                      const struct segment *segment)
{
    const char *program = cmdline_program(line, segment);
    return program && (program_may_spawn(program) ||
                       (mpi->plan_fails_spawn && program_hides_another(program)));
}

static bool needs_agent(const struct launcher *launcher)
{
    const struct cmdline *line = &launcher->line;
    for (size_t i = 0; i < line->segment_count; i++)
        if (options_is_agent(line->segments[i].program) ||
            may_spawn(launcher->mpi, line, &line->segments[i]))
            return true;
    return false;
}

static bool variables_may_do(const struct launch *launch, const struct layout *layout)
{
    const struct mpi *mpi = launch->launcher.mpi;
    const struct cmdline *line = &launch->launcher.line;
    /* Where variables are filtered out, only an agent can deliver the thread count. */
    return mpi && mpi->export_plan && layout->here_alone && layout->counted && !line->clashes &&
           !(line->blocks_preload && mpi->hook) && launch->options->memory == MEMORY_DEFAULT &&
           !launch->options->gpus && !needs_agent(&launch->launcher);
}

static bool export_plan(struct launch *launch, const struct layout *layout)
{
    const struct placement *placement = &launch->placement;
    const struct export_context context = {launch->launcher.file, layout->host,
                                           launch->options->mode == MODE_ENV};
    if (placement->lowered_unevenly ||
        !launch->launcher.mpi->export_plan(&launch->changes, &placement->plan, &context))
        return false;
    if (placement->lowered)
        changes_set(&launch->changes, THREADS_VARIABLE, format("%zu", placement->lowered));
    return true;
}

static size_t ranks_that_fill(const struct launch *launch, struct threads threads)
{
    const struct numbers widths = launch->options->widths;
    const size_t width = widths.count ? widths.at[0] : threads.from_pbs ? 1 : threads.count;
    return MAX(machine_count_cores(launch->machine, launch->share.cpus) / MAX(width, 1), 1);
}

/* Plans here if the variables route may do, or to show the plan. */
static enum route choose_route(struct launch *launch, const struct layout *layout)
{
    const struct options *options = launch->options;
    const bool hopeful = variables_may_do(launch, layout);
    if ((!hopeful && options->mode != MODE_DRY_RUN) || !knows_machine(launch))
        return ROUTE_AGENT;

    struct demand demand = layout->demand;
    demand.ranks = demand.ranks ? demand.ranks : ranks_that_fill(launch, demand.threads);
    const bool reserves = options->mode == MODE_LAUNCH;
    struct record record = {.fd = -1};
    if (!options->topology)
        record = record_open(getenv("PBSPIN_RECORD_DIR"), reserves ? RECORD_WRITE : RECORD_READ);
    launch->placement =
        placement_make(launch->machine, &launch->share, options, &demand, record_sweep(&record));

    const bool exported = hopeful && export_plan(launch, layout);
    if (exported && reserves) {
        /* This process is about to become the launcher. */
        placement_reserve(
            &launch->placement, &record,
            (struct reservation){.holder = process_read(getpid()), .state = RESERVATION_PLANNED});
        tell_if_unrecorded(&record);
    }
    record_close(&record);
    if (exported || options->mode == MODE_DRY_RUN)
        placement_tell(&launch->placement, options);
    return exported ? ROUTE_VARIABLES : ROUTE_AGENT;
}

static void set_threads(struct launch *launch, struct threads threads)
{
    if (launch->options->threads)
        changes_set(&launch->changes, THREADS_VARIABLE, format("%zu", launch->options->threads));
    if (launch->route != ROUTE_NONE)
        threads_set_binding(&launch->changes, launch->options->bind_threads);
    if (!threads.count && threads.value && *threads.value)
        warn("ignoring " THREADS_VARIABLE
             "='%s': expected a count such as 4, or a list such as 4,2",
             threads.value);
}

struct launch launch_prepare(const struct options *options)
{
    struct launch launch = {.options = options, .job = job_id()};
    start_clean(&launch);
    stand_in_resolve(options->command);
    const bool reports = options->mode == MODE_DRY_RUN || options->mode == MODE_CHECK;
    if (options->unset || (options->off && !reports))
        return launch;
    launch.launcher = launcher_identify(options->command, options->mpi);
    find_share(&launch);
    if (options->off)
        return launch;
    const struct layout layout = layout_of(&launch.launcher, options);
    launch.demand = layout.demand;
    const char *users_binding = launch.launcher.line.binds;
    if (users_binding)
        warn("standing aside, as '%s' binds the ranks; drop it to let pbspin place them",
             users_binding);
    else if (may_pin(&launch))
        launch.route = choose_route(&launch, &layout);
    set_threads(&launch, layout.demand.threads);

    if (launch.route == ROUTE_VARIABLES)
        undo_remember(&launch.changes);
    else
        launch_leave_to_agents(&launch, layout.may_leave);
    return launch;
}
