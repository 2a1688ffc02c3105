#include "mpi/rank.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "host/program.h"
#include "mpi/launcher.h"

const struct rank_variables *rank_variables_in(struct words environment)
{
    for (size_t row = 0; row < RANK_VARIABLE_ROWS; row++)
        if (environment_get(environment, rank_variables[row].marker))
            return &rank_variables[row];
    return nullptr;
}

/* Slurm lists every host's count, as in "4(x2),3". */
static size_t slurm_local_count(struct words environment)
{
    const struct words counts =
        words_split(environment_get(environment, "SLURM_STEP_TASKS_PER_NODE"), ",");
    size_t host = 0;
    parse_number(environment_get(environment, "SLURM_NODEID"), MAX_JOB_RANKS, &host);
    for (size_t i = 0; i < counts.count; i++) {
        const char *times = strchr(counts.at[i], 'x');
        const size_t hosts = times ? strtoul(times + 1, nullptr, 10) : 1;
        if (host < hosts)
            return strtoul(counts.at[i], nullptr, 10) % (MAX_LOCAL_RANKS + 1);
        host -= hosts;
    }
    return 0;
}

struct rank rank_read(struct words environment)
{
    const struct rank_variables *names = rank_variables_in(environment);
    struct rank rank = {.variables = names, .local = UNKNOWN_RANK, .global = UNKNOWN_RANK};
    if (!names)
        return rank;
    parse_number(environment_get(environment, names->rank), MAX_JOB_RANKS, &rank.global);
    parse_number(environment_get(environment, names->size), MAX_JOB_RANKS, &rank.size);
    if (parse_number(environment_get(environment, names->local_rank), MAX_LOCAL_RANKS, &rank.local))
        parse_number(environment_get(environment, names->local_count), MAX_LOCAL_RANKS,
                     &rank.local_count);
    if (starts_with(names->marker, "SLURM_"))
        rank.local_count = slurm_local_count(environment);
    if (rank.local >= rank.local_count)
        rank.local_count = 0;
    /* On one host the global number is the better one: Open MPI's local ranks skip about. */
    if (rank.local_count == rank.size && rank.global < rank.size)
        rank.local = rank.global;
    return rank;
}

size_t rank_number(const struct rank *rank)
{
    return rank->global != UNKNOWN_RANK  ? rank->global
           : rank->local != UNKNOWN_RANK ? rank->local
                                         : 0;
}

bool rank_same(const struct rank *a, const struct rank *b)
{
    return a->variables && a->variables == b->variables && a->local == b->local &&
           a->global == b->global && a->size == b->size;
}

struct rank rank_identify(pid_t pid, struct words environment)
{
    struct rank rank = rank_read(environment);
    rank.top = process_read(pid);
    for (;;) {
        rank.daemon = process_read(rank.top.parent);
        rank.daemon_environment = process_environment(rank.daemon.pid);
        const struct rank parent = rank_read(rank.daemon_environment);
        if (!rank_same(&rank, &parent))
            return rank;
        rank.top = rank.daemon;
    }
}

bool rank_was_launched(const struct rank *rank)
{
    /* Slurm starts a batch script as it does a task. */
    const bool is_batch_script =
        rank->variables && rank->local_count == 0 && starts_with(rank->variables->marker, "SLURM_");
    return rank->variables && !is_batch_script &&
           is_among(rank->daemon.name, LAUNCHER_NAMES " " DAEMON_NAMES);
}

struct words rank_settings(void)
{
    struct words settings = {};
    for (const struct rank_variables *row = rank_variables;
         row < rank_variables + RANK_VARIABLE_ROWS; row++) {
        const char *const names[] = {row->marker, row->local_count, row->rank, row->size};
        for (size_t i = 0; i < COUNT_OF(names) && !row->by_hand_only && getenv(row->marker); i++)
            if (getenv(names[i]))
                words_add(&settings, format("%s=%s", names[i], getenv(names[i])));
    }
    return settings;
}

const struct mpi *rank_mpi(const struct rank *rank)
{
    for (const struct mpi *const *mpi = mpis; rank->variables && *mpi; mpi++)
        if ((*mpi)->rank_markers && is_among(rank->variables->marker, (*mpi)->rank_markers))
            return *mpi;
    return nullptr;
}

const char *rank_find_program(const struct rank *rank, const char *name)
{
    const struct mpi *mpi = rank_mpi(rank);
    return mpi && mpi->find_program ? mpi->find_program(name) : program_find(name, nullptr);
}
