#include "base/fields.h"

#include <limits.h>

#include "base/arena.h"
#include "base/bounds.h"

static const char *unless_zero(size_t number)
{
    return number ? format("%zu", number) : nullptr;
}

static const char *write_value(enum field_type type, const void *member)
{
    switch (type) {
    case FIELD_TEXT:
        return *(const char *const *)member;
    case FIELD_SIZE:
        return unless_zero(*(const size_t *)member);
    case FIELD_INT:
        return unless_zero(*(const unsigned *)member);
    case FIELD_FLAG:
        return unless_zero(*(const bool *)member);
    case FIELD_SET: {
        hwloc_const_bitmap_t set = *(const hwloc_const_bitmap_t *)member;
        return !set ? nullptr : hwloc_bitmap_isfull(set) ? "all" : set_format(set);
    }
    default: {
        const struct numbers *numbers = member;
        return numbers->count ? numbers_format(*numbers) : nullptr;
    }
    }
}

static bool read_value(enum field_type type, void *member, const char *value)
{
    size_t number = 0;
    switch (type) {
    case FIELD_TEXT:
        *(const char **)member = value;
        return true;
    case FIELD_SIZE:
        return parse_number(value, SIZE_MAX, member);
    case FIELD_INT:
        *(unsigned *)member = parse_number(value, UINT_MAX, &number) ? (unsigned)number : 0;
        return number > 0;
    case FIELD_FLAG:
        return *(bool *)member = equal(value, "1");
    case FIELD_SET:
        *(hwloc_const_bitmap_t *)member =
            equal(value, "all") ? set_full() : set_parse(value, nullptr);
        return *(hwloc_const_bitmap_t *)member != nullptr;
    default:
        *(struct numbers *)member = numbers_parse(value, 0, MAX_JOB_RANKS);
        return ((struct numbers *)member)->count > 0;
    }
}

const char *fields_encode(const struct field *fields, const void *object)
{
    struct words pairs = {};
    for (const struct field *field = fields; field->name; field++) {
        const char *value = write_value(field->type, (const char *)object + field->offset);
        if (value)
            words_add(&pairs, format("%s=%s", field->name, percent_encode(value)));
    }
    return words_join(pairs, "@");
}

bool fields_decode(const struct field *fields, void *object, char *word)
{
    bool intact = word != nullptr;
    for (char *value; intact && (value = strsep(&word, "@"));) {
        const char *name = strsep(&value, "=");
        const struct field *field = fields;
        while (field->name && strcmp(field->name, name) != 0)
            field++;
        if (field->name)
            intact = value &&
                     read_value(field->type, (char *)object + field->offset, percent_decode(value));
    }
    return intact;
}

const char *fields_encode_list(const struct field *fields, const void *items, size_t size,
                               size_t count)
{
    struct text lines = {};
    for (size_t i = 0; i < count; i++)
        text_add(&lines, "%s\n", fields_encode(fields, (const char *)items + i * size));
    return lines.chars ? lines.chars : "";
}

void *fields_decode_list(const struct field *fields, char *lines, size_t size, size_t *count)
{
    char *items = nullptr;
    for (*count = 0; lines && *lines; ++*count) {
        items = arena_grow(items, *count, size);
        if (!fields_decode(fields, items + *count * size, strsep(&lines, "\n"))) {
            *count = 0;
            return nullptr;
        }
    }
    return items;
}
