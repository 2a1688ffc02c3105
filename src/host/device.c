/* From PCI identities and the drivers' files, as the vendors' libraries take seconds to start. */
#include "host/device.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"

enum { NVIDIA = 0x10de, AMD = 0x1002, INTEL = 0x8086, CRAY = 0x17db, HPE = 0x1590 };
enum {
    CLASS_ETHERNET = 0x0200,
    CLASS_FABRIC = 0x0208,
    CLASS_VGA = 0x0300,
    CLASS_COPROCESSOR = 0x0b40,
    CLASS_ACCELERATOR = 0x1200,
};

/* Slower Ethernet ports are for management. */
constexpr unsigned LEAST_ETHERNET_GBITS = 40;

/* A PCI device, with what is known of it so far. */
struct card {
    hwloc_obj_t object;
    const struct hwloc_pcidev_attr_s *pci;
    const char *sysfs; /* null for a described machine */
    struct device device;
};

void devices_add(struct devices *devices, struct device device)
{
    devices->at = arena_grow(devices->at, devices->count, sizeof device);
    devices->at[devices->count++] = device;
}

/* What a saved topology knows of a card's driver: "rsmi3", "nvml0". `after` is null at first. */
static hwloc_obj_t next_entry(hwloc_obj_t parent, hwloc_obj_t after, const char *names)
{
    hwloc_obj_t entry = after ? after->next_sibling : parent->io_first_child;
    while (entry && !(entry->name && is_among(entry->name, names)))
        entry = entry->next_sibling;
    return entry;
}

static struct words in_sysfs(const struct card *card, const char *pattern)
{
    return card->sysfs ? file_glob(format("%s/%s", card->sysfs, pattern)) : (struct words){};
}

static unsigned final_number(const char *name)
{
    size_t start = strlen(name);
    while (start > 0 && strchr("0123456789", name[start - 1]))
        start--;
    return (unsigned)strtoul(name + start, nullptr, 10);
}

/* The word after `label` in a driver's file, or null. */
static const char *field(const char *text, const char *label)
{
    const char *start = text ? strstr(text, label) : nullptr;
    start = start ? start + strlen(label) + strspn(start + strlen(label), " \t") : nullptr;
    return start ? copy_of(start, strcspn(start, " \t\n")) : nullptr;
}

static size_t number_field(const char *text, const char *label)
{
    size_t number = 0;
    parse_number(field(text, label), UINT_MAX, &number);
    return number;
}

static void add_nvidia(struct devices *devices, const struct card *card)
{
    struct device gpu = card->device;
    hwloc_obj_t entry = next_entry(card->object, nullptr, "nvml*");
    const char *uuid = entry ? hwloc_obj_get_info_by_name(entry, "NVIDIAUUID") : nullptr;
    if (card->sysfs && file_exists("/proc/driver/nvidia/gpus")) {
        const char *text =
            file_read(format("/proc/driver/nvidia/gpus/%s/information", gpu.address), 4096).chars;
        const char *minor = field(text, "Device Minor:");
        uuid = field(text, "GPU UUID:");
        /* A container's driver lists only the container's own. */
        gpu.file = minor  ? format("/dev/nvidia%s", minor)
                   : text ? ""
                          : "/proc/driver/nvidia/gpus/none";
    }
    gpu.name = uuid && !strchr(uuid, '?') ? uuid : "";
    devices_add(devices, gpu);
}

static void use_render_node(struct device *gpu, unsigned minor)
{
    gpu->file = format("/dev/dri/renderD%u", minor);
    gpu->order = minor;
}

/* The compute driver has a node for each partition, which names the card's bus and slot. */
static void add_amd_partitions(struct devices *devices, const struct card *card)
{
    struct device gpu = card->device;
    const struct words nodes = file_glob("/sys/class/kfd/kfd/topology/nodes/*/properties");
    for (size_t i = 0; i < nodes.count; i++) {
        const char *text = file_read(nodes.at[i], 8192).chars;
        if (number_field(text, "simd_count") == 0 ||
            number_field(text, "\ndomain") != card->pci->domain ||
            number_field(text, "location_id") >> 3 !=
                (size_t)(card->pci->bus << 5 | card->pci->dev))
            continue;
        const char *id = field(text, "unique_id");
        gpu.name = id ? format("GPU-%016llx", strtoull(id, nullptr, 10)) : "";
        use_render_node(&gpu, (unsigned)number_field(text, "drm_render_minor"));
        devices_add(devices, gpu);
        gpu.part++;
    }
}

