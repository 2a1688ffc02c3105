/* Changes to the environment: one list, which is applied, printed for a shell or reported. */
#pragma once

#include "base/text.h"

enum shell { SHELL_SH, SHELL_CSH };

struct change {
    const char *name;
    const char *value; /* null unsets */
};

struct changes {
    struct change *at;
    size_t count;
};

/* Replaces any earlier change to `name`. */
void changes_set(struct changes *changes, const char *name, const char *value);

/* Applies words: NAME=VALUE sets, NAME unsets, and PREFIX* unsets all that start so. */
void changes_add_settings(struct changes *changes, const char *settings);

/* The first variable that is set and matches `names` as in is_among(), as NAME=VALUE; or null. */
const char *variable_among(const char *names);

/* The value that `name` will have. */
const char *changes_get(const struct changes *changes, const char *name);

void changes_apply(const struct changes *changes);

/* The words of an env(1) that makes the changes. */
struct words changes_as_command(const struct changes *changes);

/* Statements for eval or source. */
void changes_add_shell_code(const struct changes *changes, enum shell shell, struct text *code);

/* Whether every shell takes `name` as a variable's name, and as nothing else. */
bool is_variable_name(const char *name);

/* `word` as one word of shell code, whatever it holds. */
const char *shell_quote(const char *word, enum shell shell);
