#include "pin/agent.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/bounds.h"
#include "host/cgroup.h"
#include "host/record.h"
#include "host/wrapper.h"
#include "mpi/launcher.h"
#include "pbs/holding.h"
#include "pbs/job.h"
#include "pin/hook_names.h"
#include "pin/hooks.h"
#include "pin/layout.h"
#include "pin/occupy.h"
#include "pin/shared_plan.h"
#include "pin/undo.h"

struct agent {
    struct handoff handoff;
    const struct rank *rank;
    struct demand demand;
    size_t number;      /* among the launch's ranks on this host, or UNKNOWN_RANK */
    bool is_slot;       /* the scheduler started it, on one of the job's slots */
    const char *launch; /* the same text for all of those */
    struct changes changes;
};

static struct threads threads_of(const struct agent *agent, size_t typed)
{
    const struct threads first = agent->handoff.job.threads;
    const struct threads own = threads_here();
    const bool forwarded = getenv(AGENT_VARIABLE) != NULL;
    if (typed)
        return threads_parse(format("%zu", typed), NULL);
    if (!first.count)
        return own;
    if (equal(own.value, first.value) || (own.from_pbs && !first.from_pbs && !forwarded))
        return first;
    if (handoff_is_from_here(&agent->handoff))
        return own.value || forwarded ? own : first;
    return threads_of_far_rank(first, agent->rank->daemon_environment, forwarded);
}

static void count_neighbours(struct agent *agent)
{
    const struct settings *settings = &agent->handoff.settings;
    const struct rank *rank = agent->rank;
    struct demand *demand = &agent->demand;
    demand->ranks = rank->local_count;
    agent->number = rank->local;
    if (layout_find_rank(agent->handoff.launch.host_ranks, rank->global, &agent->number,
                         &demand->ranks) ||
        demand->ranks)
        return;

    demand->ranks = settings->widths.count > 1    ? settings->widths.count
                    : agent->handoff.launch.ranks ? agent->handoff.launch.ranks
                                                  : settings->ranks;
    size_t number = rank->local != UNKNOWN_RANK ? rank->local : rank->global;
    agent->is_slot = !rank->variables && !agent->handoff.job.place && job_task_slot(&number);
    agent->number = number == UNKNOWN_RANK || !demand->ranks ? number : number % demand->ranks;
    if (demand->ranks)
        return;
    demand->ranks = 1;
    demand->alone = true;
    demand->turn = number;
    demand->turns = number == UNKNOWN_RANK ? 0 : rank->size ? rank->size : MAX_LOCAL_RANKS;
}

/* Launchers that give no local count may also give each rank a parent of its own. */
static const char *launch_of(const struct agent *agent)
{
    const struct rank *rank = agent->rank;
    const char *kin = agent->handoff.launch.id ? ""
                      : rank->local_count
                          ? format("%d %ju", rank->daemon.pid, (uintmax_t)rank->daemon.start)
                          : format("%zu %s", agent->demand.threads.count,
                                   set_format(affinity_of(rank->daemon.pid)));
    const char *cgroup = agent->handoff.job.id ? job_cgroup_of_process(getpid()) : NULL;
    return format("%s %s %s", kin, cgroup ? cgroup : "", handoff_encode(&agent->handoff));
}

/* Keeps the messages queued since `said` only if no neighbour has had the same `topic`. */
static void say_once(const struct agent *agent, size_t said, const char *topic)
{
    if (messages_pending().count > said &&
        !record_is_first(format("%s %s", topic, agent->launch))) {
        if (agent->handoff.settings.strict && messages_hold_warning())
            exit(EXIT_PBSPIN);
        messages_keep(said);
    }
}

static struct assignment find_assignment(struct agent *agent)
{
    if (!agent->demand.alone)
        return shared_plan_take(agent->launch, agent->number, &agent->handoff, agent->rank,
                                &agent->demand);
    struct host host = host_find(&agent->handoff, agent->rank);
    const struct placement placement =
        host_plan(&host, &agent->handoff, agent->rank, &agent->demand, CLAIM_NOW);
    if ((agent->rank->variables || agent->is_slot) &&
        agent->handoff.settings.voice != VOICE_VERBOSE)
        say_once(agent, 0, "plan");
    return placement.ranks ? placement.ranks[0] : (struct assignment){0};
}

static bool pin(struct agent *agent, char **command)
{
    const struct assignment own = find_assignment(agent);
    const size_t said = messages_pending().count;
    const struct threads threads = agent->demand.threads;
    const struct place place = {.holder = agent->rank->top.pid};
    const bool bound = own.cpus && occupy(&own, &agent->handoff, threads, place, &agent->changes);
    if (bound)
        mpis_settle_rank(&agent->changes);
    /* The plan has warned of the counts that it knew of. */
    if (bound && !threads.from_pbs && threads.count > set_size(own.cpus) &&
        threads.count != own.threads)
        tell_too_many_threads(agent->number, threads.count, set_size(own.cpus));
    const char *attacher = bound ? command_attacher(command, NULL) : NULL;
    if (attacher)
        tell_here(MESSAGE_UNPINNED,
                  "%s in the ranks' script will undo the pinning; put 'pbspin --rank' behind it",
                  attacher);
    say_once(agent, said, "rank");
    return bound;
}

