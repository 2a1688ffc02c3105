/* Choosing hosts for a launch by counting: as few as will do, and the fullest that fit. */
#pragma once

#include "base/text.h"

struct room {
    size_t cores, gpus;
};

/* The ranks to find hosts for. */
struct crew {
    struct numbers widths; /* each rank's cores */
    bool needs_gpus;       /* one for each rank */
    size_t per_host;       /* ranks on every host but the last, or 0 for any number */
};

/*
 * Returns the index into `free` of each rank's host, or none if there is too little room. A host's
 * ranks are consecutive.
 */
struct numbers hosts_choose(const struct room *free, size_t hosts, const struct crew *crew);
