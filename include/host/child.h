/* Running commands for their output, several at once and within a time limit. */
#pragma once

#include "base/text.h"

struct child {
    struct words command;
    struct text output; /* of both streams; `chars` is never null afterwards */
    int status;         /* as a shell gives it */
    bool cut_short;     /* by the deadline or a signal, or never started */
};

/*
 * Each runs without input, in a process group of its own. A daemon that it leaves behind is not
 * waited for. A signal that asks pbspin to end is passed on to all, and returned; else the result
 * is 0. The `deadline`, by clock_milliseconds(), is one for all.
 */
int children_run(struct child *children, size_t count, uint64_t deadline);

/* The time since some fixed moment. */
uint64_t clock_nanoseconds(void);
uint64_t clock_milliseconds(void);
