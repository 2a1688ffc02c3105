/* --verify: judges the masks of the ranks that are running now. */
#pragma once

#include "report/observed.h"

/* Prints the report and returns the exit status. `job` is NULL for the current one. */
int verify(const struct options *options, const char *job);

/* In all_hosts.c. Has each of the job's hosts look at itself. */
struct observed_hosts observe_all_hosts(const char *job, size_t seconds);
