#include "pbs/scheduler.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/fields.h"
#include "base/file.h"
#include "base/set.h"
#include "host/child.h"
#include "host/process.h"
#include "host/program.h"
#include "host/record.h"
#include "mpi/hosts.h"

constexpr int FAILURE_KEPT_MILLISECONDS = 60000;
constexpr int PATIENCE_MILLISECONDS = 4000;

const char *scheduler_command(const char *name)
{
    const char *path = program_find(name, nullptr);
    const char *settings = getenv("PBS_CONF_FILE") ? getenv("PBS_CONF_FILE") : "/etc/pbs.conf";
    const char *prefix =
        path ? nullptr
             : environment_get(words_split(file_read(settings, 1 << 16).chars, "\r\n"), "PBS_EXEC");
    return prefix ? program_find(name, format("%s/bin", prefix)) : path;
}

struct answer {
    const char *output, *failure;
    size_t time;
};

static const struct field fields[] = {
    FIELD(struct answer, output), FIELD(struct answer, failure), FIELD(struct answer, time), {}};

static bool recall(const char *key, struct answer *answer)
{
    *answer = (struct answer){};
    return fields_decode(fields, answer, record_recall(key)) &&
           (answer->output || clock_milliseconds() - answer->time < FAILURE_KEPT_MILLISECONDS);
}

static struct answer run(struct words command, uint64_t deadline)
{
    const char *name = command.at[0];
    struct answer answer = {.time = clock_milliseconds()};
    struct child child = {.command = command, .cut_short = true};
    command.at[0] = scheduler_command(name);
    const int signal = command.at[0] ? children_run(&child, 1, deadline) : 0;
    if (signal)
        raise(signal);
    if (!command.at[0])
        answer.failure = format("%s is not in PATH", name);
    else if (child.cut_short)
        answer.failure = format("%s gave no answer in time", name);
    else if (child.status != 0)
        answer.failure = format("%s failed with status %d", name, child.status);
    else
        answer.output = child.output.chars;
    return answer;
}

static struct answer ask(struct words command, const char *job, uint64_t deadline)
{
    /* A job that is run again keeps its id, but gets a new node file. */
    struct stat nodes = {};
    const char *node_file = getenv("PBS_NODEFILE");
    if (!node_file || stat(node_file, &nodes) != 0)
        return run(command, deadline);
    const char *key = format("%s %s %ju %jd", command.at[0], job, (uintmax_t)nodes.st_ino,
                             (intmax_t)nodes.st_mtime);
    struct answer answer;
    if (recall(key, &answer))
        return answer;

    /* Of launches that start together, one asks. The rest look in, in case that one is stopped. */
    const int fd = record_open("asking", key);
    while (fd >= 0 && !lock_try(fd, F_WRLCK, (struct span){0, 1}) &&
           clock_milliseconds() < deadline)
        usleep(20000);
    if (!recall(key, &answer)) {
        answer = run(command, deadline);
        record_keep(key, fields_encode(fields, &answer));
    }
    close(fd);
    return answer;
}

/* "    name = value" lines as NAME=VALUE. A line that starts with a tab continues the last. */
static struct words attributes_of(const char *listing)
{
    struct text unfolded = {};
    const struct words lines = words_split(listing, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.at[i] + strspn(lines.at[i], " \t");
        const char *sign = *lines.at[i] == '\t' ? nullptr : strstr(line, " = ");
        if (sign)
            text_add(&unfolded, "\n%.*s=%s", (int)(sign - line), line, sign + strlen(" = "));
        else
            text_add(&unfolded, "%s%s", *lines.at[i] == '\t' ? "" : "\n", line);
    }
    return words_split(unfolded.chars, "\n");
}

/* The sum of a resource in "ncpus=2:mem=1gb+n1[1]:ncpus=2". */
static size_t resource(const char *text, const char *name)
{
    const struct words words = words_split(text, ":+()");
    size_t sum = 0;
    for (size_t i = 0; i < words.count; i++) {
        size_t value = 0;
        parse_number(environment_get((struct words){words.at + i, 1}, name), MAX_THREADS, &value);
        sum += value;
    }
    return sum;
}

static void add_chunk(struct chunks *chunks, struct chunk chunk)
{
    chunks->at = arena_grow(chunks->at, chunks->count, sizeof *chunks->at);
    chunks->at[chunks->count++] = chunk;
}

/* exec_vnode is "(n1:ncpus=8)+(n2[0]:ncpus=2+n2[1]:ncpus=2)", in the order of "2:ncpus=8+...". */
static struct chunks pbs_chunks(struct words job)
{
    const struct words vnodes = words_split(environment_get(job, "exec_vnode"), ")");
    const struct words hosts = words_split(environment_get(job, "exec_host"), "+");
    const struct words select = words_split(environment_get(job, "Resource_List.select"), "+");
    struct chunks chunks = {};
    for (size_t i = 0; i < select.count; i++) {
        const size_t times = strtoul(select.at[i], nullptr, 10);
        for (size_t k = 0; k < MAX(times, 1); k++) {
            if (chunks.count == vnodes.count)
                return (struct chunks){};
            const char *vnode = vnodes.at[chunks.count] + strspn(vnodes.at[chunks.count], "+(");
            const char *host = hosts.count == vnodes.count ? hosts.at[chunks.count] : vnode;
            struct chunk chunk = {.host = copy_of(host, strcspn(host, "/[:")),
                                  .cpus = resource(vnode, "ncpus"),
                                  .gpus = resource(vnode, "ngpus"),
                                  .ranks = MAX(resource(select.at[i], "mpiprocs"), 1),
                                  .threads = resource(select.at[i], "ompthreads")};
            chunk.on_vnode = !hosts_alike(copy_of(vnode, strcspn(vnode, ":")), chunk.host);
            add_chunk(&chunks, chunk);
        }
    }
    return chunks.count == vnodes.count ? chunks : (struct chunks){};
}

