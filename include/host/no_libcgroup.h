/*
 * The few calls of libcgroup that pbspin makes, for systems that don't ship it. Each returns 0 on
 * success.
 */
#pragma once

int cgroup_init(void);
int cgroup_get_subsys_mount_point(const char *controller, char **mount);
int cgroup_read_value_begin(const char *controller, const char *path, char *name, void **handle,
                            char *buffer, int most);
int cgroup_read_value_end(void **handle);
