/* The Torque or PBS job that pbspin runs in, as its variables describe it. */
#pragma once

#include "mpi/hosts.h"

/* PBS_JOBID, or null outside a job. */
const char *job_id(void);

/* What the node file says of this host. It is read once, and only when asked for. */
struct hosts job_hosts(void);

/*
 * The slot on which the scheduler started this process as a task, as for pbsdsh. False if it
 * didn't.
 */
bool job_task_slot(size_t *slot);