/* PBS's count is for a whole chunk, which is too many for a rank that pbspin doesn't place. */
static void lower_threads(struct agent *agent, struct host *host, hwloc_const_bitmap_t mask)
{
    const struct threads threads = agent->demand.threads;
    if (threads.count && threads.value)
        changes_set(&agent->changes, THREADS_VARIABLE, threads.value);
    if (!threads.from_pbs || !host_load(host, &(struct settings){0}))
        return;
    size_t count = threads.count;
    if (count > set_size(mask))
        count = machine_count_cores(host->machine, mask);
    /* Without a cpuset, only the scheduler's count tells how much of the host is the job's. */
    const bool by_slots = host->share.tenure == TENURE_HOST;
    const size_t slots = MAX(agent->demand.slots, threads.value ? threads.count : 1);
    if (count * agent->demand.ranks > (by_slots ? slots : set_size(host->share.held)))
        count = (by_slots ? slots : machine_count_cores(host->machine, host->share.held)) /
                agent->demand.ranks;
    count = MAX(MIN(count, threads.count), 1);
    threads_export(&agent->changes, count);
    if (count < threads.count)
        tell_lowered_threads(&agent->demand, format("%zu", count));
}

/*
 * A rank that isn't pinned still keeps to the job's CPUs. Unless `as_bound`, it gets all of them:
 * the launcher may have bound it, by its plan or because Open MPI 5 refuses PE= without a binding.
 */
static void leave_unpinned(struct agent *agent, bool as_bound)
{
    struct host host = host_find(&agent->handoff, agent->rank);
    hwloc_const_bitmap_t held = host.share.held;
    hwloc_const_bitmap_t mask = affinity_of(0);
    if (!held)
        return;
    if (!as_bound) {
        mask = host_unpinned_cpus(&host, &agent->handoff.settings);
    } else if (host.share.cgroup && !hwloc_bitmap_intersects(mask, held)) {
        tell_here(MESSAGE_IGNORED,
                  "the launcher bound ranks outside the job's CPUs %s, so they get all of those; "
                  "drop its binding options, or have it start them through the scheduler",
                  set_format(held));
        mask = held;
    } else if (host.share.cgroup) {
        mask = set_common(mask, held);
    }
    affinity_bind(mask);
    lower_threads(agent, &host, mask);
}

/* A task of pbsdsh gets its slot's part of the chunk. */
static void share_chunk(struct demand *demand, struct holding holding)
{
    const size_t each = holding.lines ? holding.slots / holding.lines : 1;
    const size_t count = MAX(MIN(demand->threads.count, each), 1);
    demand->threads = threads_parse(format("%zu", count), NULL);
}

struct changes agent_bind(const struct handoff *handoff, const struct rank *rank, size_t threads,
                          char **command)
{
    struct agent agent = {.handoff = *handoff, .rank = rank};
    const struct settings *settings = &handoff->settings;
    affinity_raise_locked_memory();
    if (!handoff->host)
        agent.handoff.job.place = getenv(PLACE_VARIABLE);

    /* A rank's script may run a further agent, when the rank has its place already. */
    const struct place place = place_decode(getenv(PLACE_VARIABLE), handoff->job.id);
    if (place.cpus && place.holder == rank->top.pid) {
        affinity_bind(place.cpus);
        threads_export(&agent.changes, threads);
        return agent.changes;
    }

    agent.demand.threads = threads_of(&agent, threads);
    agent.demand.rank_threads = handoff->launch.rank_threads;
    count_neighbours(&agent);
    agent.launch = launch_of(&agent);
    agent.demand.mapping = handoff->launch.mapping;
    agent.demand.spreading = handoff->launch.spreading;
    demand_add_holding(&agent.demand, handoff);
    if (agent.is_slot && agent.demand.threads.from_pbs)
        share_chunk(&agent.demand, holding_here(handoff->job.holdings));
    agent.demand.threaded |= agent.demand.threads.from_pbs && command_uses_openmp(command, NULL);

    const bool pins = handoff->launch.stance == STANCE_PIN;
    const char *binder = pins ? command_binder(command, NULL) : NULL;
    const bool bound = pins && !binder && pin(&agent, command);
    if (!bound) {
        const size_t said = messages_pending().count;
        if (binder)
            tell_here(MESSAGE_ASIDE, BINDS_ITSELF, binder);
        leave_unpinned(&agent,
                       handoff->launch.stance == STANCE_ASIDE || !(handoff->host || binder));
        say_once(&agent, said, "unpinned");
    }

    messages_flush(settings->voice, settings->strict);
    if (settings->strict && pins && !bound)
        exit(EXIT_PBSPIN);
    return agent.changes;
}

void agent_clean(struct changes *changes)
{
    hooks_remove(changes);
    changes_set(changes, UNDO_VARIABLE, NULL);
}

char **agent_after_attach(const struct handoff *handoff, char **command)
{
    char **behind = NULL;
    for (char **word = command; *word && wrapper_named(*word);) {
        const bool attaches = wrapper_named(*word)->kind == WRAPPER_ATTACHES;
        word = wrapper_skip(word, NULL);
        behind = attaches && *word ? word : behind;
    }
    const char *starter = behind ? installation_find().starter : NULL;
    if (!starter || handoff->launch.stance != STANCE_PIN)
        return NULL;
    struct words words = {0};
    while (command < behind)
        words_add(&words, *command++);
    WORDS_ADD(&words, starter, "--rank", format("--from=%s", handoff_encode(handoff)), "--");
    words_add_all(&words, (const char *const *)behind);
    return (char **)words.at;
}
