#include "pin/occupy.h"

#include <errno.h>

#include "host/wrapper.h"

bool occupy(const struct assignment *own, const struct handoff *handoff, struct threads threads,
            struct place place, struct changes *changes)
{
    const struct settings *settings = &handoff->settings;
    if (!affinity_bind(own->cpus)) {
        tell_here(MESSAGE_UNPINNED, "cannot bind to the CPUs %s: %s; has the job's cpuset changed?",
                  set_format(own->cpus), strerror(errno));
        return false;
    }
    if (settings->memory != MEMORY_DEFAULT && !affinity_bind_memory(settings->memory, own->mems))
        tell_here(MESSAGE_IGNORED,
                  "cannot set a memory policy on the NUMA nodes %s: %s; drop --mem",
                  set_format(own->mems), strerror(errno));

    const bool by_plan = threads.from_pbs && own->threads;
    if (by_plan || threads.count)
        changes_set(changes, THREADS_VARIABLE,
                    by_plan ? format("%zu", own->threads) : threads.value);

    threads_set_binding(changes, settings->bind_threads);
    changes_add_settings(changes, own->settings);
    place.cpus = own->cpus;
    place.threads = by_plan ? own->threads : 0;
    changes_set(changes, PLACE_VARIABLE, place_encode(place, handoff->job.id));
    return true;
}

/* Under --cleanenv, only variables with the runtime's own prefix get in. */
void pass_into_container(struct changes *changes, char **command)
{
    const char *runtime = NULL;
    for (size_t i = 0, count = changes->count; i < count; i++) {
        const struct change change = changes->at[i];
        if (!change.value || !is_among(change.name, "OMP_* CUDA_* ROCR_* ZE_* UCX_* NCCL_* FI_*"))
            continue;
        if (!runtime && !(runtime = command_container(command, NULL)))
            return;
        /* Where "singularity" is a link to Apptainer, that takes either prefix. */
        const char *name = format(
            "%sENV_%s", equal(runtime, "apptainer") ? "APPTAINER" : "SINGULARITY", change.name);
        if (!getenv(name))
            changes_set(changes, name, change.value);
    }
}
