/*
 * Tasks and launches that wait their turn. This host's cores are reserved one by one. Those of the
 * others, and of a host that can't be pinned, are only counted.
 */
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/arena.h"
#include "launch/hosts.h"
#include "pbs/job.h"
#include "pin/claim.h"

/* Each host has these two tallies. */
enum { CORES, GPUS, TALLIES };

struct waiter {
    const struct launch *launch;
    bool pins_here;
    struct job_room job; /* has no hosts if there is nothing to count */
    struct crew crew;    /* has no ranks unless pbspin is to choose the hosts */
    struct numbers chosen;
    struct room *needs;       /* on each host */
    struct workload workload; /* on this one */
    const char *refusal;      /* why it can never start, or null */
};

/* The workload of these global ranks. */
static struct workload workload_of(const struct launch *launch, struct numbers runs)
{
    const struct numbers globals = rank_runs_expand(runs);
    struct workload workload = launch->workload;
    workload.ranks = globals.count;
    workload.rank_threads = threads_of_parts(launch->map.parts, globals);
    return workload;
}

/* A launch that needs more than a host has waits for all of that host. */
static void set_need(struct waiter *waiter, size_t host, const struct workload *workload)
{
    const struct options *options = &waiter->launch->handoff.options;
    const struct room granted = waiter->job.granted[host];
    size_t cores = 0;
    for (size_t rank = 0; rank < workload->ranks; rank++)
        cores += workload_width(workload, options, rank);
    waiter->needs[host] = (struct room){MIN(cores, granted.cores),
                                        options->gpus ? MIN(workload->ranks, granted.gpus) : 0};
}

static void follow_line(struct waiter *waiter)
{
    const struct rank_map *map = &waiter->launch->map;
    for (size_t i = 0; waiter->launch->facts.subject == SUBJECT_LAUNCHER && i < map->hosts.count;
         i++) {
        const size_t host = job_room_find(&waiter->job, &map->hosts.runs[i], i);
        const struct workload workload = workload_of(waiter->launch, map->runs[i]);
        if (host != SIZE_MAX)
            set_need(waiter, host, &workload);
    }
    if (waiter->job.here != SIZE_MAX)
        set_need(waiter, waiter->job.here, &waiter->workload);
}

static bool follow_choice(struct waiter *waiter, const struct room *free)
{
    const struct numbers chosen = hosts_choose(free, waiter->job.hosts.count, &waiter->crew);
    memset(waiter->needs, 0, waiter->job.hosts.count * sizeof *waiter->needs);
    waiter->workload.ranks = 0;
    for (size_t first = 0, end = 0; first < chosen.count; first = end) {
        while (end < chosen.count && chosen.at[end] == chosen.at[first])
            end++;
        const struct workload workload =
            workload_of(waiter->launch, (struct numbers){(size_t[]){first, end - first}, 2});
        set_need(waiter, chosen.at[first], &workload);
        if (chosen.at[first] == waiter->job.here)
            waiter->workload = workload;
    }
    waiter->chosen = chosen;
    return chosen.count > 0;
}

/* Sets up the choice of hosts. Returns why that can never succeed, or null. */
static const char *muster(struct waiter *waiter)
{
    const struct launch *launch = waiter->launch;
    const struct options *options = &launch->handoff.options;
    const struct cmdline *line = &launch->launcher.line;
    const size_t ranks = cmdline_ranks(line);
    if (hosts_obstacle(launch))
        return hosts_obstacle(launch);
    if (line->unknown)
        return format("'%s' hides the rank count", line->unknown);
    if (ranks == 0)
        return "the launcher's line has no rank count; give it one with -n";

    struct room all = {};
    for (size_t i = 0; i < waiter->job.hosts.count; i++) {
        all.cores += waiter->job.granted[i].cores;
        all.gpus += waiter->job.granted[i].gpus;
    }
    /* Nobody knows yet which local rank a rank will be, so it needs the widest of -c. */
    size_t listed = 0;
    for (size_t i = 0; i < options->widths.count; i++)
        listed = MAX(listed, options->widths.at[i]);
    waiter->crew = (struct crew){.needs_gpus = options->gpus, .per_host = launch->map.per_host};
    for (size_t rank = 0; rank < MIN(ranks, all.cores + 1); rank++) {
        const struct workload one =
            launch->map.parts.count
                ? workload_of(launch, (struct numbers){(size_t[]){rank, 1}, 2})
                : (struct workload){.ranks = 1, .threads = launch->workload.threads};
        numbers_add(&waiter->crew.widths, listed ? listed : workload_width(&one, options, 0));
    }
    if (follow_choice(waiter, waiter->job.granted))
        return nullptr;
    return format("the launch can never start, as there is no room for its %s of %s%s in the job's "
                  "%s%s on %s",
                  plural(ranks, "rank"), plural(waiter->crew.widths.at[0], "core"),
                  launch->map.per_host ? format(", %zu to a host,", launch->map.per_host) : "",
                  plural(all.cores, "core"),
                  options->gpus ? format(" and %s", plural(all.gpus, "GPU")) : "",
                  plural(waiter->job.hosts.count, "host"));
}

