#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/message.h"

struct entry {
    struct entry *next;
    void *object;
    void (*release)(void *);
};

static struct entry *owned;

void *arena_adopt(void *object, void (*release)(void *))
{
    struct entry *entry = malloc(sizeof *entry);
    if (!object || !entry)
        die("out of memory");
    *entry = (struct entry){owned, object, release};
    owned = entry;
    return object;
}

void *arena_alloc(size_t count, size_t size)
{
    return arena_adopt(calloc(count ? count : 1, size), free);
}

void *arena_grow(void *items, size_t count, size_t size)
{
    /* Capacity is the next power of two, so it needs no field of its own. */
    const bool full = (count & (count - 1)) == 0;
    if (!full)
        return items;
    void *larger = arena_alloc(2 * count, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

void *arena_resize(void *block, size_t size)
{
    if (!block)
        return arena_adopt(malloc(size), free);
    struct entry *entry = owned;
    while (entry->object != block)
        entry = entry->next;
    entry->object = realloc(block, size);
    if (!entry->object)
        die("out of memory");
    return entry->object;
}

void arena_release(void)
{
    while (owned) {
        struct entry *entry = owned;
        owned = entry->next;
        entry->release(entry->object);
        free(entry);
    }
}
