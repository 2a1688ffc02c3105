/* Which of this host's processes are a job's. */
#pragma once

#include "mpi/rank.h"
#include "pin/enclosure.h"

struct member {
    struct process process;
    const char *name;
    struct member *parent; /* NULL unless that is a member too */
    struct rank rank;      /* only its variables and numbers */
    struct enclosure enclosure;
    bool unreadable;     /* its environment */
    struct member *head; /* for the caller: the first process of its rank or task */
};

struct members {
    struct member *at;
    size_t count;
    const char *job;    /* NULL outside a job */
    const char *cgroup; /* the job's level of the cgroup path, if one of its processes shows it */
    size_t doubtful;    /* processes that can't be read, or that may as well be another job's */
};

/* With NULL, takes the one job that has ranks or tasks here, or else the user's other processes. */
struct members members_find(const char *job);
