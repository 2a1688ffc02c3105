/* What the job holds on each host, by the scheduler's count. The first host finds out for all. */
#pragma once

#include "base/text.h"

struct holding {
    size_t slots; /* CPUs, or at least node-file lines; 0 if unknown */
    size_t lines; /* in the node file; 0 if unknown */
    bool whole;   /* the scheduler says that no other job is on the host */
    /* PBS's thread count for each node-file line, or one for all; none if unknown. */
    struct numbers threads;
    bool threads_chosen; /* the user gave ompthreads */
};

/* What the first host can't tell by itself. The scheduler is asked only for these. */
struct doubts {
    bool threads;     /* the chunks may differ, or the user may have chosen the count */
    size_t host_cpus; /* without a cpuset, this host's hardware threads; else 0 */
};

/* Every host's holding, as a text for holding_here(). NULL outside a job. */
const char *holdings_find(const char *job, struct doubts doubts);

/* With NULL, it goes by this host's own variables and node file. */
struct holding holding_here(const char *holdings);

/* Whether some host may be wholly the job's, if hosts have `cpus` hardware threads. */
bool holdings_may_be_whole(const char *holdings, size_t cpus);
