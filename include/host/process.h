/* Other processes, as /proc shows them. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* A process number can come round again; with its start time it cannot. */
struct process {
    pid_t pid, parent;
    uint64_t start;
    uint64_t ticks;   /* of CPU time */
    unsigned cpu;     /* where its first thread has last run */
    const char *name; /* as ps(1) shows it */
    char state;       /* as in ps(1); 0 if the process is gone */
    bool is_kernels;
};

/* Takes a thread's number too. */
struct process process_read(pid_t pid);

struct words process_arguments(pid_t pid);

/* The variables that it started with, as NAME=VALUE. Empty if they can't be read. */
struct words process_environment(pid_t pid);
struct words process_own_environment(void);
const char *environment_get(struct words environment, const char *name);
