/* Memory that lasts until pbspin execs or exits, so that no caller owns or frees anything. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns `count` zeroed items. Running out of memory is fatal. */
[[gnu::returns_nonnull]] void *arena_alloc(size_t count, size_t size);

/* Returns the array `items`, which only this function may have made, with room for one more. */
[[gnu::returns_nonnull]] void *arena_grow(void *items, size_t count, size_t size);

/* Like realloc(): unlike after arena_grow(), the old block is gone. */
[[gnu::returns_nonnull]] void *arena_resize(void *block, size_t size);

/* Takes over an object that a library allocated, and returns it. Null is fatal. */
[[gnu::returns_nonnull]] void *arena_adopt(void *object, void (*release)(void *));

/* Frees everything, for tests that run many cases. pbspin itself leaves that to the kernel. */
void arena_release(void);
