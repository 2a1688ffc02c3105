#include "base/changes.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/message.h"

static struct change *find(const struct changes *changes, const char *name)
{
    for (size_t i = 0; i < changes->count; i++)
        if (equal(changes->at[i].name, name))
            return &changes->at[i];
    return nullptr;
}

void changes_set(struct changes *changes, const char *name, const char *value)
{
    struct change *change = find(changes, name);
    if (!change) {
        changes->at = arena_grow(changes->at, changes->count, sizeof *changes->at);
        change = &changes->at[changes->count++];
    }
    *change = (struct change){name, value};
}

static void unset(struct changes *changes, const char *pattern)
{
    if (!strchr(pattern, '*')) {
        changes_set(changes, pattern, nullptr);
        return;
    }
    for (char **variable = environ; *variable; variable++) {
        const char *name =
            is_among(*variable, pattern) ? copy_of(*variable, strcspn(*variable, "=")) : "";
        if (is_variable_name(name))
            changes_set(changes, name, nullptr);
    }
}

void changes_add_settings(struct changes *changes, const char *settings)
{
    const struct words words = words_split(settings, " ");
    for (size_t i = 0; i < words.count; i++) {
        char *value = format("%s", words.at[i]);
        const char *name = strsep(&value, "=");
        if (value)
            changes_set(changes, name, value);
        else
            unset(changes, name);
    }
}

const char *variable_among(const char *names)
{
    for (char **variable = environ; *variable; variable++) {
        char name[128] = "";
        memcpy(name, *variable, MIN(strcspn(*variable, "="), sizeof name - 1));
        if (is_among(name, names))
            return *variable;
    }
    return nullptr;
}

const char *changes_get(const struct changes *changes, const char *name)
{
    const struct change *change = find(changes, name);
    return change ? change->value : getenv(name);
}

void changes_apply(const struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->at[i];
        if ((change->value ? setenv(change->name, change->value, 1) : unsetenv(change->name)) != 0)
            die("cannot set %s: %s", change->name, strerror(errno));
    }
}

struct words changes_as_command(const struct changes *changes)
{
    struct words words = words_split("/usr/bin/env", " ");
    for (size_t i = 0; i < changes->count; i++)
        if (!changes->at[i].value)
            WORDS_ADD(&words, "-u", changes->at[i].name);
    for (size_t i = 0; i < changes->count; i++)
        if (changes->at[i].value)
            words_add(&words, format("%s=%s", changes->at[i].name, changes->at[i].value));
    return words;
}

bool is_variable_name(const char *name)
{
    for (const char *next = name; *next; next++)
        if (!isalnum((unsigned char)*next) && *next != '_')
            return false;
    return *name && !isdigit((unsigned char)*name);
}

const char *shell_quote(const char *word, enum shell shell)
{
    struct text quoted = {};
    text_append(&quoted, "'", 1);
    for (; *word; word++) {
        /* csh expands '!' inside quotes, and its backquotes turn a newline into a space. */
        if (*word == '\'' || (shell == SHELL_CSH && strchr("!\\", *word)))
            text_add(&quoted, "'\\%c'", *word);
        else if (*word == '\n' && shell == SHELL_CSH)
            text_add(&quoted, "'$'\\n''");
        else
            text_append(&quoted, word, 1);
    }
    text_append(&quoted, "'", 1);
    return quoted.chars;
}

void changes_add_shell_code(const struct changes *changes, enum shell shell, struct text *code)
{
    /* The semicolons keep statements apart where eval has joined the lines. */
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->at[i];
        if (!change->value)
            text_add(code, "%s %s;\n", shell == SHELL_CSH ? "unsetenv" : "unset", change->name);
        else if (shell == SHELL_CSH)
            text_add(code, "setenv %s %s;\n", change->name, shell_quote(change->value, shell));
        else
            text_add(code, "export %s=%s;\n", change->name, shell_quote(change->value, shell));
    }
}
