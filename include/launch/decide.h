/* Deciding what to do with a command. This is the one place that says whose word wins. */
#pragma once

#include "pin/handoff.h"

/* What the command is. */
enum subject {
    SUBJECT_PROGRAM,   /* it may start launchers; or there is no command, as with --env */
    SUBJECT_THREADED,  /* an OpenMP program with a thread count or a width */
    SUBJECT_TASK,      /* any program behind --task */
    SUBJECT_LAUNCHER,  /* one that pbspin knows */
    SUBJECT_FOREIGN,   /* a launcher that pbspin doesn't know */
    SUBJECT_CONTAINER, /* a runtime that the preload library has caught */
};

/* Each text is null where there is no such thing, and else names it for a message. */
struct facts {
    enum subject subject;
    bool off;              /* PBSPIN=off, or --unset */
    bool prepared;         /* an outer pbspin has done this launch's work already */
    bool site;             /* nobody asked for pbspin but the site */
    bool hidden;           /* the launcher was caught in a script, not typed behind pbspin */
    bool insists;          /* -t, -c or --gpus is on pbspin's own line */
    const char *refusal;   /* why the site's settings leave this launch alone */
    const char *asks;      /* an option, such as --help, with which nothing is launched */
    const char *contained; /* a launcher that the container will run */

    /* The rest cost time, and are not gathered for a command that passes through anyway. */
    const char *binds, *unbinds, *maps; /* options on the launcher's line */
    const char *binder;                 /* the tool with which the ranks bind themselves */
    bool binder_is_guess;               /* it was only read in a script, and may never run */
    const char *implied;                /* a setting elsewhere by which the user may mean to bind */
    const char *out_of_reach;           /* why no hook would reach the ranks */
    const char *objection;              /* why a site's default would do harm by binding */
    bool binds_nothing;                 /* the launcher leaves its ranks unbound by default */
    bool queues;                        /* it is to wait, and pbspin can tell for what */
    const char *unqueued;               /* why it can't take turns with others */
    const char *unpinnable;             /* why no host is the job's to pin on */
};

struct decision {
    enum action action;
    struct message reason; /* its `text` is null if nothing stands in the way */
    bool waits;            /* for its cores, before the action */
    bool told;             /* the user is to see the reason */
};

/* A pure function. */
struct decision decide(const struct facts *facts);
