/* Asking Torque or PBS about a job. It may be slow or absent, and what it says may be nonsense. */
#pragma once

#include "base/text.h"

/* One chunk of a PBS job, or one host of a Torque job. */
struct chunk {
    const char *host;
    size_t cpus; /* as the scheduler counts them; 0 if it doesn't say */
    size_t gpus;
    size_t ranks;   /* its lines in the node file */
    size_t threads; /* its ompthreads, or 0 if the user gave none */
    bool on_vnode;  /* it is on a part of the host, which "excl" may leave the rest of to others */
    bool whole_host;
};

struct chunks {
    struct chunk *at;
    size_t count;
    const char *unanswered; /* how a command failed, or null */
};

/*
 * The job's chunks, or none if there is no answer within a few seconds. With `weigh_hosts`, it also
 * finds the hosts of which the job has every CPU. An answer is kept for the job, and a failure for
 * a minute.
 */
struct chunks scheduler_chunks(const char *job, bool weigh_hosts);

/* Reads what "qstat -f" printed, and what "pbsnodes" did unless that is null. */
struct chunks chunks_parse(const char *qstat, const char *pbsnodes);

/* The path of one of the scheduler's commands, or null. */
const char *scheduler_command(const char *name);
