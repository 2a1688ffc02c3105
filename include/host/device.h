/* A host's GPUs and network adapters. A tile or a partition counts as a GPU, as for programs. */
#pragma once

#include "base/set.h"

enum device_kind {
    GPU_NVIDIA,
    GPU_AMD,
    GPU_INTEL,
    GPU_PHI,
    GPU_KINDS,
    NIC_SLINGSHOT = GPU_KINDS,
    NIC_INFINIBAND,
    NIC_OMNI_PATH,
    NIC_ETHERNET, /* with RDMA */
    DEVICE_KINDS,
};

/* Strings are empty where there is nothing to say. */
struct device {
    enum device_kind kind;
    const char *address; /* PCI; or a MIG slice's name, whose place can't be told */
    const char *bridges; /* the way to it from the CPU, with a "/" after each bridge */
    hwloc_const_bitmap_t cpus, package; /* those nearest to it, and all those of their socket */
    const char *name; /* a GPU's UUID as its runtime writes it, or an adapter's name */
    const char *file; /* a GPU's device file, or the file with an adapter's state */
    unsigned part;    /* which tile or partition of its card */
    unsigned port;    /* an adapter's */
    unsigned order;   /* a GPU's runtime counts by this; an adapter has its Gb/s here */
    unsigned id;      /* the same for every launch on the host */
};

struct devices {
    struct device *at;
    size_t count;
};

void devices_add(struct devices *devices, struct device device);

/* By kind, and GPUs then in their runtime's order. `live` also asks the drivers. */
struct devices devices_find(hwloc_topology_t topology, bool live);

/* Whether the devices cgroup or file modes hide a GPU from this process, and so from runtimes. */
bool gpu_is_denied(const struct device *gpu);

/* The active adapters of the host's fastest fabric. */
struct devices nics_of_fabric(struct devices devices);
