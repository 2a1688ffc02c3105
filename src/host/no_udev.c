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

void *udev_unref(void) __attribute__((alias("udev_new")));
void *udev_device_unref(void) __attribute__((alias("udev_new")));
void *udev_device_get_property_value(void) __attribute__((alias("udev_new")));
void *udev_device_new_from_subsystem_sysname(void) __attribute__((alias("udev_new")));
