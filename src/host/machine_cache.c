/*
 * Discovery takes 45 microseconds for each CPU, so its result is kept in the record, behind a stamp
 * of all that could change it.
 */
#include <linux/mempolicy.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fields.h"
#include "base/file.h"
#include "base/message.h"
#include "host/machine.h"
#include "host/record.h"

static const struct field machine_fields[] = {FIELD(struct machine, live),
                                              FIELD(struct machine, cpus),
                                              FIELD(struct machine, mems),
                                              FIELD(struct machine, package_count),
                                              {}};
static const struct field numa_fields[] = {FIELD(struct numa, cpus), FIELD(struct numa, mems), {}};
static const struct field core_fields[] = {
    FIELD(struct core, cpus),
    NAMED_FIELD("numa", struct core, inside[BORDER_NUMA]),
    NAMED_FIELD("package", struct core, inside[BORDER_PACKAGE]),
    NAMED_FIELD("l3", struct core, inside[BORDER_L3]),
    FIELD(struct core, slow),
    {}};
static const struct field device_fields[] = {
    FIELD(struct device, kind),  FIELD(struct device, address), FIELD(struct device, bridges),
    FIELD(struct device, cpus),  FIELD(struct device, package), FIELD(struct device, name),
    FIELD(struct device, file),  FIELD(struct device, part),    FIELD(struct device, port),
    FIELD(struct device, order), FIELD(struct device, id),      {}};

static const char *encode(const struct machine *machine)
{
    const struct devices devices = machine->devices;
    return format(
        "%s;%s;%s;%s", fields_encode(machine_fields, machine),
        fields_encode_list(numa_fields, machine->numa, sizeof(struct numa), machine->numa_count),
        fields_encode_list(core_fields, machine->cores, sizeof(struct core), machine->core_count),
        fields_encode_list(device_fields, devices.at, sizeof(struct device), devices.count));
}

/* The record has checked that the text is whole. */
static const struct machine *decode(char *text)
{
    struct machine *machine = arena_alloc(1, sizeof *machine);
    fields_decode(machine_fields, machine, strsep(&text, ";"));
    machine->numa = fields_decode_list(numa_fields, strsep(&text, ";"), sizeof(struct numa),
                                       &machine->numa_count);
    machine->cores = fields_decode_list(core_fields, strsep(&text, ";"), sizeof(struct core),
                                        &machine->core_count);
    machine->devices.at =
        fields_decode_list(device_fields, text, sizeof(struct device), &machine->devices.count);
    return machine;
}

/* hwloc's own settings count only under HWLOC_THISSYSTEM=1; see topology.c. */
static const char *hwloc_settings(void)
{
    struct text settings = {};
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
    struct stat xml = {};
    const char *xml_file = *settings ? getenv("HWLOC_XMLFILE") : nullptr;
    if (xml_file)
        stat(xml_file, &xml);
    unsigned long mems[16] = {};
    syscall(SYS_get_mempolicy, nullptr, mems, sizeof mems * 8, nullptr, MPOL_F_MEMS_ALLOWED);
    /* GPUs are partitioned between jobs. Outside a job, that may be at any time. */
    const time_t minute = with_devices && !getenv("PBS_JOBID") ? time(nullptr) / 60 : 0;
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
    const char *key = format("machine %s %d %s", host_name(), with_devices, settings);
    char *kept = record_recall(key);
    if (kept && starts_with(kept, stamp))
        return decode(kept + strlen(stamp));
    const struct machine *machine = machine_discover(nullptr, with_devices);
    if (machine)
        record_keep(key, format("%s%s", stamp, encode(machine)));
    return machine;
}
