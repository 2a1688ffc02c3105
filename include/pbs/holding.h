/* What the job holds on each host, by the scheduler's count. The first host finds out for all. */
#pragma once

#include "base/text.h"

struct holding {
    const char *host;
    size_t slots; /* CPUs, or at least node-file lines; 0 if unknown */
    size_t lines; /* in the node file; 0 if unknown */
    size_t gpus;  /* PBS's ngpus; only the first host knows it */
    bool whole;   /* the scheduler says that no other job is on the host */
    /* PBS's thread count for each node-file line, or one for all; none if unknown. */
    struct numbers threads;
    bool threads_chosen; /* the user gave ompthreads */
};

struct holdings {
    struct holding *at; /* in the order of the node file */
    size_t count;
    const char *unanswered; /* how one of the scheduler's commands failed, or null */
};

/* What the first host can't tell by itself. The scheduler is asked only for these. */
struct doubts {
    bool chunks;      /* they may differ, or the user may have chosen their thread count */
    size_t host_cpus; /* without a cpuset, this host's hardware threads; else 0 */
};

/* There are none outside a job. */
struct holdings holdings_find(const char *job, struct doubts doubts);

/* A text for holding_here(), or null if there are none. */
const char *holdings_encode(struct holdings holdings);

/* With null, it goes by this host's own variables and node file. */
struct holding holding_here(const char *encoded);
