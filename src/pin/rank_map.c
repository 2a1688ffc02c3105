#include "pin/rank_map.h"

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
    if (launcher->file && launcher->mpi->stays_here)
        return (struct hosts){};
    const char *name = job_hosts().spelling ? job_hosts().spelling : host_name();
    struct hosts named = {};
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
                    (launcher->mpi && launcher->mpi->host_variables &&
                     variable_among(launcher->mpi->host_variables));
    return hosts;
}

static const char *threads_of_segment(const struct cmdline *line, size_t segment)
{
    return line->segments[segment].threads ? line->segments[segment].threads : line->threads;
}

static void take_threads(struct rank_map *map, const struct cmdline *line, size_t users)
{
    bool differ = false;
    for (size_t i = 1; i < line->segment_count; i++)
        differ |= !equal(threads_of_segment(line, i), threads_of_segment(line, 0));
    if (!differ && line->segment_count > 0)
        map->threads = threads_of_segment(line, 0);
    for (size_t i = 0; differ && i < line->segment_count; i++) {
        const size_t own = threads_parse(threads_of_segment(line, i), nullptr).count;
        /* Without every part's rank count, nobody knows which rank is in which. */
        numbers_add(&map->parts, cmdline_ranks(line) ? line->segments[i].ranks : 0);
        numbers_add(&map->parts, own ? own : users);
    }
}

struct numbers threads_of_parts(struct numbers parts, struct numbers globals)
{
    struct numbers threads = {};
    for (size_t i = 0; parts.count > 0 && i < globals.count; i++) {
        size_t part = 0;
        for (size_t rest = globals.at[i]; part < parts.count && rest >= parts.at[part]; part += 2)
            rest -= parts.at[part];
        numbers_add(&threads, part + 1 < parts.count ? parts.at[part + 1] : 0);
    }
    return threads;
}

struct numbers rank_runs_expand(struct numbers runs)
{
    struct numbers globals = {};
    for (size_t i = 0; i + 1 < runs.count; i += 2)
        for (size_t k = 0; k < runs.at[i + 1] && globals.count < MAX_LOCAL_RANKS; k++)
            numbers_add(&globals, runs.at[i] + k);
    return globals;
}

struct numbers rank_runs_find(const char *host_ranks, size_t global)
{
    const struct words hosts = words_split(host_ranks, "/");
    for (size_t host = 0; host < hosts.count; host++) {
        const struct numbers runs = numbers_parse(hosts.at[host], 0, MAX_JOB_RANKS);
        for (size_t i = 0; i + 1 < runs.count; i += 2)
            if (runs.at[i] <= global && global < runs.at[i] + runs.at[i + 1])
                return runs;
    }
    return (struct numbers){};
}

/*
 * Goes round `list` with `total` ranks, or with 0 one for each of its slots. Adds a run to `dealt`
 * for each turn, whose slots are the ranks that the host gets in that turn.
 */
static void deal(struct hosts *dealt, struct hosts list, size_t per_host, size_t total)
{
    /* This is far beyond any real launch, and few enough to list. */
    constexpr size_t MOST_TURNS = 1 << 21;
    size_t round = 0;
    for (size_t i = 0; i < list.count; i++)
        round += per_host ? per_host : list.runs[i].slots;
    size_t left = total ? total : round;
    for (size_t turn = 0; round > 0 && (left > 0 || turn < list.count) && turn < MOST_TURNS;
         turn++) {
        struct host_run run = list.runs[turn % list.count];
        run.slots = list.count == 1 ? left : MIN(per_host ? per_host : run.slots, left);
        left -= run.slots;
        dealt->runs = arena_grow(dealt->runs, dealt->count, sizeof run);
        dealt->runs[dealt->count++] = run;
    }
}

static bool each_segment_has_hosts(const struct cmdline *line)
{
    for (size_t i = 0; i < line->segment_count; i++)
        if (!line->segments[i].hosts)
            return false;
    return line->segment_count > 1;
}

