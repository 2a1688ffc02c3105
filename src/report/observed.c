#include "report/observed.h"

#include <limits.h>
#include <sys/param.h>

#include "base/arena.h"

enum { HOST, KIND, FIRST };
enum { HELD_CPUS = FIRST, HELD_CORES, SOURCE, SLOTS, LAUNCH_SIZE, UNREADABLE, WAITING, HOST_END };
enum {
    NUMBER = FIRST,
    PID,
    PROGRAM,
    MASK,
    PLANNED,
    THREADS,
    STRAYS,
    ENCLOSES,
    BUSY,
    NICS,
    RANK_END
};
enum { LOCKED = FIRST, RDMA_DEVICES, ACTIVE_PORTS, LACKS_DAT_CONF, READINESS_END };
enum { MOST_FIELDS = RANK_END + 1, MOST_CHATTER = 8, CHATTER_BYTES = 200, CACHED_MASKS = 4096 };

const struct mask *mask_on(const struct machine *machine, hwloc_const_bitmap_t cpus)
{
    struct mask *mask = arena_alloc(1, sizeof *mask);
    *mask = (struct mask){set_format(cpus), cpus, machine ? machine_cores_of(machine, cpus) : cpus};
    return mask;
}

static void print_record(const char *host, const char *const *fields)
{
    struct text line = {0};
    text_add(&line, REPORT_MARK "%s", percent_encode(host));
    for (; *fields; fields++)
        text_add(&line, " %s", **fields ? percent_encode(*fields) : "-");
    text_add(&line, " ;\n");
    print_output(line);
}

#define RECORD(host, ...) print_record((host)->name, (const char *const[]){__VA_ARGS__, NULL})

static const char *number(size_t value)
{
    return value == UNKNOWN_RANK ? "" : format("%zu", value);
}

static const char *mask_field(const struct mask *mask)
{
    return mask ? format("%s/%s", mask->list, set_format(mask->cores)) : "";
}

static void print_rank(const struct observed_host *host, const struct observed_rank *rank)
{
    struct words busy = {0};
    for (size_t i = 0; i < rank->busy_count; i++)
        words_add(&busy, format("%d.%s", rank->busy[i].id, mask_field(rank->busy[i].mask)));
    RECORD(host, "rank", number(rank->number), number((size_t)rank->pid),
           rank->program ? rank->program : "", mask_field(rank->mask), mask_field(rank->planned),
           number(rank->threads), number(rank->strays), number(rank->encloses),
           words_join(busy, "+"), rank->nics ? rank->nics : "");
}

void observed_print(const struct observed_host *host)
{
    const struct readiness *ready = &host->readiness;
    for (size_t i = 0; i < host->rank_count; i++)
        print_rank(host, &host->ranks[i]);
    for (size_t i = 0; i < ready->unresolved.count; i++)
        RECORD(host, "unresolved", ready->unresolved.at[i]);
    for (size_t i = 0; i < ready->libraries.count; i++)
        RECORD(host, "library", ready->libraries.at[i]);
    for (size_t i = 0; i < host->messages.count; i++)
        RECORD(host, "message", message_kind_name(host->messages.at[i].kind),
               host->messages.at[i].text);
    if (ready->known)
        RECORD(host, "readiness", number(ready->locked_kib), number(ready->rdma_devices),
               number(ready->active_ports), number(ready->lacks_dat_conf));
    RECORD(host, "host", host->held ? host->held->list : "",
           host->held ? set_format(host->held->cores) : "", host->source ? host->source : "",
           number(host->slots), number(host->launch_size), number(host->unreadable),
           number(host->waiting));
}

/* A job's ranks have few distinct masks, so each is parsed and stored once. */
struct cached_mask {
    const char *field;
    const struct mask *mask;
};

static const struct mask *read_mask(struct cached_mask *cache, const char *field)
{
    const size_t bucket = hash_of_string(field) % CACHED_MASKS;
    if (equal(cache[bucket].field, field))
        return cache[bucket].mask;
    char *cores = format("%s", field);
    const char *list = strsep(&cores, "/");
    struct mask *mask = arena_alloc(1, sizeof *mask);
    *mask = (struct mask){list, set_parse(list, NULL), cores ? set_parse(cores, NULL) : NULL};
    cache[bucket].field = format("%s", field);
    return cache[bucket].mask = mask->cpus && mask->cores ? mask : NULL;
}

static size_t number_in(const char *field, size_t most, size_t otherwise)
{
    parse_number(field, most, &otherwise);
    return otherwise;
}

static const char *text_in(const char *field)
{
    return equal(field, "-") ? NULL : strchr(field, '%') ? percent_decode(field) : field;
}

struct reader {
    struct cached_mask cache[CACHED_MASKS];
    struct busy_thread *unused; /* all ranks' busy threads share one array */
};

