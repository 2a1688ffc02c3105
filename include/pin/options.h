/* pbspin's options. One table says which modes each is for, and whether hooks pass it on. */
#pragma once

#include "base/changes.h"
#include "base/message.h"
#include "host/affinity.h"

enum mode {
    MODE_LAUNCH,
    MODE_ENV,
    MODE_RANK,
    MODE_TASK,
    MODE_CHECK,
    MODE_PROBE,
    MODE_VERIFY,
    MODE_HELP,
    MODE_VERSION,
};

/* Counts are 0, and sets and texts null, when not given. */
struct options {
    enum mode mode;
    enum shell shell;
    enum voice voice;
    enum memory_policy memory;
    size_t ranks, threads, seconds;
    struct numbers widths;
    hwloc_const_bitmap_t cpus, exclude; /* "all" is a full set */
    hwloc_const_bitmap_t spared;        /* a site's --exclude; see options_spare_cpus() */
    const char *topology, *mpi;
    bool dry_run, unset, json, all_hosts;
    bool auto_threads, bind_threads, gpus, nics, strict, no_agent, site, wait;
    bool asked;          /* under a site's default, the user's options say how to place ranks */
    const char *handoff; /* from a hook; see handoff.h */
    const char *caught;  /* from the preload library: the file that it has caught starting */
    uint64_t typed;      /* for option_is_typed() */
};

/* Reads the options, and moves `*argv` on to the operands. Returns what is wrong, or null. */
const char *options_read_typed(struct options *options, char ***argv);

/*
 * The same for a `line` of options alone, which may be null. Those that the mode has no use for are
 * dropped, and after a mistake all are.
 */
const char *options_read_inherited(struct options *options, const char *line);

/* Drops one inherited option that can keep a launch from fitting. Returns which, or null. */
const char *options_drop_inherited_limit(struct options *options);

/* Why the typed options don't go together, or null. */
const char *options_problem(const struct options *options);

/* Whether the option with this long name is on pbspin's own line. */
bool option_is_typed(const struct options *options, const char *name);

/* Those that hooks pass on, as a part of the hand-off's word. */
const char *options_encode(const struct options *options);

/* Whether the command is to run now, as opposed to being printed for, shown or rehearsed. */
bool options_say_run(const struct options *options);

/* Whether only a site's default wants the ranks pinned, so that it must be sure to do no harm. */
bool options_are_unasked(const struct options *options);

/* Whether a site's --exclude is in force. It yields to the user's --cpus and --exclude. */
bool options_spare_cpus(const struct options *options);

/* Whether it is to wait for free cores, and to get exactly those. */
bool options_say_wait(const struct options *options);

/* Whether it really waits. A dry run doesn't, and nor do the agents of a rehearsal. */
bool options_take_turns(const struct options *options);
