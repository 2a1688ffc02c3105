/* The agent: binds the one rank that it is about to become. */
#pragma once

#include "mpi/rank.h"
#include "options.h"

/* The job that a rank runs in, or NULL. Drops what `options` holds about any other job. */
const char *agent_job(struct options *options);

/* The file that the rank's launcher would run for `name`, or NULL. */
const char *agent_find_program(const char *name, const struct rank *rank);

/* A rank that can't be bound still runs, unless --strict is given. */
_Noreturn void agent_run(struct options *options);
