/* What pbspin tells its user. Steps return lists of messages, and their callers print them. */
#pragma once

#include "base/text.h"

/* As env(1) has them, plus the result of --check and --verify. */
enum exit_status {
    EXIT_FAULT = 1,
    EXIT_PBSPIN = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

enum message_kind {
    /* Warnings, on which --strict stops. */
    MESSAGE_UNPINNED, /* ranks are not pinned, or may not be */
    MESSAGE_ASIDE,    /* the user's own binding holds */
    MESSAGE_CROWDED,  /* ranks or threads share cores */
    MESSAGE_IGNORED,  /* a setting can't be followed */
    /* Notes. */
    MESSAGE_THREADS,  /* PBS's thread count was lowered */
    MESSAGE_RECORD,   /* the record can't be kept */
    MESSAGE_REPLACED, /* an inherited mask or a hidden binding gave way */
    MESSAGE_IDLE,     /* some GPUs or cores go to no rank */
    MESSAGE_UNUSED,   /* an option has no effect on this command */
    MESSAGE_WAITING,  /* a task or a launch waits for cores */
    MESSAGE_REMOTE,   /* ranks are far from their memory */
    MESSAGE_BOUND,    /* for --verbose */
    MESSAGE_KINDS,
};

struct message {
    enum message_kind kind;
    const char *host; /* null if it is about the whole launch */
    const char *text;
};

struct messages {
    struct message *at;
    size_t count;
};

/* How messages are printed. --check has its agents print them in a form that it can read. */
enum voice { VOICE_NORMAL, VOICE_QUIET, VOICE_VERBOSE, VOICE_TAGGED };

/* Starts the records of report/observed.h. */
#define REPORT_MARK "pbspin-report "

/* Prints one line and exits with EXIT_PBSPIN. */
[[noreturn]] PRINTF_LIKE(1) void die(const char *pattern, ...);

/* Has die() hand its line to `rescue`, which should exec, in place of printing it and exiting. */
void die_into(void (*rescue)(const char *line));

/* Adds a message about the whole launch, or about this host. */
PRINTF_LIKE(3) void tell(struct messages *list, enum message_kind kind, const char *pattern, ...);
PRINTF_LIKE(3)
void tell_here(struct messages *list, enum message_kind kind, const char *pattern, ...);

void messages_add(struct messages *messages, struct message message);
void messages_add_all(struct messages *messages, struct messages more);
bool messages_hold_warning(struct messages messages);

/* A message that `stops` the launch is printed in any voice. */
void message_print(struct message message, enum voice voice, bool stops);

const char *message_kind_name(enum message_kind kind);

const char *host_name(void);

/* Prints one line now. */
void say(const char *line);

/* Writes all of `text` to standard output at once. A failed write is fatal. */
void print_output(struct text text);
