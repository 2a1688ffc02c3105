#include "pin/agent.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/message.h"
#include "host/affinity.h"
#include "host/program.h"
#include "mpi/launcher.h"
#include "pbs/job.h"
#include "pin/hooks.h"
#include "pin/placement.h"
#include "pin/undo.h"

struct agent {
    const struct options *options;
    const char *job;
    struct rank rank;
    struct demand demand;
    struct record record;
    uint64_t launch; /* the same for all of a launch's ranks on this host */
    struct changes changes;
};

const char *agent_job(struct options *options)
{
    const char *copy = getenv(JOB_VARIABLE);
    const char *job = options->origin[ORIGIN_JOB];
    if (getenv("PBS_JOBID"))
        job = job_id();
    else if (copy && !equal(copy, "none"))
        job = copy;
    options_forget_other_job(options, job);
    return job;
}

static struct demand demand_of(const struct options *options, const struct rank *rank)
{
    struct demand demand = {
        .ranks = rank->local_count ? rank->local_count : options->ranks,
        .threads = threads_of_rank(options, rank),
        .segment_threads = numbers_parse(options->origin[ORIGIN_SEGMENTS], 0, MAX_THREADS),
    };
    if (!demand.ranks && options->widths.count > 1)
        demand.ranks = options->widths.count;
    if (!demand.ranks) {
        demand.open_ended = true;
        demand.ranks = rank->size ? MIN(rank->size, MAX_LOCAL_RANKS) : MAX_LOCAL_RANKS;
    }
    return demand;
}

/* Launchers that give no local count may also give each rank a parent of its own. */
static uint64_t launch_of(const struct agent *agent)
{
    const struct rank *rank = &agent->rank;
    const char *kin = rank->local_count
                          ? format("%d %ju", rank->daemon.pid, (uintmax_t)rank->daemon.start)
                          : format("%zu %s", agent->demand.threads.count,
                                   set_format(affinity_of(rank->daemon.pid)));
    const char *identity =
        format("%s %zu %zu %s %s", kin, rank->local_count, rank->size, agent->job ? agent->job : "",
               words_join(options_for_agent(agent->options), " "));
    return hash_of(identity, strlen(identity));
}

static const struct reservation *take_slot(struct agent *agent)
{
    const struct rank *rank = &agent->rank;
    if (rank->local_count)
        return record_take(&agent->record, agent->launch, rank->local, rank->top, true);
    /* With a count, or with no record to ask, a rank's number is the best hint at its place. */
    const size_t number = rank->local != UNKNOWN_RANK ? rank->local : rank->global;
    const size_t places = agent->demand.open_ended ? agent->record.count : agent->demand.ranks;
    const struct reservation *slot = NULL;
    if (number != UNKNOWN_RANK && places && (!agent->demand.open_ended || agent->record.problem))
        slot = record_take(&agent->record, agent->launch, number % places, rank->top, false);
    return slot ? slot : record_take(&agent->record, agent->launch, UNKNOWN_RANK, rank->top, false);
}

/* Warns, and returns no ranks, if this host can't be pinned. */
static struct placement place(struct agent *agent, struct busy busy)
{
    const struct options *options = agent->options;
    struct share share = share_of_rank(agent->job, options, &agent->rank);
    if (!share.held) {
        warn("%s: not pinning: %s", host_name(), share.source);
        return (struct placement){0};
    }
    const char *problem = share_narrow(&share, options);
    const struct machine *machine = machine_load(NULL, options->gpus);
    if (!machine || !hwloc_bitmap_intersects(machine->cpus, share.cpus)) {
        warn("%s: not pinning: hwloc does not find the CPUs %s", host_name(),
             set_format(share.cpus));
        return (struct placement){0};
    }
    if (share.contested && !share_may_be_pinned(&share, options, machine))
        return (struct placement){0};
    if (problem)
        warn("%s: %s, so all of them are used", host_name(), problem);
    share_add_gpus(&share, agent->job, machine, options, &agent->rank);
    const struct placement placement =
        placement_make(machine, &share, options, &agent->demand, busy);
    placement_tell(&placement, options);
    return placement;
}

/* The first rank to come plans for the whole host, and is the one to speak. */
static void plan_for_host(struct agent *agent)
{
    const struct placement placement = place(agent, record_sweep(&agent->record));
    struct reservation pattern = {.launch = agent->launch,
                                  .holder = agent->rank.top,
                                  .state = agent->demand.open_ended ? RESERVATION_OFFERED
                                                                    : RESERVATION_PLANNED};
    if (placement.plan.ranks && !(agent->options->strict && messages_hold_warning())) {
        placement_reserve(&placement, &agent->record, pattern);
    } else if (agent->rank.local_count || !agent->options->strict) {
        /* Empty slots keep the neighbours from planning, and so from saying it all again. */
        const size_t count = MIN(agent->demand.ranks, agent->demand.open_ended ? 512 : SIZE_MAX);
        for (; pattern.rank < count; pattern.rank++)
            record_add(&agent->record, pattern);
        record_save(&agent->record);
    }
    tell_if_unrecorded(&agent->record);
}

