/* The variables that make launchers start each rank through the agent. */
#pragma once

#include "base/changes.h"

/* Where pbspin is installed. */
struct installation {
    const char *program;
    const char *library; /* NULL if it is missing */
    const char *problem; /* why no hook can carry these paths, or NULL */
};

struct installation installation_find(void);

/* The agent's command, for an MPI's own hook and for the preload library. */
const char *hooks_agent(const struct installation *installation, const struct options *options);

void hooks_add_preload(struct changes *changes, const char *library);

/* Takes every hook of pbspin's out, and leaves the user's own. */
void hooks_remove(struct changes *changes);
