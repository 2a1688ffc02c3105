/*
 * For `make STATIC=1` only. Distributions ship no static libudev, and hwloc wants it just to name
 * disks. It does without when udev_new() fails, so none of the others is ever called.
 */
#include <stddef.h>

void *udev_new(void);

void *udev_new(void)
{
    return NULL;
}

#define NEVER_CALLED(name) void *name(void) __attribute__((alias("udev_new")))
NEVER_CALLED(udev_unref);
NEVER_CALLED(udev_device_unref);
NEVER_CALLED(udev_device_get_property_value);
NEVER_CALLED(udev_device_new_from_subsystem_sysname);
