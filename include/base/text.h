/* Strings, and lists of them. Every result belongs to the arena. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(position) [[gnu::format(printf, position, (position) + 1)]]

/* A growing string. `chars` is null until something is added. */
struct text {
    char *chars;
    size_t length, capacity;
};

/* A growing list. `at` is null until something is added, and ends in null from then on. */
struct words {
    const char **at;
    size_t count;
};

struct numbers {
    size_t *at;
    size_t count;
};

PRINTF_LIKE(1) char *format(const char *pattern, ...);
[[gnu::format(printf, 1, 0)]] char *format_list(const char *pattern, va_list arguments);
char *copy_of(const char *start, size_t length);
/* Null stays null. */
char *duplicate(const char *text);

PRINTF_LIKE(2) void text_add(struct text *text, const char *pattern, ...);
void text_append(struct text *text, const void *bytes, size_t length);

void words_add(struct words *words, const char *word);
/* Adds a list that ends in null, or nothing if `list` is null. */
void words_add_all(struct words *words, const char *const *list);
#define WORDS_ADD(words, ...) words_add_all(words, (const char *const[]){__VA_ARGS__, nullptr})
/* A copy of `command` with `inserted` in front of the word that `before` points at. */
char **command_insert(char **command, char **before, struct words inserted);
/* Splits at any of `separators` and drops empty words. Null gives no words. */
struct words words_split(const char *text, const char *separators);
/* In natural order: "n2" comes before "n10". */
void words_sort(struct words words);
const char *words_join(struct words words, const char *separator);

/* Two NULLs are equal. */
bool equal(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
/* Whether `word` matches one of the space-separated `names`. A trailing '*' matches any ending. */
bool is_among(const char *word, const char *names);
char *lower_case(const char *text);
const char *base_name(const char *path);
/* "1 rank", "2 ranks". */
const char *plural(size_t count, const char *noun);

/* Reads a decimal number up to `most`, with blanks around it. False for anything else, or null. */
bool parse_number(const char *text, size_t most, size_t *number);

/* Reads "4,4,16,2". No numbers come back if one is outside `least` to `most`. */
struct numbers numbers_parse(const char *text, size_t least, size_t most);
const char *numbers_format(struct numbers numbers);
void numbers_add(struct numbers *numbers, size_t number);

/* Percent-encoding, to a word that no launcher, remote shell or list syntax will touch. */
const char *percent_encode(const char *text);
const char *percent_decode(const char *word);

/* Replaces control characters and invalid UTF-8, which could forge or garble a line, with '?'. */
const char *printable(const char *text);
/* Of the mark that Windows puts at the start of a UTF-8 file; 0 if there is none. */
size_t byte_order_mark_length(const char *text);
/* The length of the valid UTF-8 character that starts `text`, or 0. */
size_t utf8_length(const char *text);

uint64_t hash_of(const void *bytes, size_t length);
uint64_t hash_of_string(const char *text);
