/* Other processes, as /proc shows them. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* A process number can come round again; with its start time it cannot. */
struct process {
    pid_t pid, parent;
    uint64_t start;
    char state; /* as in ps(1); 0 if the process is gone */
};

/* Takes a thread's number too. */
struct process process_read(pid_t pid);

/* The name that ps(1) shows, or "" if it is gone. */
const char *process_name(pid_t pid);

/* The variables that it started with, as NAME=VALUE. Empty if they can't be read. */
struct words process_environment(pid_t pid);
struct words process_own_environment(void);
const char *environment_get(struct words environment, const char *name);