static struct hosts deal_ranks(const struct launcher *launcher, struct hosts hosts, size_t asked)
{
    const struct cmdline *line = &launcher->line;
    const size_t total = cmdline_ranks(line);
    const size_t per_host = line->round_robin && total ? 1 : asked;
    struct hosts dealt = {.spelling = hosts.spelling, .binds = hosts.binds};
    if (!each_segment_has_hosts(line)) {
        const bool keeps_runs = launcher->file && launcher->mpi->daemon_per_run;
        deal(&dealt, keeps_runs ? hosts : hosts_merge(hosts, nullptr), per_host, total);
        return dealt;
    }
    for (size_t i = 0; i < line->segment_count; i++) {
        struct hosts own = {};
        hosts_add_list(&own, line->segments[i].hosts,
                       hosts.spelling ? hosts.spelling : host_name());
        deal(&dealt, own, per_host, line->segments[i].ranks);
    }
    return dealt;
}

/* Fills in the hosts and their runs. Returns how many ranks they have in all. */
static size_t number_ranks(struct rank_map *map, struct hosts dealt)
{
    size_t *places = arena_alloc(dealt.count, sizeof *places);
    map->hosts = hosts_merge(dealt, places);
    map->runs = arena_alloc(map->hosts.count, sizeof *map->runs);
    size_t next = 0;
    for (size_t i = 0; i < dealt.count; next += dealt.runs[i++].slots) {
        numbers_add(&map->runs[places[i]], next);
        numbers_add(&map->runs[places[i]], dealt.runs[i].slots);
    }
    return next;
}

static const char *list_scattered_ranks(const struct rank_map *map)
{
    struct words lists = {};
    for (size_t i = 0; i < map->hosts.count; i++)
        if (map->runs[i].count > 2)
            words_add(&lists, numbers_format(map->runs[i]));
    const char *text = words_join(lists, "/");
    return *text && strlen(text) < MAX_VARIABLE_BYTES / 2 ? text : nullptr;
}

static void count_ranks(struct rank_map *map, const struct launcher *launcher, size_t total)
{
    size_t idle = 0;
    for (size_t i = 0; i < map->hosts.count; i++) {
        const struct host_run *host = &map->hosts.runs[i];
        map->most = MAX(map->most, host->slots);
        idle += host->slots == 0;
        if (host->here) {
            map->ranks = host->slots;
            map->runs_here = map->runs[i];
        }
    }
    if (launcher->file && launcher->mpi->per_host_option && idle > 0 && map->most > 1)
        map->spreading = format("%s of the job's %zu stand%s idle; spread the ranks with %s %zu",
                                plural(idle, "host"), map->hosts.count, idle == 1 ? "s" : "",
                                launcher->mpi->per_host_option, howmany(total, map->hosts.count));
}

struct rank_map rank_map_of(const struct launcher *launcher, size_t threads, size_t units)
{
    const struct cmdline *line = &launcher->line;
    struct hosts hosts = hosts_of_launch(launcher);
    const bool sized = cmdline_ranks(line) || line->ranks_per_host || line->mapping.ranks;
    const bool follows_rules = launcher->file && !line->unknown && !line->moves;
    struct rank_map map = {.here_alone = !hosts.others && !hosts.respelled && !line->unknown};
    map.per_host = line->mapping.ranks ? line->mapping.ranks * units : line->ranks_per_host;
    if (cmdline_ranks(line) && !hosts.others)
        map.certainty = COUNT_STATED;
    else if (follows_rules && (hosts.count ? hosts.spelling != nullptr : sized && !hosts.others))
        map.certainty = COUNT_DERIVED;
    if (hosts.count == 0 && sized)
        hosts_add_list(&hosts, host_name(), host_name());

    count_ranks(&map, launcher, number_ranks(&map, deal_ranks(launcher, hosts, map.per_host)));
    take_threads(&map, line, threads);
    /* Hydra starts a daemon for each run of a host's lines, and each counts only its own ranks. */
    const bool splits_hosts = launcher->file && launcher->mpi->daemon_per_run &&
                              hosts.count > map.hosts.count && !each_segment_has_hosts(line);
    if (follows_rules && (splits_hosts || map.parts.count > 0))
        map.host_ranks = list_scattered_ranks(&map);
    return map;
}
