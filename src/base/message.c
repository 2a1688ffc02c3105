#include "base/message.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/arena.h"

static void (*rescuer)(const char *line);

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

void die_into(void (*rescue)(const char *line))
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

    void (*const rescue)(const char *) = rescuer;
    rescuer = nullptr;
    if (rescue)
        rescue(line);
    fprintf(stderr, "pbspin: %s\n", line);
    exit(EXIT_PBSPIN);
}

void messages_add(struct messages *messages, struct message message)
{
    messages->at = arena_grow(messages->at, messages->count, sizeof *messages->at);
    messages->at[messages->count++] = message;
}

void messages_add_all(struct messages *messages, struct messages more)
{
    for (size_t i = 0; i < more.count; i++)
        messages_add(messages, more.at[i]);
}

void tell(struct messages *list, enum message_kind kind, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    messages_add(list, (struct message){kind, nullptr, format_list(pattern, arguments)});
    va_end(arguments);
}

void tell_here(struct messages *list, enum message_kind kind, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    messages_add(list, (struct message){kind, host_name(), format_list(pattern, arguments)});
    va_end(arguments);
}

bool messages_hold_warning(struct messages messages)
{
    for (size_t i = 0; i < messages.count; i++)
        if (messages.at[i].kind < MESSAGE_THREADS)
            return true;
    return false;
}

const char *message_kind_name(enum message_kind kind)
{
    static const char *const names[MESSAGE_KINDS] = {
        "unpinned", "aside", "crowded", "ignored", "threads", "record",
        "replaced", "idle",  "unused",  "waiting", "remote",  "bound",
    };
    return names[kind];
}

void message_print(struct message message, enum voice voice, bool stops)
{
    if (voice == VOICE_TAGGED)
        fprintf(stderr, REPORT_MARK "%s message %u %s ;\n", percent_encode(host_name()),
                message.kind, percent_encode(message.text));
    else if (stops || voice != VOICE_QUIET)
        say(format("%s%s%s", stops ? "--strict: " : "",
                   message.host ? format("%s: ", message.host) : "", message.text));
}

void print_output(struct text text)
{
    if (text.length && (fwrite(text.chars, text.length, 1, stdout) != 1 || fflush(stdout) != 0))
        die("cannot write to standard output: %s", strerror(errno));
}