static struct room left_of(struct room granted, size_t cores, size_t gpus)
{
    return (struct room){granted.cores - MIN(cores, granted.cores),
                         granted.gpus - MIN(gpus, granted.gpus)};
}

static struct room *free_room(const struct waiter *waiter, struct reservations *reservations)
{
    const struct job_room *job = &waiter->job;
    const size_t *tallies = reservations_read_tallies(reservations, job->hosts.count * TALLIES);
    struct room *free = arena_alloc(job->hosts.count, sizeof *free);
    for (size_t i = 0; i < job->hosts.count; i++)
        free[i] =
            left_of(job->granted[i], tallies[i * TALLIES + CORES], tallies[i * TALLIES + GPUS]);
    if (!waiter->pins_here || job->here == SIZE_MAX)
        return free;

    const struct resources *resources = &waiter->launch->resources;
    const struct reserved taken = reservations_read(reservations);
    size_t busy_gpus = 0;
    for (size_t i = 0; i < resources->grant.gpus.count; i++)
        busy_gpus += reserved_gpu_load(taken, resources->grant.gpus.at[i].id) > 0;
    free[job->here] =
        left_of(job->granted[job->here],
                machine_count_cores(resources->machine, set_common(taken.cpus, resources->cpus)),
                busy_gpus);
    return free;
}

/* Takes all that the launch needs, or nothing. */
static bool take_all(struct waiter *waiter, struct reservations *reservations, struct turn *turn)
{
    const struct launch *launch = waiter->launch;
    const size_t hosts = waiter->job.hosts.count;
    const size_t uncounted = waiter->pins_here ? waiter->job.here : SIZE_MAX;
    const struct room *free = hosts ? free_room(waiter, reservations) : nullptr;
    bool fits = !waiter->crew.widths.count || follow_choice(waiter, free);
    for (size_t i = 0; i < hosts; i++)
        fits &= i == uncounted ||
                (waiter->needs[i].cores <= free[i].cores && waiter->needs[i].gpus <= free[i].gpus);
    turn->placement = (struct placement){};
    if (fits && waiter->pins_here && waiter->workload.ranks > 0)
        fits = claim_if_free(reservations, &launch->resources, &launch->handoff, &waiter->workload,
                             &turn->placement);

    for (size_t i = 0; fits && options_say_run(&launch->handoff.options) && i < hosts; i++) {
        reservations_add(reservations, i * TALLIES + CORES,
                         i == uncounted ? 0 : waiter->needs[i].cores);
        reservations_add(reservations, i * TALLIES + GPUS,
                         i == uncounted ? 0 : waiter->needs[i].gpus);
    }
    if (hosts)
        reservations_close_tallies(reservations);
    return fits;
}

/* Launches for other hosts only are in nobody's way here, so those have queues of their own. */
static const char *queue_of(const struct waiter *waiter)
{
    const struct launch *launch = waiter->launch;
    struct words names = {};
    for (size_t i = 0;
         !waiter->workload.ranks && !waiter->crew.widths.count && i < waiter->job.hosts.count; i++)
        if (waiter->needs[i].cores > 0)
            words_add(&names, waiter->job.hosts.runs[i].name);
    return format("%s %s %s", launch->handoff.job.enclosure ? launch->handoff.job.enclosure : "",
                  set_format(resources_unpinned_cpus(&launch->resources, &launch->handoff.options)),
                  words_join(names, " "));
}

static void take_turn(struct waiter *waiter, struct turn *turn)
{
    const struct handoff *handoff = &waiter->launch->handoff;
    if (!options_say_run(&handoff->options)) {
        /* A dry run of a launch that would have to wait shows the hosts of an idle job. */
        struct reservations reservations = claim_reservations(handoff);
        if (!take_all(waiter, &reservations, turn) && waiter->crew.widths.count)
            take_all(waiter, &(struct reservations){.fd = -1}, turn);
        return;
    }
    prctl(PR_SET_NAME, WAITER_NAME);
    const int queue = reservations_queue(queue_of(waiter));
    struct reservations reservations = claim_reservations(handoff);
    while (!take_all(waiter, &reservations, turn))
        reservations_await(&reservations, 0);
    close(queue);
    prctl(PR_SET_NAME, "pbspin");
}

