/*
 * The one codec for pbspin's private formats. A struct becomes the word NAME=VALUE@NAME=VALUE,
 * which launchers and remote shells pass on unchanged. Members that are zero are left out.
 */
#pragma once

#include "base/set.h"
#include "base/text.h"

enum field_type { FIELD_TEXT, FIELD_SIZE, FIELD_INT, FIELD_FLAG, FIELD_SET, FIELD_NUMBERS };

/* A table of these ends in a row without a name. */
struct field {
    const char *name;
    enum field_type type;
    size_t offset;
};

/* Enums count as unsigned. */
#define FIELD_TYPE(member)                                                                         \
    _Generic(member,                                                                               \
        const char *: FIELD_TEXT,                                                                  \
        size_t: FIELD_SIZE,                                                                        \
        unsigned: FIELD_INT,                                                                       \
        int: FIELD_INT,                                                                            \
        bool: FIELD_FLAG,                                                                          \
        hwloc_const_bitmap_t: FIELD_SET,                                                           \
        hwloc_bitmap_t: FIELD_SET,                                                                 \
        struct numbers: FIELD_NUMBERS)
#define NAMED_FIELD(name, type, member)                                                            \
    {name, FIELD_TYPE(((type *)0)->member), offsetof(type, member)}
#define FIELD(type, member) NAMED_FIELD(#member, type, member)

const char *fields_encode(const struct field *fields, const void *object);

/*
 * Sets the members that `word` has, and uses `word` up. It skips names that aren't in the table,
 * since another release may have written them. Returns false if `word` is null or damaged.
 */
bool fields_decode(const struct field *fields, void *object, char *word);

/* The same for an array, with a line for each item. Decoding returns null for a damaged text. */
const char *fields_encode_list(const struct field *fields, const void *items, size_t size,
                               size_t count);
void *fields_decode_list(const struct field *fields, char *lines, size_t size, size_t *count);
