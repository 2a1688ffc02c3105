#include "launch/hosts.h"

#include <sys/param.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/file.h"
#include "pbs/job.h"

/* The scheduler's slots on a host. If it doesn't say, a line is worth as many as it is here. */
static size_t slots_of(const struct holding *holding, const struct holding *here, size_t host_cpus)
{
    if (holding->whole)
        return MAX(holding->slots, host_cpus);
    const bool is_exact = holding->threads.count > 0 || !here || !here->lines;
    return is_exact ? holding->slots : MAX(holding->lines * here->slots / here->lines, 1);
}

struct job_room job_room_of(const struct launch *launch)
{
    struct job_room job = {.hosts = hosts_merge(job_hosts(), nullptr), .here = SIZE_MAX};
    if (job.hosts.count == 0 || launch->facts.subject != SUBJECT_LAUNCHER) {
        job.hosts = (struct hosts){};
        hosts_add_list(&job.hosts, host_name(), host_name());
    }
    for (size_t i = 0; i < job.hosts.count; i++)
        job.here = job.hosts.runs[i].here ? i : job.here;

    const struct resources *resources = &launch->resources;
    const size_t cpus = set_size(resources->share.held);
    const size_t cores = machine_count_cores(resources->machine, resources->share.held);
    const size_t usable = machine_count_cores(resources->machine, resources->cpus);
    const struct holding here = holding_here(launch->handoff.job.holdings);
    /* Other hosts are taken to lose as many slots to hardware threads and --exclude as this. */
    const size_t units = MIN(MAX(here.slots, cores), cpus);
    job.granted = arena_alloc(job.hosts.count, sizeof *job.granted);
    for (size_t i = 0; i < job.hosts.count; i++) {
        const struct holding lines = {.slots = job.hosts.runs[i].slots,
                                      .lines = job.hosts.runs[i].slots};
        const struct holding *holding = i == job.here ? &here
                                        : launch->holdings.count == job.hosts.count
                                            ? &launch->holdings.at[i]
                                            : &lines;
        const size_t slots = slots_of(holding, &here, units);
        const size_t gpus =
            MAX(holding->gpus, gpu_hints_count(launch->handoff.job.gpus, job.hosts.runs[i].name));
        const size_t all = MIN(slots * cores / units, MAX_THREADS);
        job.granted[i].cores = all > cores - usable ? all - (cores - usable) : 1;
        job.granted[i].gpus =
            gpus || launch->handoff.job.gpus.files ? gpus : resources->grant.gpus.count;
    }
    if (job.here != SIZE_MAX) {
        const bool by_slots = here.slots && !launch->handoff.options.cpus;
        job.granted[job.here].cores = by_slots ? MIN(job.granted[job.here].cores, usable) : usable;
        job.granted[job.here].gpus = resources->grant.gpus.count;
    }
    return job;
}

size_t job_room_find(const struct job_room *job, const struct host_run *host, size_t near)
{
    for (size_t i = 0; !host->here && i < job->hosts.count; i++)
        if (hosts_alike(job->hosts.runs[(near + i) % job->hosts.count].name, host->name))
            return (near + i) % job->hosts.count;
    return host->here ? job->here : SIZE_MAX;
}

const char *hosts_obstacle(const struct launch *launch)
{
    const struct mpi *mpi = launch->launcher.mpi;
    const struct cmdline *line = &launch->launcher.line;
    const char *variable =
        mpi && mpi->host_variables ? variable_among(mpi->host_variables) : nullptr;
    if (launch->facts.subject != SUBJECT_LAUNCHER || !mpi || mpi->host_form == HOSTS_FIXED)
        return format("pbspin can't give hosts to %s", *launch->launcher_word);
    if (line->host_lists.count + line->host_files.count > 0)
        return "the launcher's line names hosts; drop them";
    if (line->moves || variable)
        return format("'%s' chooses hosts; drop it", line->moves ? line->moves : variable);
    return nullptr;
}

/* "a:2,b:4" for the `count` ranks from `first` on. */
static const char *host_list(struct words names, size_t first, size_t count)
{
    struct words entries = {};
    for (size_t end = first + count, next = first; first < end; first = next) {
        while (next < end && names.at[next] == names.at[first])
            next++;
        words_add(&entries, format("%s:%zu", names.at[first], next - first));
    }
    return words_join(entries, ",");
}

static const char *host_file(struct words names)
{
    struct text lines = {};
    text_add(&lines, "%s\n", words_join(names, "\n"));
    const char *path = file_unnamed(lines);
    if (!path)
        die("cannot write a host file for the launcher; raise the file-size limit");
    return path;
}

struct invocation invocation_on_hosts(struct invocation invocation, const struct launch *launch,
                                      struct words names)
{
    const struct mpi *mpi = launch->launcher.mpi;
    const struct cmdline *line = &launch->launcher.line;
    if (mpi->host_form == HOSTS_NODE_FILE) {
        invocation.node_file = host_file(names);
        return invocation;
    }
    const bool by_part = mpi->host_form == HOSTS_LISTS && cmdline_ranks(line);
    struct words command = {};
    char **word = launch->command;
    for (size_t i = 0, first = 0; i < (by_part ? line->segment_count : 1); i++) {
        const size_t count = by_part ? line->segments[i].ranks : names.count;
        while (word <= (i ? line->segments[i - 1].end : launch->launcher_word))
            words_add(&command, *word++);
        WORDS_ADD(&command, mpi->hosts_option,
                  mpi->host_form == HOSTS_FILE ? host_file(names) : host_list(names, first, count));
        first += count;
    }
    words_add_all(&command, (const char *const *)word);
    invocation.command = (char **)command.at;
    return invocation;
}
