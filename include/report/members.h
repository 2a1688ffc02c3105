/* Which of this host's processes are a job's. */
#pragma once

#include "mpi/rank.h"
#include "pin/enclosure.h"

struct member {
    struct process process;
    uid_t user;
    struct words environment;
    bool unreadable; /* its environment */
    const char *cgroup;
    const char *job;       /* by its own variables */
    bool belongs;          /* to the job */
    struct member *parent; /* null unless that belongs too */
    struct member *head;   /* the first process of its rank or task, or null */
    struct rank rank;      /* only its variables and numbers */
    struct enclosure enclosure;
};

/* All the host's processes, but for pbspin itself and the kernel's. */
struct members {
    struct member *at, *end;
    const char *job;    /* null outside a job */
    const char *cgroup; /* the job's level of the cgroup path, if one of its processes shows it */
    size_t belonging;
    size_t doubtful; /* processes that can't be read, or that may as well be another job's */
};

/* With null, takes the one job that has ranks or tasks here, or else the user's other processes. */
struct members members_find(const char *job);

bool member_starts_ranks(const struct member *member);
