/* Reports for people, which fit 80 columns. */
#pragma once

#include "machine.h"
#include "text.h"

enum { PAGE_WIDTH = 80 };

/* Adds `lead` and `body` as a paragraph whose further lines are indented by `indent`. */
void page_add_wrapped(struct text *page, const char *lead, size_t indent, const char *body);

/* Adds a table, given row by row with the headings first. Long tables run in several columns. */
void page_add_table(struct text *page, struct words cells, size_t width);

struct pictured_rank {
    size_t label;
    hwloc_const_bitmap_t cpus;
};

/* Draws the host's cores, socket by socket, with the rank on each. */
void page_add_picture(struct text *page, const struct machine *machine, hwloc_const_bitmap_t held,
                      const struct pictured_rank *ranks, size_t count);
