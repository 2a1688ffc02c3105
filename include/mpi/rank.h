/* Who a process is in its launch, by the variables that the launcher gave it. */
#pragma once

#include "host/process.h"
#include "mpi/rank_variables.h"

constexpr size_t UNKNOWN_RANK = SIZE_MAX;

struct rank {
    const struct rank_variables *variables; /* null if the process is no rank */
    size_t local, global;                   /* or UNKNOWN_RANK */
    size_t local_count, size;               /* or 0 */
    struct process top;                     /* the rank's first process, perhaps a script */
    struct process daemon;                  /* the launcher's process that started it */
    struct words daemon_environment;
};

/* Null for a process that is no rank. */
const struct rank_variables *rank_variables_in(struct words environment);

/* Only the variables and the numbers. */
struct rank rank_read(struct words environment);
bool rank_same(const struct rank *a, const struct rank *b);

struct rank rank_identify(pid_t pid, struct words environment);

/* Whether a launcher started it. Any process may have inherited the variables. */
bool rank_was_launched(const struct rank *rank);

/* The variables in this process's environment that launchers set for ranks, as NAME=VALUE. */
struct words rank_settings(void);

/* Its launcher's row, if that has `rank_markers`; or null. */
const struct mpi *rank_mpi(const struct rank *rank);

/* The file that the rank's launcher would run for `name`, or null. */
const char *rank_find_program(const struct rank *rank, const char *name);

/* The number that reports show: the global one, else the local one, else 0. */
size_t rank_number(const struct rank *rank);
