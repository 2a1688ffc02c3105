#include "base/message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/arena.h"

static struct messages pending;
static void (*rescuer)(void);

const char *host_name(void)
{
    static struct utsname system;
    if (!system.nodename[0])
        uname(&system);
    return system.nodename;
}

void say(const char *line)
{
    fprintf(stderr, "pbspin: %s\n", printable(line));
}

void die_into(void (*rescue)(void))
{
    rescuer = rescue;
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

    void (*const rescue)(void) = rescuer;
    rescuer = NULL;
    fprintf(stderr, "pbspin: %s%s\n", rescue ? "not pinning: " : "", line);
    if (rescue)
        rescue();
    exit(EXIT_PBSPIN);
}

void messages_add(struct messages *messages, struct message message)
{
    messages->at = arena_grow(messages->at, messages->count, sizeof *messages->at);
    messages->at[messages->count++] = message;
}

void tell(enum message_kind kind, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    messages_add(&pending, (struct message){kind, NULL, format_list(pattern, arguments)});
    va_end(arguments);
}

void tell_here(enum message_kind kind, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    messages_add(&pending, (struct message){kind, host_name(), format_list(pattern, arguments)});
    va_end(arguments);
}

struct messages messages_pending(void)
{
    return pending;
}

bool messages_hold_warning(void)
{
    for (size_t i = 0; i < pending.count; i++)
        if (pending.at[i].kind < MESSAGE_THREADS)
            return true;
    return false;
}

void messages_keep(size_t count)
{
    pending.count = count;
}

void messages_discard(void)
{
    pending = (struct messages){0};
}

const char *message_kind_name(enum message_kind kind)
{
    static const char *const names[MESSAGE_KINDS] = {
        "unpinned", "aside", "crowded", "ignored", "threads", "record", "replaced", "idle", "bound",
    };
    return names[kind];
}

static const char *message_line(struct message message)
{
    return message.host ? format("%s: %s", message.host, message.text) : message.text;
}

void messages_flush(enum voice voice, bool strict)
{
    const bool stop = strict && messages_hold_warning();
    for (size_t i = 0; i < pending.count && (stop || voice != VOICE_QUIET); i++) {
        const struct message message = pending.at[i];
        if (voice == VOICE_TAGGED)
            fprintf(stderr, REPORT_MARK "%s message %s %s ;\n", percent_encode(host_name()),
                    message_kind_name(message.kind), percent_encode(message.text));
        else
            say(format("%s%s", stop ? "--strict: " : "", message_line(message)));
    }
    if (stop)
        exit(EXIT_PBSPIN);
    messages_keep(0);
}

void print_output(struct text text)
{
    if (text.length && (fwrite(text.chars, text.length, 1, stdout) != 1 || fflush(stdout) != 0))
        die("cannot write to standard output: %s", strerror(errno));
}
