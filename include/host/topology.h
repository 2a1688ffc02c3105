/* Getting a topology out of hwloc, with no more discovery than placement needs. */
#pragma once

#include <hwloc.h>

/* Arguments and failures are those of machine_load(). The arena owns the result. */
hwloc_topology_t topology_load(const char *description, bool with_devices);
