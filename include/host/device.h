/* A host's GPUs and Xeon Phi cards. */
#pragma once

#include "base/set.h"

enum gpu_kind { GPU_NVIDIA, GPU_AMD, GPU_INTEL, GPU_PHI, GPU_KINDS };

struct gpu {
    const char *address;       /* PCI, or a slice's name where that can't be told */
    hwloc_const_bitmap_t cpus; /* those nearest to it */
    const char *uuid;          /* as its runtime writes it, or NULL */
    unsigned id;               /* the same for every launch on the host */
    size_t order;              /* its runtime counts devices by this */
    bool denied;               /* by the devices cgroup or file modes; runtimes don't count it */
    const char *settings;      /* space-separated NAME=VALUE, or NAME to unset, that select it */
};

struct gpus {
    struct gpu *at;
    size_t count;
};
