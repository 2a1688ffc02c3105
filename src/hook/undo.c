/* The variable is a list of NAME.STAMP or NAME.STAMP=OLD. STAMP tells the value that pbspin set. */
#include <stdlib.h>
#include <string.h>

#include "hook/hooks.h"

static const char *stamp_of(const char *value)
{
    return value ? format("%x", (unsigned)(hash_of_string(value) & 0xffffff)) : "";
}

void undo_remember(struct changes *changes)
{
    struct words entries = {};
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->at[i];
        const char *old = getenv(change->name);
        /* Undoing variables doesn't unbind the process, so the note of its binding must stay. */
        if (!equal(old, change->value) && !equal(change->name, ENCLOSURE_VARIABLE))
            words_add(&entries, format("%s.%s%s%s", change->name, stamp_of(change->value),
                                       old ? "=" : "", old ? percent_encode(old) : ""));
    }
    if (entries.count)
        changes_set(changes, UNDO_VARIABLE, words_join(entries, ":"));
}

struct changes undo_exports(const char *kept)
{
    struct changes changes = {};
    const struct words entries = words_split(getenv(UNDO_VARIABLE), ":");
    for (size_t i = 0; i < entries.count; i++) {
        char *old = format("%s", entries.at[i]);
        char *stamp = strsep(&old, "=");
        const char *name = strsep(&stamp, ".");
        if (is_variable_name(name) && !equal(name, kept) && equal(stamp, stamp_of(getenv(name))))
            changes_set(&changes, name, old ? percent_decode(old) : nullptr);
    }
    hooks_remove(&changes);
    changes_apply(&changes);
    return changes;
}
