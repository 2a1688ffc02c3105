/* From PCI identities and the drivers' files, as the vendors' libraries take seconds to start. */
#include <errno.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "host/gpu.h"

enum { NVIDIA = 0x10de, AMD = 0x1002, INTEL = 0x8086 };
enum { CLASS_VGA = 0x0300, CLASS_COPROCESSOR = 0x0b40, CLASS_ACCELERATOR = 0x1200 };

/* What a saved topology knows of a device's driver: "rsmi3", "nvml0". */
static hwloc_obj_t driver_entry(hwloc_obj_t device, const char *prefix)
{
    hwloc_obj_t entry = device->io_first_child;
    while (entry && !(entry->name && starts_with(entry->name, prefix)))
        entry = entry->next_sibling;
    return entry;
}

static bool is_of_kind(hwloc_obj_t device, enum gpu_kind kind, const char *sysfs)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
    const bool draws_or_computes = pci->class_id >> 8 == 3 || pci->class_id == CLASS_ACCELERATOR;
    switch (kind) {
    case GPU_NVIDIA:
        return pci->vendor_id == NVIDIA && draws_or_computes;
    case GPU_AMD: /* Old servers have ATI's VGA on board. */
        return pci->vendor_id == AMD && draws_or_computes &&
               (pci->class_id != CLASS_VGA || driver_entry(device, "rsmi") ||
                (sysfs && file_exists(format("%s/mem_info_vram_total", sysfs))));
    case GPU_INTEL: /* Bus 0 is the processor's own graphics. */
        return pci->vendor_id == INTEL && pci->class_id >> 8 == 3 && pci->bus != 0;
    default:
        return pci->vendor_id == INTEL && pci->class_id == CLASS_COPROCESSOR &&
               pci->device_id >> 4 == 0x225;
    }
}

static const char *field(const char *text, const char *label)
{
    const char *start = text ? strstr(text, label) : NULL;
    const struct words words = words_split(start ? start + strlen(label) : NULL, " \t\n");
    return words.count ? words.at[0] : NULL;
}

/* A container is given the nodes of its own devices only. access() wakes no GPU, as open() would.
 */
static bool is_denied(const char *node, const char *sibling)
{
    return access(node, R_OK | W_OK) != 0 && (errno != ENOENT || file_exists(sibling));
}

static void ask_driver(struct gpu *gpu, enum gpu_kind kind, const char *sysfs)
{
    if (kind == GPU_NVIDIA) {
        const char *path = format("/proc/driver/nvidia/gpus/%s/information", gpu->address);
        const char *text = file_read(path, 4096).chars;
        const char *uuid = field(text, "GPU UUID:");
        const char *minor = field(text, "Device Minor:");
        gpu->uuid = uuid && !strchr(uuid, '?') ? uuid : NULL;
        gpu->denied = minor ? is_denied(format("/dev/nvidia%s", minor), "/dev/nvidiactl")
                            : !text && file_exists("/proc/driver/nvidia/gpus");
        return;
    }
    const struct words nodes = file_glob(format("%s/drm/renderD*", sysfs));
    if (nodes.count > 0)
        gpu->denied = is_denied(format("/dev/dri/%s", base_name(nodes.at[0])), "/dev/dri");
    /* ROCm counts in the order in which the driver came upon them. */
    if (nodes.count > 0 && kind == GPU_AMD) {
        const char *id = file_line(format("%s/unique_id", sysfs));
        gpu->uuid = id ? format("GPU-%s", id) : NULL;
        parse_number(base_name(nodes.at[0]) + strlen("renderD"), SIZE_MAX, &gpu->order);
    }
}

static void ask_topology(struct gpu *gpu, hwloc_obj_t device)
{
    hwloc_obj_t nvml = driver_entry(device, "nvml");
    hwloc_obj_t rsmi = driver_entry(device, "rsmi");
    const char *id = rsmi ? hwloc_obj_get_info_by_name(rsmi, "AMDUUID") : NULL;
    if (nvml)
        gpu->uuid = hwloc_obj_get_info_by_name(nvml, "NVIDIAUUID");
    if (id)
        gpu->uuid = format("GPU-%s", id);
    if (rsmi)
        parse_number(rsmi->name + strlen("rsmi"), SIZE_MAX, &gpu->order);
}

static int by_order(const void *left, const void *right)
{
    const struct gpu *a = left;
    const struct gpu *b = right;
    return a->order != b->order ? (a->order > b->order ? 1 : -1) : strcmp(a->address, b->address);
}

struct gpus gpus_find(const struct machine *machine, enum gpu_kind kind, bool live)
{
    struct gpus gpus = {0};
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(machine->topology, device));) {
        const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
        struct gpu gpu = {
            .address = format("%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev, pci->func),
            .cpus = hwloc_get_non_io_ancestor_obj(machine->topology, device)->cpuset,
            .order = SIZE_MAX,
        };
        const char *sysfs = live ? format("/sys/bus/pci/devices/%s", gpu.address) : NULL;
        if (!is_of_kind(device, kind, sysfs))
            continue;
        if (live)
            ask_driver(&gpu, kind, sysfs);
        else
            ask_topology(&gpu, device);
        gpus.at = arena_grow(gpus.at, gpus.count, sizeof *gpus.at);
        gpus.at[gpus.count++] = gpu;
    }
    if (gpus.count > 0)
        qsort(gpus.at, gpus.count, sizeof *gpus.at, by_order);
    for (size_t i = 0; i < gpus.count; i++)
        gpus.at[i].id = (unsigned)i;
    return gpus;
}
