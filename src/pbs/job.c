#include "pbs/job.h"
#include "base/bounds.h"
#include "base/message.h"

#include <stdlib.h>

const char *job_id(void)
{
    const char *id = getenv("PBS_JOBID");
    const bool imitated_by_slurm =
        !getenv("PBS_NODEFILE") && (getenv("SLURM_JOB_ID") || getenv("SLURM_JOBID"));
    return id && *id && !imitated_by_slurm ? id : nullptr;
}

struct hosts job_hosts(void)
{
    static struct hosts hosts;
    static bool read;
    if (!read && getenv("PBS_NODEFILE"))
        hosts = hosts_of_node_file(getenv("PBS_NODEFILE"), host_name());
    hosts.others |= job_id() && !hosts.spelling;
    read = true;
    return hosts;
}

bool job_task_slot(size_t *slot)
{
    /* The job's script is task "1". Torque numbers hosts in PBS_NODENUM, and PBS slots. */
    const char *task = getenv("PBS_TASKNUM");
    const char *number = getenv("PBS_VNODENUM") ? getenv("PBS_VNODENUM") : getenv("PBS_NODENUM");
    return task && !equal(task, "1") && parse_number(number, MAX_JOB_RANKS, slot);
}
