#include "base/arena.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"

struct holding {
    struct holding *next;
    void *object;
    void (*release)(void *);
};

static struct holding *holdings;

void *arena_adopt(void *object, void (*release)(void *))
{
    struct holding *holding = malloc(sizeof *holding);
    if (!object || !holding)
        die("out of memory");
    *holding = (struct holding){holdings, object, release};
    holdings = holding;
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
    struct holding *holding = holdings;
    while (holding->object != block)
        holding = holding->next;
    if (!(holding->object = realloc(block, size)))
        die("out of memory");
    return holding->object;
}

void arena_release(void)
{
    while (holdings) {
        struct holding *holding = holdings;
        holdings = holding->next;
        holding->release(holding->object);
        free(holding);
    }
}
