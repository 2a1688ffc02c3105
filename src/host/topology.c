#include "host/topology.h"

#include <ctype.h>
#include <errno.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/file.h"
#include "base/message.h"

/*
 * Plug-ins take most of hwloc's start-up time, and one opens X displays. A launcher carries
 * HWLOC_XMLFILE to hosts that it doesn't describe, so such settings count only where
 * HWLOC_THISSYSTEM=1 vouches for them.
 */
static char **environment_for_hwloc(bool this_host)
{
    struct words settings = {};
    words_add(&settings, "HWLOC_PLUGINS_PATH=");
    words_add(&settings, "HWLOC_LIBXML=0");
    words_add(&settings, "HWLOC_HIDE_ERRORS=2");
    if (this_host && equal(getenv("HWLOC_THISSYSTEM"), "1"))
        for (char **setting = environ; *setting; setting++)
            if (starts_with(*setting, "HWLOC_"))
                words_add(&settings, *setting);
    return (char **)settings.at;
}

static void set_detail(hwloc_topology_t topology, bool this_host, bool with_devices)
{
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM;
#if HWLOC_API_VERSION >= 0x20500
    flags |= HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
#endif
#if HWLOC_API_VERSION >= 0x20800
    flags |= HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS;
#endif
    hwloc_topology_set_flags(topology, flags);
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (with_devices) {
        hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE,
                                       HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
        hwloc_topology_set_type_filter(topology, HWLOC_OBJ_BRIDGE,
                                       HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    }
    /* A live host's drivers are asked directly, which spares hwloc a look at every disk. */
    if (with_devices && (!this_host || getenv("HWLOC_XMLFILE")))
        hwloc_topology_set_type_filter(topology, HWLOC_OBJ_OS_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
}

/* hwloc would spend minutes and gigabytes on "pack:9999 core:9999", or on a huge index. */
static bool is_modest(const char *synthetic)
{
    double cpus = 1;
    bool in_attributes = false;
    bool in_indexes = false;
    for (const char *next = synthetic; *next; next++) {
        in_attributes = *next == '(' || (in_attributes && *next != ')');
        in_indexes = starts_with(next, "indexes=") || (in_indexes && !strchr(" )", *next));
        if (!isdigit((unsigned char)*next) ||
            (next > synthetic && isalnum((unsigned char)next[-1])))
            continue;
        const double number = (double)strtoul(next, nullptr, 0);
        cpus *= in_attributes ? 1 : number;
        if (cpus > MAX_SYNTHETIC_CPUS || (in_indexes && number > MAX_CPU_NUMBER))
            return false;
    }
    return true;
}

static void set_source(hwloc_topology_t topology, const char *description)
{
    const struct text xml = file_read(description, MAX_TOPOLOGY_BYTES);
    const int error = errno;
    if (xml.length == MAX_TOPOLOGY_BYTES)
        die("--topology %s: a file must be under %zu MiB", description, MAX_TOPOLOGY_BYTES >> 20);
    if (xml.chars) {
        /* XML allows any line ending, but hwloc's built-in parser only one. */
        const char *lines = words_join(words_split(xml.chars, "\r\n"), "\n");
        if (!strstr(lines, "</topology>") ||
            hwloc_topology_set_xmlbuffer(topology, lines, (int)strlen(lines) + 1) != 0)
            die("--topology %s: the file is cut short, or is not hwloc XML", description);
    } else if (strchr(description, '/') || strstr(description, ".xml")) {
        die("--topology %s: %s", description, strerror(error));
    } else if (!is_modest(description)) {
        die("--topology '%s': a synthetic machine has at most %zu CPUs, numbered up to %d",
            description, MAX_SYNTHETIC_CPUS, MAX_CPU_NUMBER);
    } else if (hwloc_topology_set_synthetic(topology, description) != 0) {
        die("--topology '%s': neither a file nor a synthetic machine such as 'pack:2 core:8 pu:2'",
            description);
    }
}

static void release(void *topology)
{
    hwloc_topology_destroy(topology);
}

hwloc_topology_t topology_load(const char *description, bool with_devices)
{
    char **const users_environment = environ;
    environ = environment_for_hwloc(!description);

    hwloc_topology_t topology = nullptr;
    hwloc_topology_init(&topology);
    arena_adopt(topology, release);
    set_detail(topology, !description, with_devices);
    if (description)
        set_source(topology, description);
    const bool loaded = hwloc_topology_load(topology) == 0;

    environ = users_environment;
    if (!loaded && description)
        die("--topology %s: hwloc cannot load it; make it anew with 'lstopo FILE.xml'",
            description);
    return loaded ? topology : nullptr;
}
