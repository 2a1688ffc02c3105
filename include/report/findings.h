/* What --check and --verify find wrong, and the test for shared cores that both apply. */
#pragma once

#include "base/set.h"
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

/* A finding with the same message gains the host, which may be NULL. Add hosts in order. */
void findings_add(struct findings *findings, const char *host, const char *kind,
                  const char *message, const char *remedy);

void findings_add_to_page(const struct findings *findings, const char *label, struct text *page);
const char *findings_as_json(const struct findings *findings);

/* "node[1-3,7],login" for names in natural order. */
const char *fold_host_names(struct words names);

/* Threads that want a core each, with the cores that each may run on. */
struct claims {
    hwloc_const_bitmap_t *cores;
    size_t count;
};

void claims_add(struct claims *claims, hwloc_const_bitmap_t cores);

/* How many claims can have a core to themselves at once. */
size_t claims_met(struct claims claims);
