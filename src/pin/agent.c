#include "pin/agent.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/bounds.h"
#include "hook/hooks.h"
#include "host/cgroup.h"
#include "host/wrapper.h"
#include "pbs/job.h"
#include "pin/rank_map.h"
#include "pin/roster.h"

struct agent {
    struct handoff handoff;
    const struct rank *rank;
    struct workload workload;
    struct threads threads; /* this rank's own */
    size_t number;          /* among the launch's ranks on this host, or UNKNOWN_RANK */
    bool is_slot;           /* the scheduler started it, on one of the job's slots */
    const char *launch;     /* the same text for all of the launch's ranks here */
    struct changes changes;
    struct messages messages;
};

/* For launchers that tell a rank nothing of its neighbours. */
static void guess_neighbours(struct agent *agent)
{
    const struct handoff *handoff = &agent->handoff;
    const struct rank *rank = agent->rank;
    const size_t ranks = handoff->options.widths.count > 1 ? handoff->options.widths.count
                         : handoff->launch.most_ranks      ? handoff->launch.most_ranks
                                                           : handoff->options.ranks;
    size_t number = rank->local != UNKNOWN_RANK ? rank->local : rank->global;
    agent->is_slot = !rank->variables && !handoff->job.enclosure && job_task_slot(&number);
    agent->number = number == UNKNOWN_RANK || !ranks ? number : number % ranks;
    agent->workload.ranks = MAX(ranks, 1);
    agent->workload.alone = !ranks;
    if (!ranks && number != UNKNOWN_RANK) {
        agent->workload.turn = number;
        agent->workload.turns = rank->size ? rank->size : MAX_LOCAL_RANKS;
    }
}

static void count_neighbours(struct agent *agent)
{
    const struct launch_facts *launch = &agent->handoff.launch;
    const struct rank *rank = agent->rank;
    struct numbers globals = rank_runs_expand(rank_runs_find(launch->host_ranks, rank->global));
    agent->workload.ranks = globals.count ? globals.count : rank->local_count;
    agent->number = rank->local;
    for (size_t i = 0; i < globals.count; i++)
        agent->number = globals.at[i] == rank->global ? i : agent->number;
    if (!agent->workload.ranks)
        guess_neighbours(agent);

    /* A host that the first one hasn't listed has consecutive ranks. */
    if (!globals.count && launch->parts.count && !agent->workload.alone) {
        size_t run[] = {rank->global - agent->number, agent->workload.ranks};
        globals = rank_runs_expand((struct numbers){run, 2});
    }
    agent->workload.rank_threads = threads_of_parts(launch->parts, globals);
}

static void find_workload(struct agent *agent, char **command)
{
    const struct handoff *handoff = &agent->handoff;
    struct workload *workload = &agent->workload;
    const struct words *far_daemon =
        handoff_is_from_here(handoff) ? nullptr : &agent->rank->daemon_environment;
    const char *wrapped = wrapped_threads(command, nullptr);
    if (wrapped)
        agent->threads = threads_parse(wrapped, nullptr);
    else if (handoff->options.threads)
        agent->threads = threads_of_count(handoff->options.threads, ORIGIN_TYPED);
    else
        agent->threads =
            threads_of_rank(handoff->job.threads, far_daemon, getenv(AGENT_VARIABLE) != nullptr);
    /* Where the parts of the line differ, this rank's count says nothing of its neighbours'. */
    workload->threads = handoff->launch.parts.count ? handoff->job.threads : agent->threads;
    const struct mpi *mpi = rank_mpi(agent->rank);
    workload->gpu_by_local_rank = handoff->host && mpi && mpi->gpu_by_local_rank;
    count_neighbours(agent);
    workload_add_holding(workload, handoff);

    if (workload->threads.origin == ORIGIN_PBS)
        workload->threaded = command_uses_openmp(command, nullptr);
    if (workload->threads.origin == ORIGIN_PBS && agent->is_slot) {
        /* A task of pbsdsh gets its slot's part of the chunk. */
        const struct holding holding = holding_here(handoff->job.holdings);
        const size_t each = holding.lines ? MAX(holding.slots / holding.lines, 1) : 1;
        workload->threads = threads_of_count(MIN(workload->threads.count, each), ORIGIN_TYPED);
    }
    if (!handoff->launch.parts.count || !threads_chosen(agent->threads))
        agent->threads = workload->threads;
}

