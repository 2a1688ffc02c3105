/* Reading a launcher's arguments, by a table that each MPI supplies. They are never edited. */
#pragma once

#include "mpi/bindings.h"
#include "plan/plan.h"

enum role {
    ROLE_OTHER,
    ROLE_ASKS, /* for help or the version, and launches nothing */
    ROLE_RANKS,
    ROLE_RANKS_PER_HOST,
    ROLE_HOSTS,
    ROLE_HOST_FILE,
    ROLE_BINDS,           /* the user's own binding, which may be "none" */
    ROLE_BINDS_GPUS,      /* the user's own choice of each rank's GPUs */
    ROLE_MAPS,            /* read by the syntax's read_mapping() */
    ROLE_MOVES,           /* sends ranks to hosts in a way that pbspin doesn't follow */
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
    const char *means; /* the value that it stands for, with '#' for its own; or null */
};

struct segment {
    size_t ranks;        /* 0 if not given */
    const char *threads; /* its own OMP_NUM_THREADS, or null */
    const char *hosts;   /* its own list, or null */
    char **program;      /* within the command; null if it can't be told */
    char **end;
};

/* Options are named as they were typed, for messages, and are null where there is none. */
struct cmdline {
    struct segment *segments;
    size_t segment_count;
    size_t ranks_per_host;
    bool round_robin;       /* ranks go to the hosts in turn */
    struct mapping mapping; /* within a host */
    const char *threads;    /* OMP_NUM_THREADS for every segment */
    struct words host_lists, host_files, directories;
    struct words redirections; /* the very words of the command, with their values */
    const char *unknown;       /* hides the rest of the line */
    const char *binds;         /* a binding, or a mapping that pbspin can't keep */
    const char *unbinds;       /* asks for no binding */
    const char *maps, *moves, *asks, *binds_gpus;
    const char *blocks_preload, *blocks_hook;
};

/* Lists are of the settings that a line can make, as is_among() takes them. Null is none. */
struct syntax {
    const struct launcher_option *options; /* ends in a row without names */
    unsigned reader;                       /* see bindings.h */
    bool has_one_part;                     /* a colon is only one of the program's arguments */
    const char *mapping, *moving, *hook;
    /* Returns false for a mapping that pbspin can't keep. */
    bool (*read_mapping)(struct cmdline *line, const char *value);
};

/* `command` starts with the launcher. `line` may hold a launcher's defaults. */
void cmdline_read(struct cmdline *line, char **command, const struct syntax *syntax);

/* Takes note of a NAME=VALUE that doesn't come as an option. */
void cmdline_add_setting(struct cmdline *line, const char *setting, const struct syntax *syntax);

/* The launch's rank count, or 0 if the line doesn't give it. */
size_t cmdline_ranks(const struct cmdline *line);

/* The file that a word of the line would run, or null if it can't be found from here. */
const char *cmdline_find_program(const struct cmdline *line, const char *name);

/* Reads the name of a part of a host, such as "socket". False if pbspin can't map by it. */
bool cmdline_read_unit(const char *name, struct mapping *mapping);
