#include "report/verify.h"

#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/json.h"
#include "base/message.h"
#include "host/affinity.h"
#include "host/cgroup.h"
#include "pbs/job.h"
#include "report/findings.h"
#include "report/page.h"
#include "report/running.h"

struct survey {
    const struct machine *machine;
    struct running_ranks ranks_here;
    hwloc_const_bitmap_t held;
    const char *source;
    struct findings faults;
};

static void find_jobs_cpus(struct survey *survey)
{
    const struct running_ranks *ranks_here = &survey->ranks_here;
    const char *group = ranks_here->group || !ranks_here->job ? ranks_here->group
                                                              : job_cgroup_search(ranks_here->job);
    if (ranks_here->job && !group && !ranks_here->job_seen && ranks_here->count == 0)
        die("job %s has neither a cpuset nor a process of yours on %s", ranks_here->job,
            host_name());
    survey->held = job_cgroup_read(group, ranks_here->job).cpus;
    survey->source = survey->held ? format("the cpuset %s", group) : "the host";
    if (!survey->held)
        survey->held = ranks_here->job || getuid() == 0 ? survey->machine->cpus : affinity_reach();
}

static size_t number_of(const struct running_rank *running)
{
    const struct rank *rank = &running->rank;
    return rank->global != UNKNOWN_RANK  ? rank->global
           : rank->local != UNKNOWN_RANK ? rank->local
                                         : 0;
}

/* A script's own mask says nothing about where the work is done. */
static hwloc_bitmap_t cpus_of(const struct running_rank *running)
{
    hwloc_bitmap_t cpus = set_new();
    for (size_t i = 0; i < running->thread_count; i++)
        if (running->threads[i].busy || running->threads[i].id == running->program.pid)
            hwloc_bitmap_or(cpus, cpus, running->threads[i].cpus);
    return hwloc_bitmap_iszero(cpus) && running->thread_count ? running->threads[0].cpus : cpus;
}

static size_t busy_threads(const struct running_rank *running)
{
    size_t busy = 0;
    for (size_t i = 0; i < running->thread_count; i++)
        busy += running->threads[i].busy;
    return busy;
}

static void judge_claims(struct survey *survey, struct claims claims, const char *who,
                         const char *remedy)
{
    const size_t cores = machine_count_cores(survey->machine, survey->held);
    const size_t met = claims.count <= cores ? claims_met(claims) : claims.count;
    if (met < claims.count)
        findings_add(&survey->faults, host_name(), "shared-cores",
                     format("%zu %s can use only %s between them, though the job has %zu",
                            claims.count, who, plural(met, "core"), cores),
                     remedy);
}

static void judge(struct survey *survey)
{
    struct claims ranks = {0};
    struct claims threads = {0};
    struct words outside = {0};
    for (size_t i = 0; i < survey->ranks_here.count; i++) {
        const struct running_rank *running = &survey->ranks_here.ranks[i];
        bool strays = false;
        for (size_t k = 0; k < running->thread_count; k++) {
            const struct running_thread *thread = &running->threads[k];
            strays |= !hwloc_bitmap_isincluded(thread->cpus, survey->held);
            if (thread->busy)
                claims_add(&threads, machine_cores_of(survey->machine, thread->cpus));
        }
        if (strays)
            words_add(&outside, format("%zu", number_of(running)));
        if (running->thread_count > 0)
            claims_add(&ranks, machine_cores_of(survey->machine, cpus_of(running)));
    }
    if (outside.count > 0)
        findings_add(&survey->faults, host_name(), "outside",
                     format("ranks may run outside the job's CPUs: %s", words_join(outside, ", ")),
                     "start the launcher through pbspin, without binding options of its own");
    const size_t earlier = survey->faults.count;
    judge_claims(survey, ranks, "ranks",
                 "start every launch through pbspin; if it was, look for numactl, taskset or the "
                 "like in the ranks' scripts");
    if (survey->faults.count == earlier)
        judge_claims(survey, threads, "busy threads",
                     "tell pbspin the thread count with -t, and drop the program's own pinning, "
                     "such as GOMP_CPU_AFFINITY or KMP_AFFINITY");
}

static const char *program_of(const struct running_rank *running)
{
    const char *name = file_line(format("/proc/%d/comm", running->program.pid));
    return name ? name : "-";
}

static void print_page(const struct survey *survey)
{
    const struct running_ranks *ranks_here = &survey->ranks_here;
    struct text page = {0};
    page_add_wrapped(&page, "Host   ", 7, host_name());
    page_add_wrapped(&page, "Job    ", 7, ranks_here->job ? ranks_here->job : "none");
    page_add_wrapped(&page, "CPUs   ", 7,
                     format("%s, from %s", set_format(survey->held), survey->source));

    struct words cells = words_split("rank,process,program,busy threads,CPUs", ",");
    const size_t width = cells.count;
    struct pictured_rank *ranks = arena_alloc(ranks_here->count, sizeof *ranks);
    for (size_t i = 0; i < ranks_here->count; i++) {
        const struct running_rank *running = &ranks_here->ranks[i];
        ranks[i] = (struct pictured_rank){number_of(running), cpus_of(running)};
        words_add(&cells, format("%zu", ranks[i].label));
        words_add(&cells, format("%d", running->program.pid));
        words_add(&cells, printable(program_of(running)));
        words_add(&cells, format("%zu", busy_threads(running)));
        words_add(&cells, set_format(ranks[i].cpus));
    }
    page_add_ranks(&page, cells, width, survey->machine, survey->held, ranks);
    findings_add_to_page(&survey->faults, "FAULT", &page);
    text_add(&page, "\n%s: %s\n", plural(ranks_here->count, "rank"),
             survey->faults.count ? plural(survey->faults.count, "fault") : "all is well");
    print_output(page);
}

static void print_json(const struct survey *survey)
{
    struct words ranks = {0};
    for (size_t i = 0; i < survey->ranks_here.count; i++) {
        const struct running_rank *running = &survey->ranks_here.ranks[i];
        words_add(&ranks, JSON_OBJECT("rank", json_number(number_of(running)),           //
                                      "pid", format("%d", running->program.pid),         //
                                      "program", json_string(program_of(running)),       //
                                      "cpus", json_string(set_format(cpus_of(running))), //
                                      "busy_threads", json_number(busy_threads(running))));
    }
    const char *host = JSON_OBJECT("name", json_string(host_name()),              //
                                   "cpus", json_string(set_format(survey->held)), //
                                   "ranks", json_array(ranks));
    json_print(JSON_OBJECT("job", json_string(survey->ranks_here.job), //
                           "hosts", format("[%s]", host),              //
                           "faults", findings_as_json(&survey->faults)));
}

int verify(const char *job, bool json)
{
    struct survey survey = {.machine = machine_load(NULL, false)};
    if (!survey.machine)
        die("hwloc cannot discover this host");
    survey.ranks_here = running_ranks_find(job ? job : job_id());
    find_jobs_cpus(&survey);
    judge(&survey);
    if (json)
        print_json(&survey);
    else
        print_page(&survey);
    return survey.faults.count ? EXIT_FAULT : EXIT_SUCCESS;
}