static void warn_once(struct agent *agent, const char *topic, const char *message)
{
    const uint64_t key = agent->launch ^ hash_of(topic, strlen(topic));
    if (record_first_to_tell(&agent->record, key, agent->rank.daemon))
        warn("%s", message);
    else if (agent->options->strict)
        exit(EXIT_PBSPIN);
}

static void set_threads(struct agent *agent, const struct reservation *slot, size_t cpus)
{
    const struct threads threads = agent->demand.threads;
    const size_t count = threads_in_domain(threads, slot->cores);
    if (count)
        changes_set(&agent->changes, THREADS_VARIABLE,
                    count == threads.count ? threads.value : format("%zu", count));
    threads_set_binding(&agent->changes, agent->options->bind_threads);
    /* The plan has warned of the counts that it knew of. */
    if (count > cpus && count != slot->threads)
        warn_once(agent, "threads", too_many_threads(slot->rank, count, cpus));
}

static bool occupy(struct agent *agent, const struct reservation *slot)
{
    hwloc_const_bitmap_t cpus = set_parse(slot->cpus, NULL);
    if (!cpus || hwloc_bitmap_iszero(cpus))
        return false;
    if (!affinity_bind(cpus)) {
        warn_once(agent, "cpus",
                  format("%s: cannot bind to the CPUs %s: %s; has the job's cpuset changed?",
                         host_name(), slot->cpus, strerror(errno)));
        return false;
    }
    const enum memory_policy policy = agent->options->memory;
    hwloc_const_bitmap_t mems = policy != MEMORY_DEFAULT ? set_parse(slot->mems, NULL) : NULL;
    if (mems && !affinity_bind_memory(policy, mems))
        warn_once(agent, "mems",
                  format("%s: cannot set a memory policy on the NUMA nodes %s: %s; drop --mem",
                         host_name(), slot->mems, strerror(errno)));
    set_threads(agent, slot, set_size(cpus));
    gpu_select(&agent->changes, slot->gpu);
    return true;
}

static bool bind_rank(struct agent *agent)
{
    const struct options *options = agent->options;
    const struct rank *rank = &agent->rank;
    const char *directory = options->origin[ORIGIN_RECORD];
    agent->demand = demand_of(options, rank);
    agent->launch = launch_of(agent);
    agent->record = record_open(directory ? directory : getenv("PBSPIN_RECORD_DIR"), RECORD_WRITE);

    /* A script may run further agents within a rank that has its place already. */
    const struct reservation *slot = record_held_by(&agent->record, rank->top);
    slot = slot ? slot : take_slot(agent);
    if (!slot) {
        plan_for_host(agent);
        slot = take_slot(agent);
    }
    const bool bound = slot && occupy(agent, slot);
    record_close(&agent->record);

    /* Without a record every rank has planned, and has the same to say. */
    const bool silent = agent->record.problem && rank->local != 0 && rank->local != UNKNOWN_RANK;
    const bool stops = options->strict && (!bound || messages_hold_warning());
    if (!silent)
        messages_flush(options->quiet, options->strict);
    if (stops)
        exit(EXIT_PBSPIN);
    return bound;
}

const char *agent_find_program(const char *name, const struct rank *rank)
{
    if (!rank_is_open_mpis(rank))
        return program_find(name, NULL);
    const char *first = getenv("OMPI_exec_path");
    const char *file = first ? program_find(name, first) : NULL;
    file = file ? file : program_find(name, NULL);
    return file ? file : program_find(name, ".");
}

/* Starts the program as its launcher would have, or as the kernel did before the preload fired. */
static _Noreturn void exec_program(const struct options *options, const struct rank *rank)
{
    char **command = options->command;
    const char *file = options->executable;
    if (file && program_script_text(file)) {
        /* The kernel will put the interpreter in front again. */
        for (char **word = command + 1; *word && command == options->command; word++)
            command = equal(*word, file) ? word : command;
    } else if (!file && rank_is_open_mpis(rank)) {
        file = agent_find_program(command[0], rank);
    }
    if (file && !strchr(file, '/'))
        file = format("./%s", file);
    program_exec(file ? file : command[0], command);
}

void agent_run(struct options *options)
{
    struct agent agent = {
        .options = options,
        .job = agent_job(options),
        .rank = rank_identify(getpid(), process_own_environment()),
    };
    if (!options->off)
        affinity_raise_locked_memory();
    if (!options->off && !options->origin[ORIGIN_UNPINNED] && bind_rank(&agent))
        mpi_silence_second_binders(&agent.changes);
    else if (options->origin[ORIGIN_HOST] && !equal(options->origin[ORIGIN_UNPINNED], "user") &&
             rank_is_open_mpis(&agent.rank))
        /* It was told to bind only so that it would start. */
        affinity_bind(affinity_of(agent.rank.daemon.pid));

    hooks_remove(&agent.changes);
    changes_set(&agent.changes, UNDO_VARIABLE, NULL);
    changes_apply(&agent.changes);
    exec_program(options, &agent.rank);
}
