/* The Torque or PBS job that pbspin runs in, as its variables describe it. */
#pragma once

#include "mpi/hosts.h"

/* PBS_JOBID, or NULL outside a job. */
const char *job_id(void);

/* What the node file says of this host. It is read once, and only when asked for. */
struct hosts job_hosts(void);
