/* Who a process is in its launch, by the variables that the launcher gave it. */
#pragma once

#include "host/process.h"
#include "mpi/rank_variables.h"

#define UNKNOWN_RANK SIZE_MAX

struct rank {
    const struct rank_variables *variables; /* NULL if the process is no rank */
    size_t local, global;                   /* or UNKNOWN_RANK */
    size_t local_count, size;               /* or 0 */
    struct process top;                     /* the rank's first process, perhaps a script */
    struct process daemon;                  /* the launcher's process that started it */
    struct words daemon_environment;
};

/* NULL for a process that is no rank. */
const struct rank_variables *rank_variables_in(struct words environment);

struct rank rank_identify(pid_t pid, struct words environment);
bool rank_is_open_mpis(const struct rank *rank);
