/* What the user asks for, and what the first host tells the agents. It rides in one argument. */
#pragma once

#include "base/message.h"
#include "host/affinity.h"
#include "pbs/gpu_grant.h"
#include "pbs/threads.h"
#include "plan/plan.h"

/* The options that say how to pin. Counts are 0, and sets NULL, when not given. */
struct settings {
    size_t ranks;
    struct numbers widths;
    hwloc_const_bitmap_t cpus, exclude; /* "all" is a full set */
    enum memory_policy memory;
    enum voice voice;
    bool bind_threads, gpus, nics, strict, no_agent, site, wait;
    bool auto_threads; /* -t auto */
};

/* What agents are to do with their ranks. */
enum stance {
    STANCE_PIN,
    STANCE_ASIDE,   /* the launcher binds as the user asked */
    STANCE_RELEASE, /* nobody binds */
};

/* CPUs and GPUs that launches hold; see reservation.h. */
struct reserved {
    hwloc_const_bitmap_t cpus, gpus;
};

/* The part that holds for one job only. */
struct job_facts {
    const char *id;
    const char *cgroup;        /* the job's level of the cgroup path */
    hwloc_const_bitmap_t mask; /* around pbspin, on the first host */
    const char *place;         /* of the rank or task that pbspin ran inside; see place.h */
    const char *holdings;      /* see holding.h */
    struct threads threads;
    bool threads_told; /* the first host will say that PBS's count was lowered */
    struct gpu_hints gpus;
};

/* The part that holds for one launch only. It is empty unless pbspin has read the line. */
struct launch_facts {
    size_t id;
    enum stance stance;
    size_t ranks; /* on each host at most, for launchers that tell their ranks no count; or 0 */
    struct mapping mapping;
    const char *spreading;          /* see layout.h */
    struct numbers rank_threads;    /* by rank, where colon segments differ; 0 for none */
    const char *host_ranks;         /* see layout.h */
    struct reserved planned_beside; /* set if the first host has planned and reserved already */
};

struct handoff {
    struct settings settings;
    const char *host;   /* the first; NULL if there was no pbspin in front of the launcher */
    const char *record; /* PBSPIN_RECORD_DIR */
    struct job_facts job;
    struct launch_facts launch;
};

/* One word that launchers and remote shells pass on unchanged. */
const char *handoff_encode(const struct handoff *handoff);

/* Sets the fields that `word` has. Returns false if it is damaged. */
bool handoff_decode(struct handoff *handoff, const char *word);

/*
 * Settles which job this process is in, and chooses the record. qsub -V hands one job's hooks to
 * the next, so what they say of another job is dropped.
 */
void handoff_enter_job(struct handoff *handoff);

bool handoff_is_from_here(const struct handoff *handoff);
