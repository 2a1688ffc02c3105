/* The variable is a list of NAME.STAMP or NAME.STAMP=OLD. STAMP tells the value that pbspin set. */
#include "pin/undo.h"
#include "pin/place.h"

#include <stdlib.h>
#include <string.h>

static const char *stamp_of(const char *value)
{
    return value ? format("%x", (unsigned)(hash_of(value, strlen(value)) & 0xffffff)) : "";
}

void undo_remember(struct changes *changes)
{
    struct words entries = {0};
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->at[i];
        const char *old = getenv(change->name);
        /* A place stays true whatever is undone. */
        if (!equal(old, change->value) && !equal(change->name, PLACE_VARIABLE))
            words_add(&entries, format("%s.%s%s%s", change->name, stamp_of(change->value),
                                       old ? "=" : "", old ? percent_encode(old) : ""));
    }
    if (entries.count)
        changes_set(changes, UNDO_VARIABLE, words_join(entries, ":"));
}

void undo_restore(struct changes *changes, const char *kept)
{
    const char *list = getenv(UNDO_VARIABLE);
    if (!list)
        return;
    const struct words entries = words_split(list, ":");
    for (size_t i = 0; i < entries.count; i++) {
        char *old = format("%s", entries.at[i]);
        char *stamp = strsep(&old, "=");
        const char *name = strsep(&stamp, ".");
        if (is_variable_name(name) && !equal(name, kept) && equal(stamp, stamp_of(getenv(name))))
            changes_set(changes, name, old ? percent_decode(old) : NULL);
    }
    changes_set(changes, UNDO_VARIABLE, NULL);
}
