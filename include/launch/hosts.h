/* The job's hosts as the first host counts them, and telling a launcher which to use. */
#pragma once

#include "launch/launch.h"
#include "plan/hosts.h"

struct job_room {
    struct hosts hosts; /* one run each; outside a job, this host alone */
    struct room *granted;
    size_t here; /* this host's index, or SIZE_MAX */
};

struct job_room job_room_of(const struct launch *launch);

/* The index of a host that a line names, or SIZE_MAX. The search starts at `near`. */
size_t job_room_find(const struct job_room *job, const struct host_run *host, size_t near);

/* Why pbspin may not choose the hosts of this launch, or null. */
const char *hosts_obstacle(const struct launch *launch);

/* The same invocation, with the launcher told the name of each rank's host. */
struct invocation invocation_on_hosts(struct invocation invocation, const struct launch *launch,
                                      struct words names);