/* exec_host is "n1/0-3+n2/0,1", or in old releases "n1/0+n1/1". */
static struct chunks torque_chunks(struct words job)
{
    const struct words hosts = words_split(environment_get(job, "exec_host"), "+");
    const bool whole = equal(environment_get(job, "node_exclusive"), "True");
    struct chunks chunks = {};
    for (size_t i = 0; i < hosts.count; i++) {
        const char *slash = strchr(hosts.at[i], '/');
        hwloc_const_bitmap_t slots = slash ? set_parse(slash + 1, nullptr) : nullptr;
        if (!slots)
            return (struct chunks){};
        add_chunk(&chunks,
                  (struct chunk){.host = copy_of(hosts.at[i], (size_t)(slash - hosts.at[i])),
                                 .cpus = set_size(slots),
                                 .ranks = set_size(slots),
                                 .whole_host = whole});
    }
    return chunks;
}

static int by_host(const void *left, const void *right)
{
    return strcmp((*(struct chunk *const *)left)->host, (*(struct chunk *const *)right)->host);
}

/* A host's `sharing`, which may be null, outweighs the job's `place`. */
static bool is_exclusive(const struct chunk *chunk, const char *place, const char *sharing)
{
    const bool job_is_silent = !strstr(place, "excl") && !strstr(place, "shared");
    const bool host_decides = sharing && (is_among(sharing, "force_*") ||
                                          (job_is_silent && is_among(sharing, "default_*")));
    return !equal(sharing, "ignore_excl") &&
           strstr(host_decides ? sharing : place, chunk->on_vnode ? "exclhost" : "excl");
}

/* Marks the chunks of the host that pbsnodes has `listed`, which `sorted` has side by side. */
static void weigh_host(struct chunk **sorted, size_t count, struct words listed, const char *place)
{
    const struct chunk *key = &(struct chunk){.host = listed.at[0]};
    struct chunk **first = bsearch(&key, sorted, count, sizeof(struct chunk *), by_host);
    while (first && first > sorted && equal(first[-1]->host, key->host))
        first--;
    size_t held = 0;
    struct chunk **end = first;
    for (; end && end < sorted + count && equal((*end)->host, key->host); end++)
        held += (*end)->cpus;

    size_t cpus = 0;
    parse_number(environment_get(listed, "np"), MAX_THREADS, &cpus);
    parse_number(environment_get(listed, "resources_available.ncpus"), MAX_THREADS, &cpus);
    const char *sharing = environment_get(listed, "sharing");
    for (; first != end; first++)
        (*first)->whole_host =
            (cpus > 0 && held >= cpus) ||
            (sharing ? is_exclusive(*first, place, sharing) : (*first)->whole_host);
}

struct chunks chunks_parse(const char *qstat, const char *pbsnodes)
{
    const struct words job = attributes_of(qstat);
    const struct chunks chunks =
        environment_get(job, "exec_vnode") ? pbs_chunks(job) : torque_chunks(job);
    const char *place = environment_get(job, "Resource_List.place");
    place = place ? place : "";
    struct chunk **sorted = arena_alloc(chunks.count, sizeof(struct chunk *));
    for (size_t i = 0; i < chunks.count; i++) {
        sorted[i] = &chunks.at[i];
        sorted[i]->whole_host |= is_exclusive(sorted[i], place, nullptr);
    }
    qsort(sorted, chunks.count, sizeof(struct chunk *), by_host);

    /* Each host has a line with its name, and then its attributes. */
    const struct words lines = attributes_of(pbsnodes);
    for (size_t first = 0, end = 0; first < lines.count; first = end) {
        for (end++; end < lines.count && strchr(lines.at[end], '=');)
            end++;
        weigh_host(sorted, chunks.count, (struct words){lines.at + first, end - first}, place);
    }
    return chunks;
}

struct chunks scheduler_chunks(const char *job, bool weigh_hosts)
{
    const uint64_t deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;
    struct words command = {};
    WORDS_ADD(&command, "qstat", "-f", job);
    const struct answer qstat = *job == '-' ? (struct answer){} : ask(command, job, deadline);
    struct chunks chunks = chunks_parse(qstat.output, nullptr);
    chunks.unanswered = qstat.failure;

    command = words_split("pbsnodes", " ");
    for (size_t i = 0; weigh_hosts && i < chunks.count; i++)
        if (*chunks.at[i].host != '-' && !equal(chunks.at[i].host, command.at[command.count - 1]))
            words_add(&command, chunks.at[i].host);
    if (command.count > 1) {
        const struct answer pbsnodes = ask(command, job, deadline);
        chunks = chunks_parse(qstat.output, pbsnodes.output);
        chunks.unanswered = pbsnodes.failure;
    }
    return chunks;
}
