/* GPUs and Xeon Phi cards: which a host has, which the job holds, and which rank gets which. */
#pragma once

#include "base/changes.h"
#include "mpi/rank.h"
#include "plan/plan.h"

enum gpu_kind { GPU_NVIDIA, GPU_AMD, GPU_INTEL, GPU_PHI, GPU_KINDS };

struct gpu {
    const char *address;       /* PCI, or a slice's name where that can't be told */
    hwloc_const_bitmap_t cpus; /* those nearest to it */
    const char *uuid;          /* as its runtime writes it, or NULL */
    size_t order;              /* its runtime counts devices by this */
    bool denied;               /* by the devices cgroup or file modes; runtimes don't count it */
    const char *settings;      /* space-separated NAME=VALUE, or NAME to unset, that select it */
};

struct gpus {
    struct gpu *at;
    size_t count;
};

/* The machine's devices of a kind, in their runtime's order. `live` also asks their drivers. */
struct gpus gpus_find(const struct machine *machine, enum gpu_kind kind, bool live);

/*
 * The devices that the job holds on this host, with `settings`. `rank` is NULL on the first host.
 * `unshared` says that no other job can hold any, which settles it where the scheduler is silent.
 */
struct gpus gpus_granted(const struct machine *machine, const struct options *options,
                         const struct rank *rank, bool unshared);

/* Fills in what the other hosts need in order to know their grants. */
void gpus_tell_agents(struct options *options);

/* Leaves out the GPUs that other launches use, for as long as every rank can still have one. */
struct gpus gpus_least_busy(struct gpus gpus, struct words busy_settings, size_t ranks);

/* For request.gpus. */
size_t *gpus_by_numa(struct gpus gpus, const struct machine *machine, hwloc_const_bitmap_t share);

/* Each rank's GPU. No GPU has two ranks more than another. */
struct gpu *gpus_assign(struct gpus gpus, const struct machine *machine, const struct plan *plan);

void gpu_select(struct changes *changes, const char *settings);
