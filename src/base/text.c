#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"

char *format_list(const char *pattern, va_list arguments)
{
    char *result = nullptr;
    return arena_adopt(vasprintf(&result, pattern, arguments) < 0 ? nullptr : result, free);
}

char *format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *result = format_list(pattern, arguments);
    va_end(arguments);
    return result;
}

char *copy_of(const char *start, size_t length)
{
    return arena_adopt(strndup(start, length), free);
}

char *duplicate(const char *text)
{
    return text ? arena_adopt(strdup(text), free) : nullptr;
}

static void make_room(struct text *text, size_t length)
{
    if (text->chars && text->length + length < text->capacity)
        return;
    text->capacity = MAX(2 * text->capacity, text->length + length + 64);
    text->chars = arena_resize(text->chars, text->capacity);
}

void text_append(struct text *text, const void *bytes, size_t length)
{
    make_room(text, length);
    memcpy(text->chars + text->length, bytes, length);
    text->length += length;
    text->chars[text->length] = '\0';
}

void text_add(struct text *text, const char *pattern, ...)
{
    /* The first try tells the length, and is the only one if that fits. */
    for (size_t length = 0;;) {
        make_room(text, length);
        va_list arguments;
        va_start(arguments, pattern);
        const size_t room = text->capacity - text->length;
        const int needed = vsnprintf(text->chars + text->length, room, pattern, arguments);
        va_end(arguments);
        length = (size_t)MAX(needed, 0);
        if (length < room) {
            text->length += length;
            return;
        }
    }
}

void words_add(struct words *words, const char *word)
{
    if (!words->at)
        words->at = arena_alloc(1, sizeof *words->at);
    words->at = arena_grow(words->at, words->count + 1, sizeof *words->at);
    words->at[words->count++] = word;
    words->at[words->count] = nullptr;
}

void words_add_all(struct words *words, const char *const *list)
{
    while (list && *list)
        words_add(words, *list++);
}

char **command_insert(char **command, char **before, struct words inserted)
{
    struct words words = {};
    while (command < before)
        words_add(&words, *command++);
    words_add_all(&words, inserted.at);
    words_add_all(&words, (const char *const *)before);
    return (char **)words.at;
}

struct words words_split(const char *text, const char *separators)
{
    struct words words = {};
    char *rest = duplicate(text);
    for (const char *word; (word = strsep(&rest, separators));)
        if (*word)
            words_add(&words, word);
    return words;
}

static int naturally(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void words_sort(struct words words)
{
    if (words.count > 0)
        qsort(words.at, words.count, sizeof *words.at, naturally);
}

const char *words_join(struct words words, const char *separator)
{
    struct text text = {};
    for (size_t i = 0; i < words.count; i++) {
        text_append(&text, separator, i ? strlen(separator) : 0);
        text_append(&text, words.at[i], strlen(words.at[i]));
    }
    return text.chars ? text.chars : "";
}

bool equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool is_among(const char *word, const char *names)
{
    while (*names) {
        const size_t length = strcspn(names, " *");
        if (strncmp(word, names, length) == 0 && (names[length] == '*' || !word[length]))
            return true;
        names += length + strspn(names + length, " *");
    }
    return false;
}

char *lower_case(const char *text)
{
    char *copy = duplicate(text);
    for (char *next = copy; *next; next++)
        *next = (char)tolower((unsigned char)*next);
    return copy;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *plural(size_t count, const char *noun)
{
    return format("%zu %s%s", count, noun, count == 1 ? "" : "s");
}

bool parse_number(const char *text, size_t most, size_t *number)
{
    static const char blanks[] = " \t\r\n";
    if (!text || !isdigit((unsigned char)text[strspn(text, blanks)]))
        return false;
    char *end;
    const unsigned long long value = strtoull(text, &end, 10);
    if (value > most || end[strspn(end, blanks)])
        return false;
    *number = (size_t)value;
    return true;
}

const char *percent_encode(const char *text)
{
    struct text word = {};
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("/._-+,", *text))
            text_append(&word, text, 1);
        else
            text_add(&word, "%%%02X", (unsigned char)*text);
    }
    return word.chars ? word.chars : "";
}

const char *percent_decode(const char *word)
{
    if (!strchr(word, '%'))
        return word;
    char *text = arena_alloc(strlen(word) + 1, 1);
    for (char *next = text; *word; word++) {
        if (*word == '%' && isxdigit((unsigned char)word[1]) && isxdigit((unsigned char)word[2])) {
            *next++ = (char)strtoul((const char[]){word[1], word[2], '\0'}, nullptr, 16);
            word += 2;
        } else {
            *next++ = *word;
        }
    }
    return text;
}

size_t byte_order_mark_length(const char *text)
{
    return starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
}

size_t utf8_length(const char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char lead = (unsigned char)*text;
    if (lead < 0x80)
        return 1;
    if (lead < 0xc0 || lead >= 0xf8)
        return 0;
    const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint32_t code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

const char *printable(const char *text)
{
    char *copy = duplicate(text);
    for (char *next = copy; *next;) {
        const size_t length = utf8_length(next);
        if (length == 0 || iscntrl((unsigned char)*next))
            *next++ = '?';
        else
            next += length;
    }
    return copy;
}

/* FNV-1a. */
uint64_t hash_of(const void *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}

void numbers_add(struct numbers *numbers, size_t number)
{
    numbers->at = arena_grow(numbers->at, numbers->count, sizeof *numbers->at);
    numbers->at[numbers->count++] = number;
}

struct numbers numbers_parse(const char *text, size_t least, size_t most)
{
    struct numbers numbers = {};
    char *rest = duplicate(text);
    for (const char *word; (word = strsep(&rest, ","));) {
        size_t number = 0;
        if (!parse_number(word, most, &number) || number < least)
            return (struct numbers){};
        numbers_add(&numbers, number);
    }
    return numbers;
}

const char *numbers_format(struct numbers numbers)
{
    struct words words = {};
    for (size_t i = 0; i < numbers.count; i++)
        words_add(&words, format("%zu", numbers.at[i]));
    return words_join(words, ",");
}

uint64_t hash_of_string(const char *text)
{
    return hash_of(text, strlen(text));
}
