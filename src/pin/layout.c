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
    hosts.others |= line->moves || variable_among(other_schedulers) ||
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
    if (merged.count == hosts.count || round == 0 || line->unknown || line->moves)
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

/* Fills the runs in their order, again and again. Returns the ranks on each host. */
static size_t *fill_hosts(struct hosts runs, const size_t *places, size_t per_host, size_t *total)
{
    size_t round = 0;
    for (size_t i = 0; i < runs.count; i++)
        round += per_host ? per_host : runs.runs[i].slots;
    *total = *total ? *total : round;
    size_t *ranks = arena_alloc(runs.count, sizeof *ranks);
    for (size_t i = 0, left = round ? *total % round : 0; round && i < runs.count; i++) {
        const size_t slots = per_host ? per_host : runs.runs[i].slots;
        ranks[places ? places[i] : i] += *total / round * slots + MIN(left, slots);
        left -= MIN(left, slots);
    }
    return ranks;
}

/* Adds what the launcher does with `total` ranks, or with 0 one for each slot, to the layout. */
static void count_ranks(struct layout *layout, const struct launcher *launcher, struct hosts hosts,
                        size_t total, size_t units)
{
    const struct cmdline *line = &launcher->line;
    size_t *places = arena_alloc(hosts.count, sizeof *places);
    const struct hosts merged = hosts_merge(hosts, places);
    const size_t per_host = line->mapping.ranks          ? line->mapping.ranks * units
                            : line->round_robin && total ? 1
                                                         : line->ranks_per_host;
    const size_t *ranks = launcher->file && launcher->mpi->daemon_per_run
                              ? fill_hosts(hosts, places, per_host, &total)
                              : fill_hosts(merged, NULL, per_host, &total);
    size_t busy_hosts = 0;
    for (size_t i = 0; i < merged.count; i++) {
        layout->ranks += merged.runs[i].here ? ranks[i] : 0;
        layout->most = MAX(layout->most, ranks[i]);
        busy_hosts += ranks[i] > 0;
    }
    if (launcher->file && launcher->mpi->per_host_option && busy_hosts < merged.count &&
        layout->most > 1)
        layout->spreading = format("%s of the job's %zu stand%s idle; spread the ranks with %s %zu",
                                   plural(merged.count - busy_hosts, "host"), merged.count,
                                   merged.count - busy_hosts == 1 ? "s" : "",
                                   launcher->mpi->per_host_option, howmany(total, merged.count));
}

static bool each_segment_has_hosts(const struct cmdline *line)
{
    for (size_t i = 0; i < line->segment_count; i++)
        if (!line->segments[i].hosts)
            return false;
    return line->segment_count > 1;
}

struct layout layout_of(const struct launcher *launcher, size_t threads, size_t units)
{
    const struct cmdline *line = &launcher->line;
    struct hosts hosts = hosts_of_launch(launcher);
    const size_t total = cmdline_ranks(line);
    const bool sized = total || line->ranks_per_host || line->mapping.ranks;
    struct layout layout = {
        .hosts_bind = hosts.binds,
        .counted = total && !hosts.others,
        .here_alone = !hosts.others && !hosts.respelled && !line->unknown,
        .host = hosts.spelling ? hosts.spelling : host_name(),
    };
    layout.known = launcher->file && !line->unknown && !line->moves &&
                   (hosts.count ? hosts.spelling != NULL : sized && !hosts.others);
    if (hosts.count == 0 && sized)
        hosts_add_list(&hosts, layout.host, layout.host);

    if (each_segment_has_hosts(line)) {
        for (size_t i = 0; i < line->segment_count; i++) {
            struct hosts own = {0};
            hosts_add_list(&own, line->segments[i].hosts, layout.host);
            count_ranks(&layout, launcher, own, line->segments[i].ranks, units);
        }
        layout.most = MAX(layout.most, layout.ranks);
    } else {
        count_ranks(&layout, launcher, hosts, total, units);
    }
    if (layout.counted)
        layout.ranks = layout.most = total;
    if (launcher->file && launcher->mpi->daemon_per_run)
        layout.host_ranks = ranks_of_returning_hosts(line, hosts);
    take_threads(&layout, line, threads);
    return layout;
}
