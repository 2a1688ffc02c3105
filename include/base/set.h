/* Sets of CPUs or NUMA nodes, by OS number. Every result belongs to the arena. */
#pragma once

#include <hwloc.h>

hwloc_bitmap_t set_new(void);
hwloc_bitmap_t set_full(void);
hwloc_bitmap_t set_copy(hwloc_const_bitmap_t set);
hwloc_bitmap_t set_common(hwloc_const_bitmap_t a, hwloc_const_bitmap_t b);
hwloc_bitmap_t set_without(hwloc_const_bitmap_t set, hwloc_const_bitmap_t left_out);
size_t set_size(hwloc_const_bitmap_t set);

/*
 * Reads the kernel's list format, also out of order and with blanks. On failure returns null and,
 * unless `problem` is null, points it at the cause.
 */
hwloc_bitmap_t set_parse(const char *text, const char **problem);

/* In the kernel's list format: "0-3,8". */
const char *set_format(hwloc_const_bitmap_t set);

/* Every member spelled out: "0+1+2+3+8". */
const char *set_spell_out(hwloc_const_bitmap_t set, const char *separator);
