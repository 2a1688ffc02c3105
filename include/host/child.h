/* Running commands for their output, several at once and within a time limit. */
#pragma once

#include "base/text.h"

struct child {
    struct words command;
    struct text output; /* of both streams; `chars` is never NULL afterwards */
    int status;         /* as a shell gives it */
    bool cut_short;     /* by the time limit or a signal, or never started */
};

struct child_limits {
    size_t at_once;
    size_t milliseconds; /* for each */
    size_t bytes;        /* of each one's output; the rest is dropped */
};

/*
 * Each runs without input, in a process group of its own. A daemon that it leaves behind is not
 * waited for. A signal that asks pbspin to end is passed on to all, and returned; else the result
 * is 0.
 */
int children_run(struct child *children, size_t count, struct child_limits limits);

/* Milliseconds since some fixed moment. */
uint64_t clock_milliseconds(void);
