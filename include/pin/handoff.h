/* What the first host tells the agents. It rides in one argument. */
#pragma once

#include "pbs/gpu_grant.h"
#include "pbs/threads.h"
#include "pin/options.h"
#include "pin/reservation.h"
#include "plan/plan.h"

/* What pbspin does with a command. */
enum action {
    ACTION_PIN,     /* have each rank bound to its domain */
    ACTION_WATCH,   /* run it, and catch the launchers that it starts */
    ACTION_PLACE,   /* bind the command itself to cores of its own */
    ACTION_ASIDE,   /* let the launcher bind as it was told to */
    ACTION_RELEASE, /* have nobody bind */
    ACTION_PASS,    /* run it as if pbspin weren't there */
};

/* The part that holds for one job only. */
struct job_facts {
    const char *id;
    const char *cgroup;        /* the job's level of the cgroup path */
    hwloc_const_bitmap_t mask; /* around pbspin, on the first host */
    const char *enclosure;     /* that pbspin ran inside; see enclosure.h */
    const char *holdings;      /* see holding.h */
    const char *unanswered;    /* see holding.h */
    struct threads threads;
    struct gpu_hints gpus;
};

/* The part that holds for one launch only. It is empty unless pbspin has read the line. */
struct launch_facts {
    const char *id;
    enum action action;
    bool on_one_host;
    bool binds_nothing; /* the launcher, by default */
    size_t most_ranks;  /* on any host, for launchers that tell their ranks no count; or 0 */
    struct mapping mapping;
    const char *spreading;          /* see rank_map.h */
    const char *host_ranks;         /* see rank_map.h */
    struct numbers parts;           /* see rank_map.h */
    struct reserved planned_beside; /* set if the first host has planned and reserved already */
};

struct handoff {
    struct options options;
    const char *host;   /* the first; null if there was no pbspin in front of the launcher */
    const char *record; /* PBSPIN_RECORD_DIR */
    struct job_facts job;
    struct launch_facts launch;
};

/* The --from option that carries it. */
const char *handoff_encode(const struct handoff *handoff);

/*
 * Reads the rest of the options' hand-off, settles which job this process is in, and chooses the
 * record. A damaged hand-off is fatal.
 */
struct handoff handoff_receive(struct options options);

bool handoff_is_from_here(const struct handoff *handoff);

/*
 * Prints the messages that nobody in the same `group` has printed on this host, or with null all of
 * them. Without a record, only a group's `leader` speaks. Under --strict, a warning is fatal.
 */
void say_once(const struct options *options, struct messages messages, const char *group,
              bool leader);
