/* How pbspin was started: its options, from wherever they come, and its command. */
#pragma once

#include "launch/site.h"
#include "pin/handoff.h"

struct invocation {
    struct handoff handoff; /* the options, and what hooks in force say of the job */
    char **command;         /* the operands, ending in null */
    bool off;               /* PBSPIN=off */
    struct site site;       /* read only under a site's default */
    const char *node_file;  /* for the launcher, in place of the job's; or null */
    struct messages messages;
};

/* Whether PBSPIN is "off", or another word for that. */
bool is_switched_off(void);

/* Reads the site's options, PBSPIN_OPTIONS, the user's hooks', then argv. Wrong usage is fatal. */
struct invocation invocation_read(char **argv);

/* In usage.c. */
const char *usage_text(void);
