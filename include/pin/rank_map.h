/* Which ranks a launch will start on which hosts, as far as the first host can tell. */
#pragma once

#include "mpi/hosts.h"
#include "mpi/launcher.h"

enum certainty {
    COUNT_GUESSED,
    COUNT_DERIVED, /* from the launcher's rules */
    COUNT_STATED,  /* on the launcher's line or pbspin's */
};

struct rank_map {
    struct hosts hosts; /* with one run each, whose slots are the ranks that it gets */
    size_t per_host;    /* as the line asks, or 0 */
    size_t most;        /* on any one host */
    size_t ranks;       /* on this host; 0 if nothing gives a count */
    enum certainty certainty;
    bool here_alone;       /* the launch is provably on this host alone */
    const char *spreading; /* how to use hosts that would stand idle, or null */
    /* Each host's global ranks, as the first and the number of each run; see rank_runs_expand(). */
    struct numbers *runs;
    struct numbers runs_here;
    /* The runs of those hosts whose agents can't work them out, for rank_runs_find(); or null. */
    const char *host_ranks;
    /* The ranks and the threads of each part of the line, if the threads differ. 0 is unknown. */
    struct numbers parts;
    const char *threads; /* OMP_NUM_THREADS, if the line sets the same for all parts */
};

/*
 * `threads` is the user's count for parts that set none, or 0. `units` is how many of those that
 * the line maps by a host has.
 */
struct rank_map rank_map_of(const struct launcher *launcher, size_t threads, size_t units);

/* The runs of the host that has this global rank, if `host_ranks` is given and lists it. */
struct numbers rank_runs_find(const char *host_ranks, size_t global);

/* The global ranks in `runs`, up to the limit for one host. */
struct numbers rank_runs_expand(struct numbers runs);

/* The thread count of each of these global ranks. None if all `parts` have the same. */
struct numbers threads_of_parts(struct numbers parts, struct numbers globals);