static void add_amd(struct devices *devices, const struct card *card)
{
    const size_t before = devices->count;
    if (card->sysfs)
        add_amd_partitions(devices, card);
    struct device gpu = card->device;
    const bool by_driver = devices->count > before;
    for (hwloc_obj_t entry = nullptr;
         !by_driver && (entry = next_entry(card->object, entry, "rsmi*"));) {
        const char *id = hwloc_obj_get_info_by_name(entry, "AMDUUID");
        gpu.name = id ? format("GPU-%s", id) : "";
        gpu.order = final_number(entry->name);
        devices_add(devices, gpu);
        gpu.part++;
    }
    /* Old servers have ATI's VGA on board. */
    if (devices->count > before ||
        (card->pci->class_id == CLASS_VGA && in_sysfs(card, "mem_info_vram_total").count == 0))
        return;
    const struct words nodes = in_sysfs(card, "drm/renderD*");
    const char *id = nodes.count ? file_line(format("%s/unique_id", card->sysfs)) : nullptr;
    gpu.name = id ? format("GPU-%s", id) : "";
    if (nodes.count > 0)
        use_render_node(&gpu, final_number(nodes.at[0]));
    devices_add(devices, gpu);
}

static void add_intel(struct devices *devices, const struct card *card)
{
    size_t tiles = in_sysfs(card, "{tile[0-9],drm/card*/gt/gt[0-9]}").count;
    hwloc_obj_t root = tiles ? nullptr : next_entry(card->object, nullptr, "ze*");
    for (hwloc_obj_t tile = nullptr; root && (tile = next_entry(root, tile, "ze*"));)
        tiles++;
    /* The Max 1350, 1450 and 1550 have two. */
    if (tiles == 0)
        tiles = card->pci->device_id >> 2 == 0x0bd4 >> 2 || card->pci->device_id == 0x0b69 ? 2 : 1;

    struct device gpu = card->device;
    const struct words nodes = in_sysfs(card, "drm/renderD*");
    gpu.file = nodes.count ? format("/dev/dri/%s", base_name(nodes.at[0])) : "";
    for (; gpu.part < tiles; gpu.part++)
        devices_add(devices, gpu);
}

static void add_slingshot(struct devices *devices, const struct card *card)
{
    struct device nic = card->device;
    const struct words names = in_sysfs(card, "cxi/cxi*");
    const struct words states = in_sysfs(card, "net/*/operstate");
    hwloc_obj_t entry = next_entry(card->object, nullptr, "cxi* hsn* hsi*");
    if (!entry && names.count == 0)
        return;
    nic.name = format("cxi%u", final_number(names.count ? names.at[0] : entry->name));
    nic.file = states.count ? states.at[0] : "";
    devices_add(devices, nic);
}

static void add_rdma(struct devices *devices, const struct card *card)
{
    struct device nic = card->device;
    const struct words names = in_sysfs(card, "infiniband/*");
    hwloc_obj_t entry = card->object->io_first_child;
    while (entry && !(entry->type == HWLOC_OBJ_OS_DEVICE && entry->name &&
                      entry->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS))
        entry = entry->next_sibling;
    if (!entry && names.count == 0)
        return;
    nic.name = names.count ? base_name(names.at[0]) : entry->name;
    nic.port = 1;
    /* Mellanox's Lx cards have 25 Gb/s ports on a much faster PCI link. */
    const bool is_lx = card->pci->device_id == 0x1015 || card->pci->device_id == 0x101f;
    nic.order = is_lx ? 25 : (unsigned)(card->pci->linkspeed * 8);

    const struct words ports = card->sysfs
                                   ? file_glob(format("/sys/class/infiniband/%s/ports/*", nic.name))
                                   : (struct words){};
    if (ports.count == 0)
        devices_add(devices, nic);
    for (size_t i = 0; i < ports.count; i++) {
        const char *layer = file_line(format("%s/link_layer", ports.at[i]));
        const char *rate = file_line(format("%s/rate", ports.at[i]));
        if (layer && card->device.kind != NIC_OMNI_PATH)
            nic.kind = equal(layer, "Ethernet") ? NIC_ETHERNET : NIC_INFINIBAND;
        nic.order = rate ? (unsigned)strtoul(rate, nullptr, 10) : nic.order;
        nic.port = final_number(ports.at[i]);
        nic.file = format("%s/state", ports.at[i]);
        devices_add(devices, nic);
    }
}

static enum device_kind kind_of(const struct hwloc_pcidev_attr_s *pci)
{
    const bool draws_or_computes = pci->class_id >> 8 == 3 || pci->class_id == CLASS_ACCELERATOR;
    if (draws_or_computes && (pci->vendor_id == NVIDIA || pci->vendor_id == AMD))
        return pci->vendor_id == NVIDIA ? GPU_NVIDIA : GPU_AMD;
    /* Bus 0 is the processor's own graphics. */
    if (pci->vendor_id == INTEL && pci->class_id >> 8 == 3 && pci->bus != 0)
        return GPU_INTEL;
    if (pci->vendor_id == INTEL && pci->class_id == CLASS_COPROCESSOR &&
        pci->device_id >> 4 == 0x225)
        return GPU_PHI;
    if ((pci->vendor_id == CRAY && pci->device_id == 0x0501) ||
        (pci->vendor_id == HPE && pci->device_id == 0x0371))
        return NIC_SLINGSHOT;
    return pci->class_id == CLASS_ETHERNET ? NIC_ETHERNET
           : pci->class_id == CLASS_FABRIC ? NIC_OMNI_PATH
                                           : NIC_INFINIBAND;
}

