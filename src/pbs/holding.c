/*
 * The text has HOST,SLOTS,LINES,WHOLE,CHOSEN[,THREADS...] for each host, with "/" between them. The
 * host "-" stands for all.
 */
#include "pbs/holding.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/message.h"
#include "pbs/job.h"
#include "pbs/scheduler.h"

enum { SLOTS, LINES, WHOLE, CHOSEN, THREADS };

static size_t number_in(const char *variable)
{
    size_t number = 0;
    parse_number(getenv(variable), MAX_THREADS, &number);
    return number;
}

static const char *encode(struct holding holding)
{
    return format("%zu,%zu,%d,%d%s%s", MIN(holding.slots, MAX_THREADS),
                  MIN(holding.lines, MAX_THREADS), holding.whole, holding.threads_chosen,
                  holding.threads.count ? "," : "", numbers_format(holding.threads));
}

static struct holding decode(const char *entry)
{
    const char *comma = strchr(entry, ',');
    const struct numbers numbers = numbers_parse(comma ? comma + 1 : NULL, 0, MAX_THREADS);
    if (numbers.count < THREADS)
        return (struct holding){0};
    return (struct holding){numbers.at[SLOTS],
                            numbers.at[LINES],
                            numbers.at[WHOLE],
                            {numbers.at + THREADS, numbers.count - THREADS},
                            numbers.at[CHOSEN]};
}

/* `shares` gets each rank's part of the chunk, for a host whose chunks differ. */
static void add_chunk(struct holding *holding, struct numbers *shares, struct chunk chunk)
{
    holding->threads_chosen = chunk.threads && (holding->threads_chosen || shares->count == 0);
    holding->slots += chunk.cpus;
    holding->lines += chunk.ranks;
    holding->whole |= chunk.whole_host;
    for (size_t rank = 0; rank < chunk.ranks && shares->count < MAX_LOCAL_RANKS; rank++) {
        numbers_add(&holding->threads, chunk.threads ? chunk.threads : MAX(chunk.cpus, 1));
        numbers_add(shares, chunk.threads ? chunk.threads : MAX(chunk.cpus / chunk.ranks, 1));
    }
}

static bool all_equal(struct numbers numbers)
{
    for (size_t i = 1; i < numbers.count; i++)
        if (numbers.at[i] != numbers.at[0])
            return false;
    return true;
}

static const char *describe(struct hosts hosts, const struct holding *holdings)
{
    struct words entries = {0};
    bool alike = true;
    for (size_t i = 0; i < hosts.count; i++) {
        words_add(&entries, format("%s,%s", hosts.runs[i].name, encode(holdings[i])));
        alike &= equal(entries.at[i] + strlen(hosts.runs[i].name),
                       entries.at[0] + strlen(hosts.runs[0].name));
    }
    return hosts.count == 0 ? NULL
           : alike          ? format("-,%s", encode(holdings[0]))
                            : words_join(entries, "/");
}

static const char *describe_chunks(struct chunks chunks)
{
    struct hosts runs = {.runs = arena_alloc(chunks.count, sizeof *runs.runs),
                         .count = chunks.count};
    for (size_t i = 0; i < chunks.count; i++)
        runs.runs[i].name = chunks.at[i].host;
    size_t *places = arena_alloc(chunks.count, sizeof *places);
    const struct hosts hosts = hosts_merge(runs, places);
    struct holding *holdings = arena_alloc(hosts.count, sizeof *holdings);
    struct numbers *shares = arena_alloc(hosts.count, sizeof *shares);
    for (size_t i = 0; i < chunks.count; i++)
        add_chunk(&holdings[places[i]], &shares[places[i]], chunks.at[i]);
    for (size_t i = 0; i < hosts.count; i++) {
        if (all_equal(holdings[i].threads) && all_equal(shares[i]))
            holdings[i].threads.count = MIN(holdings[i].threads.count, 1);
        else
            holdings[i].threads = shares[i];
    }
    return describe(hosts, holdings);
}

const char *holdings_find(const char *job, struct doubts doubts)
{
    if (!job)
        return NULL;
    const struct hosts hosts = hosts_merge(job_hosts(), NULL);
    struct holding *holdings = arena_alloc(hosts.count, sizeof *holdings);
    bool all_whole = hosts.count > 0;
    for (size_t i = 0; i < hosts.count; i++) {
        holdings[i].slots = MAX(hosts.runs[i].slots, hosts.runs[i].here ? number_in("NCPUS") : 0);
        holdings[i].lines = hosts.runs[i].slots;
        all_whole &= holdings[i].slots >= doubts.host_cpus;
    }
    const bool weigh_hosts = doubts.host_cpus && !all_whole;
    const bool is_first_host = hosts.count > 0 && hosts.runs[0].here;
    const struct chunks chunks = is_first_host && (doubts.threads || weigh_hosts)
                                     ? scheduler_chunks(job, weigh_hosts)
                                     : (struct chunks){0};
    return chunks.count ? describe_chunks(chunks) : describe(hosts, holdings);
}

struct holding holding_here(const char *holdings)
{
    if (!holdings && job_id()) {
        const size_t lines = job_hosts().slots_here;
        const size_t slots = lines ? lines : number_in("PBS_NUM_PPN");
        return (struct holding){.slots = MAX(slots, number_in("NCPUS")), .lines = lines};
    }
    const struct words entries = words_split(holdings, "/");
    const char *best = NULL;
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = copy_of(entries.at[i], strcspn(entries.at[i], ","));
        if (equal(name, "-") || hosts_alike(name, host_name()) || hosts_alike(name, "localhost") ||
            (!best && hosts_differ_by_suffix(name, host_name())))
            best = entries.at[i];
    }
    return best ? decode(best) : (struct holding){0};
}

bool holdings_may_be_whole(const char *holdings, size_t cpus)
{
    const struct words entries = words_split(holdings, "/");
    for (size_t i = 0; i < entries.count; i++) {
        const struct holding holding = decode(entries.at[i]);
        if (holding.whole || holding.slots >= cpus)
            return true;
    }
    return false;
}