/* Why a task can never start, or null. */
static const char *task_misfit(const struct launch *launch)
{
    const struct options *options = &launch->handoff.options;
    const struct resources *resources = &launch->resources;
    const size_t cores = machine_count_cores(resources->machine, resources->cpus);
    const size_t wanted = workload_width(&launch->workload, options, 0);
    if (wanted > (options->widths.count ? cores : set_size(resources->cpus)))
        return format(
            "the task can never start, as it needs %s and there are only %zu, on the CPUs %s",
            plural(wanted, "core"), cores, set_format(resources->cpus));
    if (option_is_typed(options, "gpus") && resources->grant.gpus.count == 0)
        return format("the task can never start, as the job holds no GPU on %s", host_name());
    return nullptr;
}

/* Finds what the launch is to wait for. */
static struct waiter waiter_for(struct launch *launch)
{
    const struct options *options = &launch->handoff.options;
    struct waiter waiter = {.launch = launch,
                            .pins_here = !resources_obstacle(&launch->resources, &launch->handoff),
                            .workload = launch->workload};
    if (launch->facts.subject == SUBJECT_TASK)
        waiter.refusal = task_misfit(launch);
    const bool is_launcher = launch->facts.subject == SUBJECT_LAUNCHER;
    if (!waiter.pins_here || (is_launcher && (options->all_hosts || !launch->map.here_alone))) {
        waiter.job = job_room_of(launch);
        waiter.needs = arena_alloc(waiter.job.hosts.count, sizeof *waiter.needs);
    }
    if (is_launcher && options->all_hosts && !launch->handoff.job.enclosure) {
        const char *refusal = muster(&waiter);
        if (refusal && option_is_typed(options, "all-hosts"))
            waiter.refusal = format("--all-hosts: %s", refusal);
        if (!refusal || waiter.refusal)
            return waiter;
        tell(&launch->messages, MESSAGE_IGNORED, "ignoring --all-hosts: %s", refusal);
        waiter.crew = (struct crew){};
        waiter.workload = launch->workload;
    }
    if (waiter.job.hosts.count)
        follow_line(&waiter);
    return waiter;
}

/* A launcher would send its ranks to the node file's first host, wherever the task is. */
static struct words hosts_inside_task(const struct launch *launch)
{
    const struct handoff *handoff = &launch->handoff;
    const struct enclosure outer = enclosure_decode(handoff->job.enclosure, handoff->job.id);
    struct words names = {};
    if (outer.kind != ENCLOSURE_TASK || launch->facts.subject != SUBJECT_LAUNCHER ||
        !job_hosts().others || !launch->resources.machine || hosts_obstacle(launch))
        return names;
    const char *here = job_hosts().spelling ? job_hosts().spelling : host_name();
    const size_t ranks = cmdline_ranks(&launch->launcher.line);
    while (names.count < (ranks ? MIN(ranks, 1 << 16) : launch_ranks_that_fill(launch)))
        words_add(&names, here);
    return names;
}

/* Inherited options never stop a job, so they go one by one before a launch is refused. */
static struct invocation with_fewer_limits(struct invocation invocation, const char *refusal)
{
    struct options *options = &invocation.handoff.options;
    /* The -t of --env, or of a pbspin in front of the script, has come as a variable. */
    const struct threads *threads = &invocation.handoff.job.threads;
    if (threads->origin == ORIGIN_TYPED && equal(threads->value, getenv(THREADS_VARIABLE))) {
        options->threads = options->threads ? options->threads : threads->count;
        unsetenv(THREADS_VARIABLE);
    }
    const char *dropped = options_drop_inherited_limit(options);
    if (!dropped)
        die("%s", refusal);
    tell(&invocation.messages, MESSAGE_REPLACED, "ignoring %s, with which this could never start",
         dropped);
    return invocation;
}

struct launch launch_in_turn(const struct invocation *invocation, struct turn *turn)
{
    struct launch launch = launch_gather(invocation);
    struct words names = hosts_inside_task(&launch);
    if (names.count > 0) {
        const struct invocation here = invocation_on_hosts(*invocation, &launch, names);
        launch = launch_gather(&here);
    }
    *turn = (struct turn){};
    if (!launch.facts.queues)
        return launch;
    struct waiter waiter = waiter_for(&launch);
    if (waiter.refusal) {
        const struct invocation freer = with_fewer_limits(*invocation, waiter.refusal);
        return launch_in_turn(&freer, turn);
    }
    if (!decide(&launch.facts).waits)
        return launch;
    take_turn(&waiter, turn);
    turn->taken = true;
    if (waiter.chosen.count == 0 || !job_hosts().others)
        return launch;

    names = (struct words){};
    for (size_t i = 0; i < waiter.chosen.count; i++)
        words_add(&names, waiter.job.hosts.runs[waiter.chosen.at[i]].name);
    const struct invocation on_hosts = invocation_on_hosts(*invocation, &launch, names);
    return launch_gather(&on_hosts);
}
