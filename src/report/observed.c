#include "report/observed.h"

#include <limits.h>

#include "base/arena.h"
#include "base/fields.h"

constexpr size_t MOST_CHATTER = 8;
constexpr size_t CHATTER_BYTES = 200;
constexpr size_t CACHED_MASKS = 4096;

/* Masks travel as "CPUS/CORES", and busy threads as "ID.MASK+ID.MASK". */
struct sent_rank {
    struct observed_rank rank;
    const char *mask, *planned, *busy;
};

struct sent_host {
    struct observed_host host;
    const char *held;
};

#define RANK(member) NAMED_FIELD(#member, struct sent_rank, rank.member)
static const struct field rank_fields[] = {RANK(program),
                                           RANK(nics),
                                           RANK(setting),
                                           RANK(pid),
                                           RANK(threads),
                                           RANK(ran),
                                           RANK(waited),
                                           RANK(starves),
                                           RANK(strays),
                                           RANK(encloses),
                                           RANK(stopped),
                                           RANK(by_site),
                                           FIELD(struct sent_rank, mask),
                                           FIELD(struct sent_rank, planned),
                                           FIELD(struct sent_rank, busy),
                                           {}};

#define HOST(member) NAMED_FIELD(#member, struct sent_host, host.member)
#define READY(member) NAMED_FIELD(#member, struct sent_host, host.readiness.member)
static const struct field host_fields[] = {HOST(source),
                                           HOST(slots),
                                           HOST(launch_size),
                                           HOST(waiting),
                                           HOST(unreadable),
                                           HOST(intruder),
                                           HOST(lacks_pbspin),
                                           READY(known),
                                           READY(lacks_dat_conf),
                                           READY(locked_kib),
                                           READY(rdma_devices),
                                           READY(active_ports),
                                           FIELD(struct sent_host, held),
                                           {}};

const struct mask *mask_on(const struct machine *machine, hwloc_const_bitmap_t cpus)
{
    struct mask *mask = arena_alloc(1, sizeof *mask);
    *mask = (struct mask){set_format(cpus), cpus, machine ? machine_cores_of(machine, cpus) : cpus};
    return mask;
}

bool rank_has_moved(const struct observed_rank *rank)
{
    return rank->planned && !rank->encloses &&
           !hwloc_bitmap_isincluded(rank->mask->cpus, rank->planned->cpus);
}

static void print_record(const char *kind, size_t order, const char *word)
{
    struct text line = {};
    text_add(&line, REPORT_MARK "%s %s %zu %s ;\n", percent_encode(host_name()), kind, order, word);
    print_output(line);
}

static const char *mask_word(const struct mask *mask)
{
    return mask ? format("%s/%s", mask->list, set_format(mask->cores)) : nullptr;
}

void observed_print(const struct observed_host *host)
{
    for (const struct observed_rank *rank = host->ranks; rank < host->ranks + host->rank_count;
         rank++) {
        struct words busy = {};
        for (size_t i = 0; i < rank->busy_count; i++)
            words_add(&busy, format("%d.%s", rank->busy[i].id, mask_word(rank->busy[i].mask)));
        const struct sent_rank sent = {*rank, mask_word(rank->mask), mask_word(rank->planned),
                                       words_join(busy, "+")};
        print_record("rank", rank->number, fields_encode(rank_fields, &sent));
    }
    for (size_t i = 0; i < host->readiness.unresolved.count; i++)
        print_record("unresolved", i, percent_encode(host->readiness.unresolved.at[i]));
    for (size_t i = 0; i < host->readiness.libraries.count; i++)
        print_record("library", i, percent_encode(host->readiness.libraries.at[i]));
    for (size_t i = 0; i < host->messages.count; i++)
        print_record("message", host->messages.at[i].kind,
                     percent_encode(host->messages.at[i].text));
    print_record("host", 0,
                 fields_encode(host_fields, &(struct sent_host){*host, mask_word(host->held)}));
}

struct reader {
    /* A job's ranks have few distinct masks, so each is parsed and stored once. */
    struct {
        const char *word;
        const struct mask *mask;
    } cache[CACHED_MASKS];
    struct busy_thread *unused; /* all ranks' busy threads share one array */
};

static const struct mask *read_mask(struct reader *reader, const char *word)
{
    const size_t bucket = word ? hash_of_string(word) % CACHED_MASKS : 0;
    if (!word || equal(reader->cache[bucket].word, word))
        return word ? reader->cache[bucket].mask : nullptr;
    char *cores = duplicate(word);
    const char *list = strsep(&cores, "/");
    struct mask *mask = arena_alloc(1, sizeof *mask);
    *mask =
        (struct mask){list, set_parse(list, nullptr), cores ? set_parse(cores, nullptr) : nullptr};
    reader->cache[bucket].word = word;
    return reader->cache[bucket].mask = mask->cpus && mask->cores ? mask : nullptr;
}