/* Launchers that give no local count may also give each rank a parent of its own. */
static const char *launch_of(const struct agent *agent)
{
    const struct rank *rank = agent->rank;
    const char *kin = agent->handoff.launch.id ? ""
                      : rank->local_count
                          ? format("%d %ju", rank->daemon.pid, (uintmax_t)rank->daemon.start)
                          : format("%zu %s", agent->workload.threads.count,
                                   set_format(affinity_of(rank->daemon.pid)));
    const char *cgroup = agent->handoff.job.id ? job_cgroup_of_process(getpid()) : nullptr;
    return format("%s %s %s", kin, cgroup ? cgroup : "", handoff_encode(&agent->handoff));
}

/* A rank that plans for itself leaves room for others, which may never come. */
static void tell_unknown_count(struct agent *agent, const struct resources *resources, size_t width)
{
    const struct options *options = &agent->handoff.options;
    const size_t cores = machine_count_cores(resources->machine, resources->cpus);
    const bool asked = options->widths.count || agent->threads.origin == ORIGIN_TYPED;
    if (agent->rank->variables && !asked && 2 * width * MAX(agent->rank->size, 1) <= cores)
        tell_here(&agent->messages, MESSAGE_IDLE,
                  "each rank gets only %s of %zu, as nothing tells how many ranks this host has; "
                  "-n gives the count",
                  plural(width, "core"), cores);
}

static struct assignment find_assignment(struct agent *agent)
{
    if (!agent->workload.alone)
        return roster_take(agent->launch, agent->number, agent->handoff, agent->rank,
                           &agent->workload, &agent->messages);
    const struct resources resources = resources_find(&agent->handoff, agent->rank);
    const struct placement placement = claim_cores(&resources, &agent->handoff, &agent->workload);
    messages_add_all(&agent->messages, placement.messages);
    if (!placement.ranks)
        return (struct assignment){};
    tell_unknown_count(agent, &resources, placement.plan.domains->cores);
    return placement.ranks[0];
}

static bool pin(struct agent *agent, char **command)
{
    const struct assignment own = find_assignment(agent);
    const struct threads threads = agent->threads;
    const struct enclosure enclosure = {.kind = ENCLOSURE_RANK, .holder = agent->rank->top.pid};
    if (!own.cpus ||
        !occupy(&own, &agent->handoff, threads, enclosure, &agent->changes, &agent->messages))
        return false;
    mpis_settle_rank(&agent->changes);
    mpis_confine_threads(own.cpus, own.share, agent->workload.ranks, &agent->changes,
                         &agent->messages);
    /* The plan has warned of the counts that it knew of. */
    if (threads_chosen(threads) > set_size(own.cpus) && threads.count != own.threads)
        tell_too_many_threads(&agent->messages, agent->number, threads.count, set_size(own.cpus));
    const char *attacher = command_attacher(command, nullptr);
    if (attacher)
        tell_here(&agent->messages, MESSAGE_UNPINNED,
                  "%s in the ranks' script will undo the pinning; put 'pbspin --rank' behind it",
                  attacher);
    return true;
}

/* PBS's count is for a whole chunk, which is too many for a rank that pbspin doesn't place. */
static void fit_threads(struct agent *agent, const struct resources *resources,
                        hwloc_const_bitmap_t mask)
{
    const struct workload *workload = &agent->workload;
    const struct threads threads = agent->threads;
    if (threads.count)
        changes_set(&agent->changes, THREADS_VARIABLE, threads.value);
    if (!threads_are_adjustable(threads) || !resources->machine)
        return;
    size_t cpus = set_size(resources->share.held);
    size_t cores = machine_count_cores(resources->machine, resources->share.held);
    /* Without a cpuset, only the scheduler's count tells how much of the host is the job's. */
    if (resources->share.tenure == TENURE_HOST)
        cpus = cores = MAX(workload->slots, threads.count);
    const size_t own_cores =
        MAX(MIN(cores / workload->ranks, machine_count_cores(resources->machine, mask)), 1);
    const size_t count = threads_for_rank(threads, threads.count * workload->ranks <= cpus,
                                          own_cores, set_size(mask));
    threads_export(&agent->changes, count);
    if (count < threads.count)
        tell_lowered_threads(&agent->messages, &agent->handoff, format("%zu", count));
}

