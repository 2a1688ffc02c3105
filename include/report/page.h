/* Reports for people, which fit 80 columns. */
#pragma once

#include "base/text.h"
#include "host/machine.h"

constexpr size_t PAGE_WIDTH = 80;

/* Adds `lead` and `body` as a paragraph whose further lines are indented by `indent`. */
void page_add_wrapped(struct text *page, const char *lead, size_t indent, const char *body);

struct pictured_rank {
    const char *label;
    hwloc_const_bitmap_t cpus;
};

/*
 * Adds a table of ranks, given as `width` cells a row with the headings first, and then draws the
 * host's cores with the rank on each. `ranks` has an entry for each row.
 */
void page_add_ranks(struct text *page, struct words cells, size_t width,
                    const struct machine *machine, hwloc_const_bitmap_t held,
                    const struct pictured_rank *ranks);
