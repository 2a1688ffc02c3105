/* The variables that make launchers start each rank through the agent, and taking them back. */
#pragma once

#include "base/changes.h"
#include "hook/names.h"

/* Where pbspin is installed. */
struct installation {
    const char *program;
    const char *starter; /* what hooks run; `program` if it is missing */
    const char *library; /* null if it is missing */
    const char *problem; /* why no hook can carry these paths, or null */
};

struct installation installation_find(void);

void hooks_add_preload(struct changes *changes, const char *library);

/* Takes every hook of pbspin's out, and leaves the user's own. */
void hooks_remove(struct changes *changes);

/* Undoes what the starter did to LD_PRELOAD. */
void hooks_reveal_preload(void);

/* Whether a command, which may be null, is pbspin in this mode, such as "--rank". */
bool is_own_command(char **command, const char *mode);

/* In undo.c. Adds a change that remembers the present value of every variable in `changes`. */
void undo_remember(struct changes *changes);

/*
 * Takes whatever an earlier pbspin exported out of this process, and returns those changes. It
 * leaves the variable `kept`, which may be null, and any that someone has changed since.
 */
struct changes undo_exports(const char *kept);

/*
 * In stand_in.c. If command[0] is wrappers/bin/mpirun, replaces it with the real launcher, or exits
 * with 127. Returns whether it was.
 */
bool stand_in_resolve(char **command);