static void read_rank(struct observed_host *host, struct reader *reader, size_t number, char *word)
{
    struct sent_rank sent = {.rank = {.number = number, .program = "", .busy = reader->unused}};
    struct observed_rank *rank = &sent.rank;
    fields_decode(rank_fields, &sent, word);
    rank->mask = read_mask(reader, sent.mask);
    rank->planned = read_mask(reader, sent.planned);
    for (char *rest = (char *)sent.busy, *thread; (thread = strsep(&rest, "+"));) {
        const pid_t id = (pid_t)strtol(strsep(&thread, "."), nullptr, 10);
        const struct mask *mask = read_mask(reader, thread);
        if (mask)
            rank->busy[rank->busy_count++] = (struct busy_thread){id, mask};
    }
    reader->unused += rank->busy_count;
    if (rank->mask)
        host->ranks[host->rank_count++] = *rank;
}

static void read_record(struct observed_host *host, struct reader *reader, char *record)
{
    const char *kind = strsep(&record, " ");
    size_t order = 0;
    if (!parse_number(strsep(&record, " "), SIZE_MAX, &order) || !record)
        return;
    if (equal(kind, "rank")) {
        read_rank(host, reader, order, record);
    } else if (equal(kind, "host")) {
        struct sent_host sent = {*host, nullptr};
        fields_decode(host_fields, &sent, record);
        *host = sent.host;
        host->held = sent.held ? read_mask(reader, sent.held) : host->held;
        host->source = host->source ? host->source : "unknown";
    } else if (equal(kind, "message") && order < MESSAGE_KINDS) {
        messages_add(&host->messages, (struct message){(enum message_kind)order, host->name,
                                                       percent_decode(record)});
    } else if (is_among(kind, "unresolved library")) {
        struct readiness *ready = &host->readiness;
        words_add(equal(kind, "library") ? &ready->libraries : &ready->unresolved,
                  percent_decode(record));
    }
}

/* Cuts the records out of a line. Launchers put tags in front, and sometimes half of another. */
static void take_records(char *line, struct words *records, struct words *chatter)
{
    const size_t before = records->count;
    for (char *end; (end = strstr(line, " ;")); line = end + strlen(" ;")) {
        const char *start = nullptr;
        *end = '\0';
        for (const char *mark = line; (mark = strstr(mark, REPORT_MARK));)
            start = mark += strlen(REPORT_MARK);
        if (start)
            words_add(records, start);
        else
            *end = ' ';
    }
    if (records->count > before || !line[strspn(line, "-= \t")])
        return;
    /* A launcher names the cause first or last, so the lines in the middle go. */
    if (chatter->count == MOST_CHATTER)
        memmove(chatter->at + MOST_CHATTER / 2, chatter->at + MOST_CHATTER / 2 + 1,
                (chatter->count-- - MOST_CHATTER / 2) * sizeof *chatter->at);
    words_add(chatter, copy_of(line, CHATTER_BYTES));
}

struct observed_hosts observed_read(struct text output, struct words *chatter)
{
    size_t dots = 0; /* each busy thread has one, which could also be written as an escape */
    for (size_t i = 0; i < output.length; i++) {
        dots += output.chars[i] == '.' || output.chars[i] == '%';
        if (output.chars[i] == '\n' || output.chars[i] == '\r')
            output.chars[i] = '\0';
    }
    struct words records = {};
    for (size_t at = 0, length; at < output.length; at += length + 1) {
        length = strlen(output.chars + at);
        take_records(output.chars + at, &records, chatter);
    }
    words_sort(records);

    struct reader reader = {.unused = arena_alloc(dots, sizeof *reader.unused)};
    struct observed_hosts hosts = {};
    struct observed_rank *ranks = arena_alloc(records.count, sizeof *ranks);
    for (size_t i = 0; i < records.count; i++) {
        char *record = (char *)records.at[i];
        const char *name = percent_decode(strsep(&record, " "));
        if (hosts.count == 0 || !equal(hosts.at[hosts.count - 1].name, name)) {
            hosts.at = arena_grow(hosts.at, hosts.count, sizeof *hosts.at);
            hosts.at[hosts.count++] = (struct observed_host){.name = name, .ranks = ranks + i};
        }
        read_record(&hosts.at[hosts.count - 1], &reader, record);
    }
    return hosts;
}
