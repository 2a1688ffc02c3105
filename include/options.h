/* The command line. */
#pragma once

#include "pin/handoff.h"

enum mode {
    MODE_LAUNCH,
    MODE_ENV,
    MODE_DRY_RUN,
    MODE_RANK,
    MODE_TASK,
    MODE_CHECK,
    MODE_PROBE,
    MODE_VERIFY
};

struct options {
    enum mode mode;
    enum shell shell;
    bool off, unset, json, all_hosts;
    size_t seconds; /* --timeout, or 0 */
    bool insists;   /* -t, -c or --gpus is on the line itself */
    size_t threads; /* 0 when not given */
    const char *topology, *mpi;
    struct handoff handoff; /* the settings, and what hooks in force or --from add */
    const char *file;       /* from the preload library: the file behind command[0] */
    char **command;         /* the operands, ending in NULL */
};

/* Reads PBSPIN_OPTIONS, the options of hooks in force, then argv. Wrong usage is fatal. */
struct options options_parse(char **argv);