static struct card card_of(hwloc_topology_t topology, hwloc_obj_t object, bool live)
{
    const struct hwloc_pcidev_attr_s *pci = &object->attr->pcidev;
    const char *address = format("%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev, pci->func);
    const char *bridges = "";
    for (hwloc_obj_t up = object->parent; up && up->type == HWLOC_OBJ_BRIDGE; up = up->parent)
        bridges = format("%u/%s", up->logical_index, bridges);
    hwloc_obj_t home = hwloc_get_non_io_ancestor_obj(topology, object);
    hwloc_obj_t package = home;
    while (package && package->type != HWLOC_OBJ_PACKAGE)
        package = package->parent;
    return (struct card){object,
                         pci,
                         live ? format("/sys/bus/pci/devices/%s", address) : nullptr,
                         {.kind = kind_of(pci),
                          .address = address,
                          .bridges = bridges,
                          .cpus = home->cpuset,
                          .package = (package ? package : home)->cpuset,
                          .name = "",
                          .file = "",
                          .order = UINT_MAX}};
}

static int in_order(const void *left, const void *right)
{
    const struct device *a = left;
    const struct device *b = right;
    if (a->kind != b->kind)
        return a->kind > b->kind ? 1 : -1;
    if (a->kind < GPU_KINDS && a->order != b->order)
        return a->order > b->order ? 1 : -1;
    const int by_text =
        a->kind < GPU_KINDS ? strcmp(a->address, b->address) : strverscmp(a->name, b->name);
    return by_text ? by_text : (int)(a->part + a->port) - (int)(b->part + b->port);
}

struct devices devices_find(hwloc_topology_t topology, bool live)
{
    static void (*const adders[DEVICE_KINDS])(struct devices *, const struct card *) = {
        [GPU_NVIDIA] = add_nvidia,       [GPU_AMD] = add_amd,         [GPU_INTEL] = add_intel,
        [NIC_SLINGSHOT] = add_slingshot, [NIC_INFINIBAND] = add_rdma, [NIC_OMNI_PATH] = add_rdma,
        [NIC_ETHERNET] = add_rdma,
    };
    struct devices devices = {};
    for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_pcidev(topology, object));) {
        const struct card card = card_of(topology, object, live);
        if (adders[card.device.kind])
            adders[card.device.kind](&devices, &card);
        else
            devices_add(&devices, card.device);
    }
    if (devices.count > 0)
        qsort(devices.at, devices.count, sizeof *devices.at, in_order);
    for (size_t i = 0; i < devices.count; i++)
        devices.at[i].id = (unsigned)i;
    return devices;
}

/* A container has the files of its own devices only. access() wakes no GPU, as open() would. */
bool gpu_is_denied(const struct device *gpu)
{
    if (!*gpu->file || access(gpu->file, R_OK | W_OK) == 0)
        return false;
    return errno != ENOENT || starts_with(gpu->file, "/proc/") ||
           file_exists(gpu->kind == GPU_NVIDIA ? "/dev/nvidiactl" : "/dev/dri");
}

/* A described machine's ports count as active: their state was that of the day it was saved. */
static bool is_active(const struct device *nic)
{
    const char *state = *nic->file ? file_line(nic->file) : "up";
    return state && is_among(state, "4:* up");
}

struct devices nics_of_fabric(struct devices devices)
{
    struct devices by_kind[DEVICE_KINDS] = {};
    unsigned fastest = LEAST_ETHERNET_GBITS;
    for (size_t i = 0; i < devices.count; i++) {
        const struct device *nic = &devices.at[i];
        if (nic->kind < GPU_KINDS || !is_active(nic))
            continue;
        if (nic->kind == NIC_ETHERNET && nic->order > fastest) {
            fastest = nic->order;
            by_kind[NIC_ETHERNET].count = 0;
        }
        if (nic->kind != NIC_ETHERNET || nic->order == fastest)
            devices_add(&by_kind[nic->kind], *nic);
    }
    struct devices best = {};
    for (enum device_kind kind = GPU_KINDS; kind < NIC_ETHERNET; kind++)
        best = by_kind[kind].count > best.count ? by_kind[kind] : best;
    return best.count ? best : by_kind[NIC_ETHERNET];
}