/*
 * A rank that isn't pinned still keeps to the job's CPUs. Unless `as_bound`, it gets all of them:
 * the launcher may have bound it, by its plan or because Open MPI 5 refuses PE= without a binding.
 */
static void leave_unpinned(struct agent *agent, bool as_bound)
{
    struct resources resources = resources_find(&agent->handoff, agent->rank);
    struct share *share = &resources.share;
    if (!share->held)
        return;
    /* A launch that has waited has only the cores that it has reserved. */
    const bool waited = agent->handoff.options.wait && agent->handoff.launch.action == ACTION_ASIDE;
    hwloc_const_bitmap_t reserved =
        waited && !agent->workload.alone ? find_assignment(agent).share : nullptr;
    share->held = reserved ? reserved : share->held;
    share->bounds |= reserved != nullptr;
    /* A site's exclusions are only for the ranks that it pins. */
    const struct options *options = &agent->handoff.options;
    hwloc_const_bitmap_t mask = as_bound ? affinity_of(0)
                                : options_are_unasked(options)
                                    ? share->held
                                    : resources_unpinned_cpus(&resources, options);
    if (share->bounds)
        mask = set_common(mask, share->held);
    if (hwloc_bitmap_iszero(mask)) {
        tell_here(
            &agent->messages, MESSAGE_IGNORED,
            "the launcher bound ranks outside their share, the CPUs %s, so they get all of those; "
            "drop its binding options, or have it start them through the scheduler",
            set_format(share->held));
        mask = share->held;
    }
    affinity_bind(mask);
    mpis_confine_threads(mask, share->held, agent->workload.ranks, &agent->changes,
                         &agent->messages);
    fit_threads(agent, &resources, mask);
}

struct changes agent_bind(const struct handoff *handoff, const struct rank *rank, char **command,
                          struct messages earlier)
{
    struct agent agent = {.handoff = *handoff, .rank = rank, .messages = earlier};
    const struct options *options = &handoff->options;
    affinity_raise_locked_memory();
    if (!handoff->host)
        agent.handoff.job.enclosure = getenv(ENCLOSURE_VARIABLE);

    /* A rank's script may run a further agent, when the rank has its cores already. */
    const struct enclosure own = enclosure_decode(getenv(ENCLOSURE_VARIABLE), handoff->job.id);
    if (own.cpus && own.holder == rank->top.pid) {
        affinity_bind(own.cpus);
        threads_export(&agent.changes, options->threads);
        return agent.changes;
    }
    find_workload(&agent, command);
    agent.launch = launch_of(&agent);

    const bool pins = handoff->launch.action == ACTION_PIN;
    const char *binder = pins ? command_binder(command, nullptr) : nullptr;
    if (binder)
        tell_here(&agent.messages, MESSAGE_ASIDE, BINDS_ITSELF, binder);
    const bool bound = pins && !binder && pin(&agent, command);
    if (!bound)
        leave_unpinned(&agent,
                       handoff->launch.action == ACTION_ASIDE || !(handoff->host || binder));

    /* The first host's pbspin is in the launch's group too, and has led it if it has planned. */
    const char *group = handoff->launch.id ? handoff->launch.id : agent.launch;
    const bool leads = (agent.number == 0 || agent.number == UNKNOWN_RANK) &&
                       !(handoff->launch.planned_beside.cpus && handoff_is_from_here(handoff));
    say_once(options, agent.messages, rank->variables || agent.is_slot ? group : nullptr, leads);
    if (options->strict && pins && !bound)
        exit(EXIT_PBSPIN);
    return agent.changes;
}

struct words agent_command(const struct handoff *handoff)
{
    struct words words = {};
    WORDS_ADD(&words, installation_find().starter, "--rank", handoff_encode(handoff));
    if (handoff->options.site)
        words_add(&words, "--site");
    words_add(&words, "--");
    return words;
}

char **agent_after_attach(const struct handoff *handoff, char **command)
{
    char **behind = nullptr;
    for (char **word = command; *word && wrapper_named(*word);) {
        const bool attaches = wrapper_named(*word)->kind == WRAPPER_ATTACHES;
        word = wrapper_skip(word, nullptr);
        behind = attaches && *word ? word : behind;
    }
    const bool defers =
        behind && handoff->launch.action == ACTION_PIN && installation_find().starter;
    return defers ? command_insert(command, behind, agent_command(handoff)) : nullptr;
}
