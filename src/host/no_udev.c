/*
 * For `make STATIC=1` only. Distributions ship no static libudev, and hwloc wants it just to name
 * disks. It does without when udev_new() fails, so none of the others is ever called.
 */

void *udev_new(void);

void *udev_new(void)
{
    return nullptr;
}

[[gnu::alias("udev_new")]] void *udev_unref(void);
[[gnu::alias("udev_new")]] void *udev_device_unref(void);
[[gnu::alias("udev_new")]] void *udev_device_get_property_value(void);
[[gnu::alias("udev_new")]] void *udev_device_new_from_subsystem_sysname(void);
