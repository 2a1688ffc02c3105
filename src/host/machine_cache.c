/*
 * Discovery takes 45 microseconds for each CPU, so its result is kept in the record, behind a stamp
 * of all that could change it. The text is fields that each end in a newline.
 */
#include <linux/mempolicy.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/file.h"
#include "base/message.h"
#include "host/machine.h"
#include "host/record.h"

const char *machine_encode(const struct machine *machine)
{
    struct text text = {0};
    text_add(&text, "%s\n%s\n%zu\n%zu\n%zu\n%zu\n", set_format(machine->cpus),
             set_format(machine->mems), machine->package_count, machine->numa_count,
             machine->core_count, machine->devices.count);
    for (const struct numa *numa = machine->numa; numa < machine->numa + machine->numa_count;
         numa++)
        text_add(&text, "%s\n%s\n", set_format(numa->cpus), set_format(numa->mems));
    for (const struct core *core = machine->cores; core < machine->cores + machine->core_count;
         core++)
        text_add(&text, "%s\n%zu\n%zu\n%zu\n%d\n", set_format(core->cpus),
                 core->inside[BORDER_NUMA], core->inside[BORDER_PACKAGE], core->inside[BORDER_L3],
                 core->slow);
    for (size_t i = 0; i < machine->devices.count; i++) {
        const struct device *device = &machine->devices.at[i];
        text_add(&text, "%u\n%s\n%s\n%s\n%s\n%s\n%s\n%u\n%u\n%u\n", device->kind, device->address,
                 device->bridges, set_format(device->cpus), set_format(device->package),
                 printable(device->name), device->file, device->part, device->port, device->order);
    }
    return text.chars;
}

/* `rest` becomes NULL at the first field that is missing or wrong, and stays so. */
static const char *next_text(char **rest)
{
    const char *field = strsep(rest, "\n");
    return field ? field : "";
}

static size_t next_number(char **rest, size_t limit)
{
    size_t number = 0;
    if (limit == 0 || !parse_number(next_text(rest), limit - 1, &number))
        *rest = NULL;
    return number;
}

static hwloc_bitmap_t next_set(char **rest)
{
    hwloc_bitmap_t set = set_parse(next_text(rest), NULL);
    *rest = set ? *rest : NULL;
    return set;
}

static struct device next_device(char **rest, unsigned id)
{
    struct device device = {.id = id, .kind = (enum device_kind)next_number(rest, DEVICE_KINDS)};
    device.address = next_text(rest);
    device.bridges = next_text(rest);
    device.cpus = next_set(rest);
    device.package = next_set(rest);
    device.name = next_text(rest);
    device.file = next_text(rest);
    device.part = (unsigned)next_number(rest, SIZE_MAX);
    device.port = (unsigned)next_number(rest, SIZE_MAX);
    device.order = (unsigned)next_number(rest, SIZE_MAX);
    return device;
}

struct machine *machine_decode(char *text)
{
    enum { LIMIT = MAX_CPU_NUMBER + 2 };
    struct machine *machine = arena_alloc(1, sizeof *machine);
    machine->live = true;
    machine->cpus = next_set(&text);
    machine->mems = next_set(&text);
    machine->package_count = next_number(&text, LIMIT);
    machine->numa_count = next_number(&text, LIMIT);
    machine->core_count = next_number(&text, LIMIT);
    const size_t devices = next_number(&text, LIMIT);

    machine->numa = arena_alloc(machine->numa_count, sizeof *machine->numa);
    for (size_t i = 0; text && i < machine->numa_count; i++) {
        machine->numa[i].cpus = next_set(&text);
        machine->numa[i].mems = next_set(&text);
    }
    machine->cores = arena_alloc(machine->core_count, sizeof *machine->cores);
    for (struct core *core = machine->cores; text && core < machine->cores + machine->core_count;
         core++) {
        core->cpus = next_set(&text);
        core->inside[BORDER_NUMA] = next_number(&text, machine->numa_count);
        core->inside[BORDER_PACKAGE] = next_number(&text, machine->package_count);
        core->inside[BORDER_L3] = next_number(&text, LIMIT);
        core->slow = next_number(&text, 2);
    }
    for (unsigned id = 0; text && id < devices; id++)
        devices_add(&machine->devices, next_device(&text, id));
    return text && !*text ? machine : NULL;
}

/* hwloc's own settings count only under HWLOC_THISSYSTEM=1; see topology.c. */
static const char *hwloc_settings(void)
{
    struct text settings = {0};
    for (char **variable = environ; equal(getenv("HWLOC_THISSYSTEM"), "1") && *variable; variable++)
        if (starts_with(*variable, "HWLOC_"))
            text_add(&settings, "%s ", *variable);
    return settings.chars ? settings.chars : "";
}

static const char *stamp_of_host(const char *settings, bool with_devices)
{
    const char *root = *settings && getenv("HWLOC_FSROOT") ? getenv("HWLOC_FSROOT") : "";
    const char *online = file_line(format("%s/sys/devices/system/cpu/online", root));
    const char *boot = file_line("/proc/sys/kernel/random/boot_id");
    struct stat xml = {0};
    const char *xml_file = *settings ? getenv("HWLOC_XMLFILE") : NULL;
    if (xml_file)
        stat(xml_file, &xml);
    unsigned long mems[16] = {0};
    syscall(SYS_get_mempolicy, NULL, mems, sizeof mems * 8, NULL, MPOL_F_MEMS_ALLOWED);
    /* GPUs are partitioned between jobs. Outside a job, that may be at any time. */
    const time_t minute = with_devices && !getenv("PBS_JOBID") ? time(NULL) / 60 : 0;
    return format(VERSION " %s %s %jx %jd.%ld %jd\n", boot ? boot : "", online ? online : "",
                  (uintmax_t)hash_of(mems, sizeof mems), (intmax_t)xml.st_mtim.tv_sec,
                  xml.st_mtim.tv_nsec, (intmax_t)minute);
}

const struct machine *machine_load(const char *description, bool with_devices)
{
    if (description)
        return machine_discover(description, with_devices);
    const char *settings = hwloc_settings();
    const char *stamp = stamp_of_host(settings, with_devices);
    const int fd =
        record_open("cache-machine", format("%s %d %s", host_name(), with_devices, settings));
    char *kept = record_read(fd);
    const struct machine *machine =
        kept && starts_with(kept, stamp) ? machine_decode(kept + strlen(stamp)) : NULL;
    if (!machine && (machine = machine_discover(NULL, with_devices)))
        record_write(fd, format("%s%s", stamp, machine_encode(machine)));
    if (fd >= 0)
        close(fd);
    return machine;
}
