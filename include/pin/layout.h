/* Which ranks and threads a launch will start on this host, as far as the first host can tell. */
#pragma once

#include "mpi/launcher.h"
#include "pin/placement.h"

struct layout {
    struct demand demand; /* `ranks` is 0 if nothing gives a count */
    bool here_alone;      /* the launch is provably on this host alone */
    bool may_leave;       /* another host is named, or may be */
    bool counted;         /* demand.ranks is certain, not a guess for the dry run */
    const char *host;     /* this host, as the launcher will know it */
};

/* A -c list that contradicts a certain count is fatal. */
struct layout layout_of(const struct launcher *launcher, const struct options *options);
