/* What pbspin tells its user. Messages wait in a list, since only one rank of a host speaks. */
#pragma once

#include "base/text.h"

/* As env(1) has them, plus the judgement of --check and --verify. */
enum exit_status {
    EXIT_FAULT = 1,
    EXIT_PBSPIN = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* Prints one line and exits with EXIT_PBSPIN. */
PRINTF_LIKE(1) _Noreturn void die(const char *pattern, ...);

/* Something is worse than it could be; --strict stops on it. */
PRINTF_LIKE(1) void warn(const char *pattern, ...);

/* Worth a line, but no reason to stop. */
PRINTF_LIKE(1) void note(const char *pattern, ...);

/* The warnings and notes so far. */
struct words messages_pending(void);
bool messages_hold_warning(void);
void messages_discard(void);

/* Prints the pending messages unless `quiet`. With `strict`, a warning is printed and fatal. */
void messages_flush(bool quiet, bool strict);

/* Prints one line now. */
void say(const char *line);

/* Writes all of `text` to standard output at once. A failed write is fatal. */
void print_output(struct text text);
