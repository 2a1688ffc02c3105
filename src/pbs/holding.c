#include "pbs/holding.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/fields.h"
#include "base/message.h"
#include "pbs/job.h"
#include "pbs/scheduler.h"

static const struct field fields[] = {FIELD(struct holding, host),
                                      FIELD(struct holding, slots),
                                      FIELD(struct holding, lines),
                                      FIELD(struct holding, whole),
                                      FIELD(struct holding, threads),
                                      FIELD(struct holding, threads_chosen),
                                      {}};

static size_t number_in(const char *variable)
{
    size_t number = 0;
    parse_number(getenv(variable), MAX_THREADS, &number);
    return number;
}

/* `shares` gets each rank's part of the chunk, for a host whose chunks differ. */
static void add_chunk(struct holding *holding, struct numbers *shares, struct chunk chunk,
                      size_t by_site)
{
    holding->threads_chosen = chunk.threads && (holding->threads_chosen || shares->count == 0);
    holding->host = chunk.host;
    holding->slots += chunk.cpus;
    holding->gpus += chunk.gpus;
    holding->lines += chunk.ranks;
    holding->whole |= chunk.whole_host;
    for (size_t rank = 0; rank < chunk.ranks && shares->count < MAX_LOCAL_RANKS; rank++) {
        numbers_add(&holding->threads,
                    chunk.threads ? chunk.threads : MAX(MIN(chunk.cpus, by_site), 1));
        numbers_add(shares,
                    chunk.threads ? chunk.threads : MAX(MIN(chunk.cpus / chunk.ranks, by_site), 1));
    }
}

static bool all_equal(struct numbers numbers)
{
    for (size_t i = 1; i < numbers.count; i++)
        if (numbers.at[i] != numbers.at[0])
            return false;
    return true;
}

static struct holdings holdings_of_chunks(struct chunks chunks)
{
    struct hosts runs = {.runs = arena_alloc(chunks.count, sizeof *runs.runs),
                         .count = chunks.count};
    for (size_t i = 0; i < chunks.count; i++)
        runs.runs[i].name = chunks.at[i].host;
    size_t *places = arena_alloc(chunks.count, sizeof *places);
    const struct hosts hosts = hosts_merge(runs, places);
    struct holding *holdings = arena_alloc(hosts.count, sizeof *holdings);
    struct numbers *shares = arena_alloc(hosts.count, sizeof *shares);
    /* A site's default_chunk.ompthreads shows only in NCPUS, which is the first chunk's count. */
    const size_t ncpus = number_in("NCPUS");
    const size_t by_site =
        !chunks.at->threads && ncpus && ncpus < chunks.at->cpus ? ncpus : SIZE_MAX;
    for (size_t i = 0; i < chunks.count; i++)
        add_chunk(&holdings[places[i]], &shares[places[i]], chunks.at[i], by_site);
    for (size_t i = 0; i < hosts.count; i++) {
        if (all_equal(holdings[i].threads) && all_equal(shares[i]))
            holdings[i].threads.count = MIN(holdings[i].threads.count, 1);
        else
            holdings[i].threads = shares[i];
    }
    return (struct holdings){holdings, hosts.count, chunks.unanswered};
}

struct holdings holdings_find(const char *job, struct doubts doubts)
{
    if (!job)
        return (struct holdings){};
    const struct hosts hosts = hosts_merge(job_hosts(), nullptr);
    struct holding *holdings = arena_alloc(hosts.count, sizeof *holdings);
    bool all_whole = hosts.count > 0;
    for (size_t i = 0; i < hosts.count; i++) {
        holdings[i].slots = MAX(hosts.runs[i].slots, hosts.runs[i].here ? number_in("NCPUS") : 0);
        holdings[i].host = hosts.runs[i].name;
        holdings[i].lines = hosts.runs[i].slots;
        all_whole &= holdings[i].slots >= doubts.host_cpus;
    }
    const bool weigh_hosts = doubts.host_cpus && !all_whole;
    const bool is_first_host = hosts.count > 0 && hosts.runs[0].here;
    const struct chunks chunks = is_first_host && (doubts.chunks || weigh_hosts)
                                     ? scheduler_chunks(job, weigh_hosts)
                                     : (struct chunks){};
    return chunks.count ? holdings_of_chunks(chunks)
                        : (struct holdings){holdings, hosts.count, chunks.unanswered};
}

static const char *encode_nameless(struct holding holding)
{
    holding.host = nullptr;
    return fields_encode(fields, &holding);
}

/* Most hosts hold the same, so an entry without a name stands for all that are like the last. */
const char *holdings_encode(struct holdings holdings)
{
    if (holdings.count == 0)
        return nullptr;
    struct words entries = {};
    words_add(&entries, encode_nameless(holdings.at[holdings.count - 1]));
    for (size_t i = 0; i < holdings.count; i++)
        if (!equal(encode_nameless(holdings.at[i]), entries.at[0]))
            words_add(&entries, fields_encode(fields, &holdings.at[i]));
    return words_join(entries, "\n");
}

struct holding holding_here(const char *encoded)
{
    if (!encoded && job_id()) {
        const size_t lines = job_hosts().slots_here;
        const size_t slots = lines ? lines : number_in("PBS_NUM_PPN");
        return (struct holding){.slots = MAX(slots, number_in("NCPUS")), .lines = lines};
    }
    size_t count = 0;
    const struct holding *all = fields_decode_list(fields, duplicate(encoded), sizeof *all, &count);
    struct holding best = {};
    for (size_t i = 0; i < count; i++) {
        const char *name = all[i].host;
        if (!name || hosts_alike(name, host_name()) || hosts_alike(name, "localhost") ||
            (!best.host && hosts_differ_by_suffix(name, host_name())))
            best = all[i];
    }
    return best;
}
