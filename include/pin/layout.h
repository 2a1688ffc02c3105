/* Which ranks and threads a launch will start on this host, as far as the first host can tell. */
#pragma once

#include "mpi/launcher.h"

struct layout {
    size_t ranks;                /* 0 if nothing gives a count */
    bool known;                  /* `ranks` follows from the launcher's rules, and is no guess */
    bool counted;                /* the line itself gives it */
    bool here_alone;             /* the launch is provably on this host alone */
    bool hosts_bind;             /* a host file has bindings */
    size_t most;                 /* ranks on any one host, if `known` */
    const char *spreading;       /* how to use hosts that would stand idle, or NULL */
    const char *host;            /* this host, as the launcher will know it */
    const char *threads;         /* OMP_NUM_THREADS as the line sets it for all, or NULL */
    struct numbers rank_threads; /* where colon segments differ; 0 for none */
    /* The ranks of each host that gets several daemons, as "0-1,4-5/2-3,6-7"; or NULL. */
    const char *host_ranks;
};

/*
 * `threads` is the user's count for segments that set none, or 0. `units` is how many of those that
 * the line maps by a host has.
 */
struct layout layout_of(const struct launcher *launcher, size_t threads, size_t units);

/* Looks a global rank up in `host_ranks`, which may be NULL, for its local number and count. */
bool layout_find_rank(const char *host_ranks, size_t global, size_t *local, size_t *count);
