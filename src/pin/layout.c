#include "pin/layout.h"

#include <sys/param.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/message.h"
#include "pbs/job.h"
#include "pbs/threads.h"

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
        if (equal(line->host_files.at[i], getenv("PBS_NODEFILE")))
            named = job_hosts();
        else
            hosts_add_file(&named, line->host_files.at[i], name);

    const bool names_hosts = line->host_lists.count + line->host_files.count > 0;
    struct hosts hosts = names_hosts ? named : job_hosts();
    /* A segment without hosts of its own may go to any of the job's. */
    hosts.others |= line->segment_count > 1 && job_hosts().others;
    hosts.others |= (names_hosts || hosts.count) && !hosts.spelling;
    hosts.others |= variable_among(other_schedulers) ||
                    (launcher->mpi && variable_among(launcher->mpi->host_variables));
    return hosts;
}

static const char *threads_of_segment(const struct cmdline *line, size_t segment)
{
    return line->segments[segment].threads ? line->segments[segment].threads : line->threads;
}

static void take_threads(struct layout *layout, const struct cmdline *line, size_t users)
{
    bool differ = false;
    for (size_t i = 1; i < line->segment_count; i++)
        differ |= !equal(threads_of_segment(line, i), threads_of_segment(line, 0));
    if (!differ) {
        layout->threads = line->segment_count ? threads_of_segment(line, 0) : NULL;
    } else if (!layout->counted || layout->ranks > MAX_LOCAL_RANKS) {
        /* Nobody knows which rank goes where, so no count sets the widths. */
        numbers_add(&layout->rank_threads, 0);
    } else {
        for (size_t i = 0; i < line->segment_count; i++) {
            const size_t own = threads_parse(threads_of_segment(line, i), NULL).count;
            for (size_t rank = 0; rank < line->segments[i].ranks; rank++)
                numbers_add(&layout->rank_threads, own ? own : users);
        }
    }
}

/* Hydra goes round its list of hosts, giving each run of lines its slots or the -ppn count. */
static const char *ranks_of_returning_hosts(const struct cmdline *line, struct hosts hosts)
{
    size_t *places = arena_alloc(hosts.count, sizeof *places);
    const struct hosts merged = hosts_merge(hosts, places);
    size_t round = 0;
    for (size_t i = 0; i < hosts.count; i++)
        round += line->ranks_per_host ? line->ranks_per_host : hosts.runs[i].slots;
    if (merged.count == hosts.count || round == 0 || line->unknown || line->clashes)
        return NULL;

    const size_t total = cmdline_ranks(line) ? cmdline_ranks(line) : round;
    struct words *ranges = arena_alloc(merged.count, sizeof *ranges);
    size_t length = 0;
    for (size_t rank = 0, i = 0; rank < total; i = (i + 1) % hosts.count) {
        const size_t slots = line->ranks_per_host ? line->ranks_per_host : hosts.runs[i].slots;
        if (slots == 0)
            continue;
        const char *range = format("%zu-%zu", rank, MIN(rank + slots, total) - 1);
        words_add(&ranges[places[i]], range);
        rank += slots;
        if ((length += strlen(range) + 1) > MAX_VARIABLE_BYTES / 2)
            return NULL;
    }
    struct words lists = {0};
    for (size_t i = 0; i < merged.count; i++)
        if (ranges[i].count > 1)
            words_add(&lists, words_join(ranges[i], ","));
    return lists.count ? words_join(lists, "/") : NULL;
}

bool layout_find_rank(const char *host_ranks, size_t global, size_t *local, size_t *count)
{
    const struct words hosts = words_split(host_ranks, "/");
    for (size_t i = 0; i < hosts.count; i++) {
        size_t seen = 0;
        size_t found = SIZE_MAX;
        for (char *next = (char *)hosts.at[i]; *next; next += *next != '\0') {
            const size_t first = strtoul(next, &next, 10);
            const size_t last = *next ? strtoul(next + 1, &next, 10) : first;
            if (first <= global && global <= last)
                found = seen + global - first;
            seen += last - first + 1;
        }
        if (found < seen && seen <= MAX_LOCAL_RANKS) {
            *local = found;
            *count = seen;
            return true;
        }
    }
    return false;
}

struct layout layout_of(const struct launcher *launcher, size_t threads)
{
    const struct cmdline *line = &launcher->line;
    const struct hosts hosts = hosts_of_launch(launcher);
    const size_t total = cmdline_ranks(line);
    const size_t guess = line->ranks_per_host ? line->ranks_per_host : hosts.slots_here;
    struct layout layout = {
        .ranks = total && (!hosts.others || total < guess || !guess) ? total : guess,
        .counted = total && !hosts.others,
        .here_alone = !hosts.others && !hosts.respelled && !line->unknown,
        .may_leave = hosts.others,
        .host = hosts.spelling ? hosts.spelling : host_name(),
    };
    if (launcher->file && launcher->mpi->daemon_per_run)
        layout.host_ranks = ranks_of_returning_hosts(line, hosts);
    take_threads(&layout, line, threads);
    return layout;
}
