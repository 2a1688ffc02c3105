/* Which GPUs the job holds. Torque lists them in a file on the first host; PBS sets a variable. */
#pragma once

#include "base/text.h"
#include "host/machine.h"

/* What the first host knows, and the others need in order to know their own grants. */
struct gpu_hints {
    const char *files; /* Torque's grants for every host */
    const char *lists; /* the first host's CUDA_VISIBLE_DEVICES and the like, a line for each */
    bool users;        /* those are the user's own choice, and so hold on every host */
};

struct gpu_hints gpu_hints_here(void);

/* How many GPUs Torque's files grant on a host. */
size_t gpu_hints_count(struct gpu_hints hints, const char *host);

/* The GPUs that the job holds on a host, and how to select some of them. */
struct grant {
    struct devices gpus;  /* the `name` of each is the word that selects it */
    const char *variable; /* takes a list of those words */
    const char *also;     /* further settings, as changes_add_settings() takes them */
};

/*
 * What the job holds here. On a host other than the first,
 * `daemon` is the environment of the launcher's daemon, and else null. `unshared` says that no
 * other job can hold any, which settles it where the scheduler is silent.
 */
struct grant gpus_granted(const struct machine *machine, struct gpu_hints hints,
                          const struct words *daemon, bool unshared);
