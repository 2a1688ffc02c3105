#include "base/set.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/text.h"

static void release(void *set)
{
    hwloc_bitmap_free(set);
}

hwloc_bitmap_t set_new(void)
{
    return arena_adopt(hwloc_bitmap_alloc(), release);
}

hwloc_bitmap_t set_full(void)
{
    return arena_adopt(hwloc_bitmap_alloc_full(), release);
}

hwloc_bitmap_t set_copy(hwloc_const_bitmap_t set)
{
    return arena_adopt(hwloc_bitmap_dup(set), release);
}

hwloc_bitmap_t set_common(hwloc_const_bitmap_t a, hwloc_const_bitmap_t b)
{
    hwloc_bitmap_t common = set_new();
    hwloc_bitmap_and(common, a, b);
    return common;
}

hwloc_bitmap_t set_without(hwloc_const_bitmap_t set, hwloc_const_bitmap_t left_out)
{
    hwloc_bitmap_t rest = set_new();
    hwloc_bitmap_andnot(rest, set, left_out);
    return rest;
}

size_t set_size(hwloc_const_bitmap_t set)
{
    return (size_t)hwloc_bitmap_weight(set);
}

/* Reads the number at *text and moves past it and its blanks. Returns the problem, or null. */
static const char *read_member(const char **text, unsigned *member)
{
    *text += strspn(*text, " \t");
    if (!isdigit((unsigned char)**text))
        return "expected numbers and ranges such as 0-3,8";
    char *end;
    const unsigned long number = strtoul(*text, &end, 10);
    if (number > MAX_CPU_NUMBER)
        return format("numbers go up to %d", MAX_CPU_NUMBER);
    *member = (unsigned)number;
    *text = end + strspn(end, " \t");
    return nullptr;
}

/* hwloc's own parser reads "010" as octal, "4-" as endless and "7-4" as empty, all in silence. */
hwloc_bitmap_t set_parse(const char *text, const char **problem)
{
    hwloc_bitmap_t set = set_new();
    while (*(text += strspn(text, ", \t\r\n"))) {
        unsigned first = 0;
        const char *cause = read_member(&text, &first);
        unsigned last = first;
        if (!cause && *text == '-') {
            text++;
            cause = read_member(&text, &last);
        }
        if (!cause && last < first)
            cause = format("the range %u-%u is reversed", first, last);
        if (cause) {
            if (problem)
                *problem = cause;
            return nullptr;
        }
        hwloc_bitmap_set_range(set, first, (int)last);
    }
    return set;
}

const char *set_format(hwloc_const_bitmap_t set)
{
    char *list = nullptr;
    hwloc_bitmap_list_asprintf(&list, set);
    return arena_adopt(list, free);
}

const char *set_spell_out(hwloc_const_bitmap_t set, const char *separator)
{
    struct words members = {};
    for (int member = -1; (member = hwloc_bitmap_next(set, member)) >= 0;)
        words_add(&members, format("%d", member));
    return words_join(members, separator);
}
