#include "base/message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct words pending;
static bool warned;

void say(const char *line)
{
    fprintf(stderr, "pbspin: %s\n", printable(line));
}

void die(const char *pattern, ...)
{
    /* Not through the arena, which may be the one that has failed. */
    char line[1024];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(line, sizeof line, pattern, arguments);
    va_end(arguments);
    for (char *next = line; *next; next++)
        if ((unsigned char)*next < ' ')
            *next = '?';
    fprintf(stderr, "pbspin: %s\n", line);
    exit(EXIT_PBSPIN);
}

void warn(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    words_add(&pending, format_list(pattern, arguments));
    va_end(arguments);
    warned = true;
}

void note(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    words_add(&pending, format_list(pattern, arguments));
    va_end(arguments);
}

struct words messages_pending(void)
{
    return pending;
}

bool messages_hold_warning(void)
{
    return warned;
}

void messages_discard(void)
{
    pending = (struct words){0};
    warned = false;
}

void messages_flush(bool quiet, bool strict)
{
    const bool stop = strict && warned;
    for (size_t i = 0; i < pending.count && (stop || !quiet); i++)
        say(stop ? format("--strict: %s", pending.at[i]) : pending.at[i]);
    if (stop)
        exit(EXIT_PBSPIN);
    messages_discard();
}

void print_output(struct text text)
{
    if (text.length && (fwrite(text.chars, text.length, 1, stdout) != 1 || fflush(stdout) != 0))
        die("cannot write to standard output: %s", strerror(errno));
}
