#include "pin/layout.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/message.h"
#include "pbs/job.h"

static bool any_variable_among(const char *names)
{
    for (char **variable = environ; *variable; variable++) {
        char name[128] = "";
        memcpy(name, *variable, MIN(strcspn(*variable, "="), sizeof name - 1));
        if (is_among(name, names))
            return true;
    }
    return false;
}

static struct hosts hosts_of_launch(const struct launcher *launcher)
{
    static const char other_schedulers[] =
        "SLURM_NODELIST SLURM_JOB_NODELIST LSB_HOSTS LSB_MCPU_HOSTS PE_HOSTFILE LOADL_HOSTFILE "
        "COBALT_NODEFILE";
    const struct cmdline *line = &launcher->line;
    const char *name = job_hosts().spelling ? job_hosts().spelling : host_name();
    struct hosts named = {0};
    for (size_t i = 0; i < line->host_lists.count; i++)
        hosts_add_list(&named, line->host_lists.at[i], name);
    for (size_t i = 0; i < line->host_files.count; i++)
        if (equal(line->host_files.at[i], getenv("PBS_NODEFILE")) && job_id())
            named = job_hosts();
        else
            hosts_add_file(&named, line->host_files.at[i], name);

    const bool names_hosts = line->host_lists.count + line->host_files.count > 0;
    struct hosts hosts = names_hosts ? named : job_hosts();
    /* A segment without hosts of its own may go to any of the job's. */
    hosts.others |= line->segment_count > 1 && job_hosts().others;
    hosts.others |= (names_hosts || job_id()) && !hosts.spelling;
    hosts.others |= any_variable_among(other_schedulers) ||
                    (launcher->mpi && any_variable_among(launcher->mpi->host_variables));
    return hosts;
}

static const char *threads_of_segment(const struct cmdline *line, size_t segment)
{
    return line->segments[segment].threads ? line->segments[segment].threads : line->threads;
}

static struct numbers threads_by_rank(const struct cmdline *line, const struct demand *demand)
{
    struct numbers threads = {arena_alloc(demand->ranks, sizeof *threads.at), 0};
    const size_t users = demand->threads.from_pbs ? 0 : demand->threads.count;
    for (size_t i = 0; i < line->segment_count; i++) {
        const size_t own = threads_parse(threads_of_segment(line, i), NULL).count;
        for (size_t rank = 0; rank < line->segments[i].ranks; rank++)
            threads.at[threads.count++] = own ? own : users;
    }
    return threads;
}

/* A count on the launcher's line is the last word, and the user's own even if it equals NCPUS. */
static void take_threads(struct layout *layout, const struct cmdline *line)
{
    bool differ = false;
    for (size_t i = 1; i < line->segment_count; i++)
        differ |= !equal(threads_of_segment(line, i), threads_of_segment(line, 0));
    if (differ && layout->here_alone && cmdline_ranks(line))
        layout->demand.segment_threads = threads_by_rank(line, &layout->demand);
    else if (differ) /* Nobody knows which rank goes where, so no count sets the widths. */
        layout->demand.segment_threads = numbers_parse("0", 0, 0);
    else if (line->segment_count && threads_of_segment(line, 0))
        layout->demand.threads = threads_parse(threads_of_segment(line, 0), NULL);
}

static size_t guess_ranks(const struct launcher *launcher, struct hosts hosts)
{
    const struct cmdline *line = &launcher->line;
    const bool ignores_ppn = launcher->file && launcher->mpi->ignores_ppn_in_job && job_id() &&
                             !equal(getenv("I_MPI_JOB_RESPECT_PROCESS_PLACEMENT"), "0");
    const size_t guess =
        line->ranks_per_host && !ignores_ppn ? line->ranks_per_host : hosts.slots_here;
    const size_t total = cmdline_ranks(line);
    return total && (total < guess || !guess) ? total : guess;
}

struct layout layout_of(const struct launcher *launcher, const struct options *options)
{
    const struct cmdline *line = &launcher->line;
    const struct hosts hosts = hosts_of_launch(launcher);
    struct layout layout = {
        .here_alone = !hosts.others && !hosts.respelled && !line->unknown,
        .may_leave = hosts.others,
        .host = hosts.spelling ? hosts.spelling : host_name(),
        .demand.threads = threads_here(options),
    };
    size_t ranks = hosts.others ? 0 : cmdline_ranks(line);
    ranks = ranks ? ranks : options->ranks;
    layout.counted = ranks > 0;
    const size_t widths = options->widths.count > 1 ? options->widths.count : 0;
    if (!ranks)
        ranks = widths ? widths : guess_ranks(launcher, hosts);
    if (ranks > MAX_LOCAL_RANKS && (layout.counted || options->mode == MODE_DRY_RUN))
        die("%zu ranks on one host; the limit is %d", ranks, MAX_LOCAL_RANKS);
    if (widths && ranks != widths)
        die("-c lists %zu widths, but this host has %s", widths, plural(ranks, "rank"));
    layout.demand.ranks = ranks;
    take_threads(&layout, line);
    return layout;
}
