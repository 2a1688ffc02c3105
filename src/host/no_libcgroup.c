#include "host/no_libcgroup.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"

static const char *cpuset_mount;

static bool has_cpuset(const struct mntent *mount)
{
    if (!equal(mount->mnt_type, "cgroup2"))
        return is_among(mount->mnt_type, "cgroup cpuset") && hasmntopt(mount, "cpuset");
    const char *controllers = file_line(format("%s/cgroup.controllers", mount->mnt_dir));
    return controllers && is_among("cpuset", controllers);
}

int cgroup_init(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && !cpuset_mount && (mount = getmntent(mounts));)
        if (has_cpuset(mount))
            cpuset_mount = format("%s", mount->mnt_dir);
    if (mounts)
        endmntent(mounts);
    return !cpuset_mount;
}

int cgroup_get_subsys_mount_point(const char *controller, char **mount)
{
    *mount = equal(controller, "cpuset") && cpuset_mount ? strdup(cpuset_mount) : nullptr;
    return !*mount;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is libcgroup's. */
int cgroup_read_value_begin(const char *controller, const char *path, char *name, void **handle,
                            char *buffer, int most)
{
    *handle = equal(controller, "cpuset")
                  ? fopen(format("%s/%s/%s", cpuset_mount, path, name), "re")
                  : nullptr;
    return !*handle || !fgets(buffer, most, *handle);
}

int cgroup_read_value_end(void **handle)
{
    return fclose(*handle);
}
