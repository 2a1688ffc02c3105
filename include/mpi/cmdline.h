/* Reading a launcher's arguments, by a table that each MPI supplies. They are never edited. */
#pragma once

#include "base/text.h"

enum role {
    ROLE_OTHER,
    ROLE_RANKS,
    ROLE_RANKS_PER_HOST,
    ROLE_HOSTS,
    ROLE_HOST_FILE,
    ROLE_BINDS,           /* the user's own binding, unless its value is "none" */
    ROLE_MAPS,            /* the same where it holds "PE="; otherwise it only clashes */
    ROLE_CLASHES,         /* moves ranks, or can't be combined with fixed CPU sets */
    ROLE_SETS,            /* NAME VALUE or NAME=VALUE, for this colon segment */
    ROLE_SETS_ALL,        /* the same for every segment */
    ROLE_FILTERS,         /* forwards only the variables listed, if any */
    ROLE_FORWARDS,        /* forwards all variables */
    ROLE_REPLACES_HOOK,   /* overrides the variable that starts the agent */
    ROLE_HOLDS_PROGRAMS,  /* a file with further arguments */
    ROLE_REDIRECTS,       /* sends the ranks' output elsewhere */
    ROLE_LOCATES_PROGRAM, /* a directory in which the program is looked for */
};

struct launcher_option {
    const char *names; /* without dashes, as is_among() takes them */
    size_t values;
    enum role role;
};

struct syntax {
    const struct launcher_option *options; /* ends in a row without names */
    /* Settings, by what they do; as is_among() takes them. */
    const char *binding, *clashing, *hook, *switches;
};

struct segment {
    size_t ranks;        /* 0 if not given */
    const char *threads; /* its own OMP_NUM_THREADS, or NULL */
    char **program;      /* within the command; NULL if it can't be told */
    char **end;
};

/* Options are named as they were typed, for messages, and are NULL where there is none. */
struct cmdline {
    struct segment *segments;
    size_t segment_count;
    size_t ranks_per_host;
    const char *threads; /* OMP_NUM_THREADS for every segment */
    struct words host_lists, host_files, directories;
    struct words redirections; /* the very words of the command, with their values */
    const char *unknown;       /* hides the rest of the line */
    const char *binds, *clashes;
    const char *blocks_preload, *blocks_hook;
};

/* `command` starts with the launcher. `line` may hold a launcher's defaults. */
void cmdline_read(struct cmdline *line, char **command, const struct syntax *syntax);

/* Takes note of a NAME=VALUE that a launcher has as an operand. */
void cmdline_add_setting(struct cmdline *line, const char *setting, const struct syntax *syntax);

/* The launch's rank count, or 0 if the line doesn't give it. */
size_t cmdline_ranks(const struct cmdline *line);

/* The file that a segment runs, or NULL if it can't be found from here. */
const char *cmdline_program(const struct cmdline *line, const struct segment *segment);
