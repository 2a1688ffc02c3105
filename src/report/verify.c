/* --verify: judges the ranks that are running now. */
#include "pbs/job.h"
#include "report/report.h"

constexpr size_t DEFAULT_SECONDS = 20;

int verify(const struct options *options, const char *job)
{
    struct report report = {.kind = REPORT_VERIFY, .job = job ? job : job_id()};
    struct observed_host here;
    if (options->all_hosts) {
        if (!report.job)
            die("--all-hosts needs a job: run it in the job's script, or give the job's id");
        report.hosts =
            observe_all_hosts(report.job, options->seconds ? options->seconds : DEFAULT_SECONDS);
    } else {
        /* Only the picture needs the GPUs. */
        report.machine = machine_load(nullptr, options->voice != VOICE_TAGGED && !options->json);
        if (!report.machine)
            die("hwloc cannot discover this host");
        here = running_observe(&report.job, report.machine);
        if (options->voice == VOICE_TAGGED) {
            observed_print(&here);
            return EXIT_SUCCESS;
        }
        if (!here.held)
            die("job %s has neither a cpuset nor a process of yours on %s", report.job,
                host_name());
        report.hosts = (struct observed_hosts){&here, 1};
    }
    report_judge(&report);
    return report_print(&report, options->json, options->voice == VOICE_VERBOSE);
}
