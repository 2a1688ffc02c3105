#include "report/verify.h"

#include "pbs/job.h"
#include "report/report.h"
#include "report/running.h"

int verify(struct inquiry inquiry)
{
    struct report report = {.kind = REPORT_VERIFY, .job = inquiry.job ? inquiry.job : job_id()};
    struct observed_host here;
    if (inquiry.all_hosts) {
        if (!report.job)
            die("--all-hosts needs a job: run it in the job's script, or give the job's id");
        report.hosts = observe_all_hosts(report.job, inquiry.seconds);
    } else {
        /* Only the picture needs the GPUs. */
        report.machine = machine_load(NULL, inquiry.voice != VOICE_TAGGED && !inquiry.json);
        if (!report.machine)
            die("hwloc cannot discover this host");
        here = running_observe(&report.job, report.machine);
        if (inquiry.voice == VOICE_TAGGED) {
            observed_print(&here);
            return EXIT_SUCCESS;
        }
        if (!here.held)
            die("job %s has neither a cpuset nor a process of yours on %s", report.job,
                host_name());
        report.hosts = (struct observed_hosts){&here, 1};
    }
    report_judge(&report);
    return report_print(&report, inquiry.json, inquiry.voice == VOICE_VERBOSE);
}
