/* What a report finds wrong, with the hosts that have it in common. */
#pragma once

#include "base/text.h"

struct finding {
    const char *kind; /* a word for scripts */
    const char *message, *remedy;
    struct words hosts;
};

struct findings {
    struct finding *at;
    size_t count;
};

/* A finding with the same message gains the host, which may be null. Add hosts in order. */
void findings_add(struct findings *findings, const char *host, const char *kind,
                  const char *message, const char *remedy);

bool findings_have(const struct findings *findings, const char *kind);

/* "node[1-3,7],login" for names in natural order. */
const char *fold_host_names(struct words names);