static void read_rank(struct observed_host *host, struct reader *reader, char **field)
{
    struct cached_mask *cache = reader->cache;
    struct observed_rank rank = {
        .number = number_in(field[NUMBER], INT_MAX, UNKNOWN_RANK),
        .pid = (pid_t)number_in(field[PID], INT_MAX, 0),
        .program = text_in(field[PROGRAM]),
        .mask = read_mask(cache, field[MASK]),
        .planned = read_mask(cache, field[PLANNED]),
        .threads = (unsigned)number_in(field[THREADS], INT_MAX, 0),
        .strays = equal(field[STRAYS], "1"),
        .encloses = equal(field[ENCLOSES], "1"),
        .busy = reader->unused,
        .nics = text_in(field[NICS]),
    };
    for (char *thread; (thread = strsep(&field[BUSY], "+"));) {
        const pid_t id = (pid_t)number_in(strsep(&thread, "."), INT_MAX, 0);
        const struct mask *mask = thread ? read_mask(cache, thread) : NULL;
        if (mask)
            rank.busy[rank.busy_count++] = (struct busy_thread){id, mask};
    }
    reader->unused += rank.busy_count;
    if (rank.mask)
        host->ranks[host->rank_count++] = rank;
}

static void read_message(struct observed_host *host, const char *kind_name, const char *text)
{
    enum message_kind kind = 0;
    while (kind < MESSAGE_KINDS && !equal(message_kind_name(kind), kind_name))
        kind++;
    if (kind < MESSAGE_KINDS)
        messages_add(&host->messages, (struct message){kind, host->name, percent_decode(text)});
}

static void read_record(struct observed_host *host, struct reader *reader, char **field,
                        size_t count)
{
    struct readiness *ready = &host->readiness;
    if (equal(field[KIND], "rank") && count == RANK_END) {
        read_rank(host, reader, field);
    } else if (equal(field[KIND], "host") && count == HOST_END) {
        host->held = read_mask(reader->cache, format("%s/%s", field[HELD_CPUS], field[HELD_CORES]));
        host->source = text_in(field[SOURCE]) ? text_in(field[SOURCE]) : "unknown";
        host->slots = number_in(field[SLOTS], INT_MAX, 0);
        host->launch_size = number_in(field[LAUNCH_SIZE], INT_MAX, 0);
        host->waiting = number_in(field[WAITING], INT_MAX, 0);
        host->unreadable = number_in(field[UNREADABLE], INT_MAX, 0);
    } else if (equal(field[KIND], "readiness") && count == READINESS_END) {
        ready->known = true;
        ready->locked_kib = number_in(field[LOCKED], SIZE_MAX, 0);
        ready->rdma_devices = number_in(field[RDMA_DEVICES], SIZE_MAX, 0);
        ready->active_ports = number_in(field[ACTIVE_PORTS], SIZE_MAX, 0);
        ready->lacks_dat_conf = equal(field[LACKS_DAT_CONF], "1");
    } else if (equal(field[KIND], "unresolved") && count == FIRST + 1) {
        words_add(&ready->unresolved, percent_decode(field[FIRST]));
    } else if (equal(field[KIND], "library") && count == FIRST + 1) {
        words_add(&ready->libraries, percent_decode(field[FIRST]));
    } else if (equal(field[KIND], "message") && count == FIRST + 2) {
        read_message(host, field[FIRST], field[FIRST + 1]);
    } else if (equal(field[KIND], "unreachable")) {
        host->lacks_pbspin = true;
    }
}

/* Cuts the records out of a line. Launchers put tags in front, and sometimes half of another. */
static void take_records(char *line, struct words *records, struct words *chatter)
{
    const size_t before = records->count;
    for (char *end; (end = strstr(line, " ;")); line = end + strlen(" ;")) {
        const char *start = NULL;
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
    if (chatter->count == MOST_CHATTER)
        memmove(chatter->at, chatter->at + 1, chatter->count-- * sizeof *chatter->at);
    words_add(chatter, copy_of(line, CHATTER_BYTES));
}

struct observed_hosts observed_read(struct text output, struct words *chatter)
{
    size_t dots = 0; /* each busy thread has one */
    for (size_t i = 0; i < output.length; i++) {
        dots += output.chars[i] == '.';
        if (output.chars[i] == '\n' || output.chars[i] == '\r')
            output.chars[i] = '\0';
    }
    struct words records = {0};
    for (size_t at = 0, length; at < output.length; at += length + 1) {
        length = strlen(output.chars + at);
        take_records(output.chars + at, &records, chatter);
    }
    words_sort(records);

    struct reader reader = {.unused = arena_alloc(dots, sizeof *reader.unused)};
    struct observed_hosts hosts = {0};
    struct observed_rank *ranks = arena_alloc(records.count, sizeof *ranks);
    for (size_t i = 0; i < records.count; i++) {
        char *field[MOST_FIELDS] = {0};
        size_t count = 0;
        for (char *rest = (char *)records.at[i]; rest && count < MOST_FIELDS;)
            field[count++] = strsep(&rest, " ");
        const char *name = count >= FIRST ? text_in(field[HOST]) : NULL;
        if (!name)
            continue;
        if (hosts.count == 0 || !equal(hosts.at[hosts.count - 1].name, name)) {
            hosts.at = arena_grow(hosts.at, hosts.count, sizeof *hosts.at);
            hosts.at[hosts.count++] = (struct observed_host){.name = name, .ranks = ranks + i};
        }
        read_record(&hosts.at[hosts.count - 1], &reader, field, count);
    }
    return hosts;
}
