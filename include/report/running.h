/* The ranks, tasks and busy programs that run on this host now, whoever started them. */
#pragma once

#include "report/observed.h"

/*
 * Watches a job's processes for a tenth of a second. If `*job` is NULL, it becomes the one job that
 * has ranks or tasks here, if there is any. `held` is NULL if nothing at all is known of the job.
 */
struct observed_host running_observe(const char **job, const struct machine *machine);
