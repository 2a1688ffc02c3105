/* The variables that make launchers start each rank through the agent. */
#pragma once

#include "base/changes.h"

/* Where pbspin is installed. */
struct installation {
    const char *program;
    const char *starter; /* what hooks run; `program` if it is missing */
    const char *library; /* NULL if it is missing */
    const char *problem; /* why no hook can carry these paths, or NULL */
};

struct installation installation_find(void);

void hooks_add_preload(struct changes *changes, const char *library);

/* Takes every hook of pbspin's out, and leaves the user's own. */
void hooks_remove(struct changes *changes);

/* Undoes what the starter did to LD_PRELOAD. */
void hooks_reveal_preload(void);

/* Whether a command, which may be NULL, is "pbspin --rank ...". */
bool is_agent_command(char **command);
