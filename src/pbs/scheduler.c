#include "pbs/scheduler.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/bounds.h"
#include "base/file.h"
#include "base/set.h"
#include "host/child.h"
#include "host/process.h"
#include "host/program.h"
#include "host/record.h"

enum { PATIENCE_MILLISECONDS = 4000, MAX_ANSWER_BYTES = 16 << 20 };

const char *scheduler_command(const char *name)
{
    const char *path = program_find(name, NULL);
    const char *settings = getenv("PBS_CONF_FILE") ? getenv("PBS_CONF_FILE") : "/etc/pbs.conf";
    const char *prefix =
        path ? NULL
             : environment_get(words_split(file_read(settings, 1 << 16).chars, "\r\n"), "PBS_EXEC");
    return prefix ? program_find(name, format("%s/bin", prefix)) : path;
}

/* A job that is run again keeps its id, but gets a new node file. */
static int open_answer(const char *command, const char *job)
{
    struct stat nodes = {0};
    const char *path = getenv("PBS_NODEFILE");
    if (path)
        stat(path, &nodes);
    return nodes.st_ino ? record_open("cache-answer",
                                      format("%s %s %ju %jd", command, job, (uintmax_t)nodes.st_ino,
                                             (intmax_t)nodes.st_mtime))
                        : -1;
}

/* "" if there is no answer, which is kept like any other. */
static const char *ask(struct words command, const char *job, uint64_t deadline)
{
    const int fd = open_answer(command.at[0], job);
    const char *answer = record_read(fd);
    /* Of launches that start together, one asks. The rest look in, in case that one is stopped. */
    while (!answer && fd >= 0 && !lock_try(fd, F_WRLCK, (struct span){0, 1}) &&
           clock_milliseconds() < deadline) {
        usleep(20000);
        answer = record_read(fd);
    }
    answer = answer ? answer : record_read(fd);
    const uint64_t now = clock_milliseconds();
    if (!answer) {
        struct child child = {.command = command};
        command.at[0] = now < deadline ? scheduler_command(command.at[0]) : NULL;
        const struct child_limits limits = {1, deadline - now, MAX_ANSWER_BYTES};
        const int signal = command.at[0] ? children_run(&child, 1, limits) : 0;
        if (signal)
            raise(signal);
        answer = command.at[0] && !child.cut_short ? child.output.chars : "";
        record_write(fd, answer);
    }
    if (fd >= 0)
        close(fd);
    return answer;
}

/* "    name = value" lines as NAME=VALUE. A line that starts with a tab continues the last. */
static struct words attributes_of(const char *listing)
{
    struct text unfolded = {0};
    const struct words lines = words_split(listing, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.at[i] + strspn(lines.at[i], " \t");
        const char *sign = *lines.at[i] == '\t' ? NULL : strstr(line, " = ");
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
    const char *place = environment_get(job, "Resource_List.place");
    struct chunks chunks = {0};
    for (size_t i = 0; i < select.count; i++) {
        const size_t times = strtoul(select.at[i], NULL, 10);
        for (size_t k = 0; k < MAX(times, 1); k++) {
            if (chunks.count == vnodes.count)
                return (struct chunks){0};
            const char *vnode = vnodes.at[chunks.count] + strspn(vnodes.at[chunks.count], "+(");
            const char *host = hosts.count == vnodes.count ? hosts.at[chunks.count] : vnode;
            /* "excl" keeps others off the vnodes, which may be only parts of the host. */
            const bool whole = place && strstr(place, strchr(vnode, '[') ? "exclhost" : "excl");
            add_chunk(&chunks,
                      (struct chunk){copy_of(host, strcspn(host, "/[:")), resource(vnode, "ncpus"),
                                     MAX(resource(select.at[i], "mpiprocs"), 1),
                                     resource(select.at[i], "ompthreads"), whole});
        }
    }
    return chunks.count == vnodes.count ? chunks : (struct chunks){0};
}

/* exec_host is "n1/0-3+n2/0,1", or in old releases "n1/0+n1/1". */
static struct chunks torque_chunks(struct words job)
{
    const struct words hosts = words_split(environment_get(job, "exec_host"), "+");
    const bool whole = equal(environment_get(job, "node_exclusive"), "True");
    struct chunks chunks = {0};
    for (size_t i = 0; i < hosts.count; i++) {
        const char *slash = strchr(hosts.at[i], '/');
        hwloc_const_bitmap_t slots = slash ? set_parse(slash + 1, NULL) : NULL;
        if (!slots)
            return (struct chunks){0};
        add_chunk(&chunks, (struct chunk){copy_of(hosts.at[i], (size_t)(slash - hosts.at[i])),
                                          set_size(slots), set_size(slots), 0, whole});
    }
    return chunks;
}

static int by_host(const void *left, const void *right)
{
    return strcmp((*(struct chunk *const *)left)->host, (*(struct chunk *const *)right)->host);
}

/* Marks the chunks of one host, which `sorted` has side by side, if they add up to `cpus`. */
static void weigh_host(struct chunk **sorted, size_t count, const char *host, size_t cpus)
{
    const struct chunk *key = &(struct chunk){.host = host};
    struct chunk **first = bsearch(&key, sorted, count, sizeof(struct chunk *), by_host);
    while (first && first > sorted && equal(first[-1]->host, host))
        first--;
    size_t held = 0;
    struct chunk **end = first;
    for (; end && end < sorted + count && equal((*end)->host, host); end++)
        held += (*end)->cpus;
    for (; first != end && held >= cpus; first++)
        (*first)->whole_host = true;
}

struct chunks chunks_parse(const char *qstat, const char *pbsnodes)
{
    const struct words job = attributes_of(qstat);
    const struct chunks chunks =
        environment_get(job, "exec_vnode") ? pbs_chunks(job) : torque_chunks(job);
    struct chunk **sorted = arena_alloc(chunks.count, sizeof(struct chunk *));
    for (size_t i = 0; i < chunks.count; i++)
        sorted[i] = &chunks.at[i];
    qsort(sorted, chunks.count, sizeof(struct chunk *), by_host);

    const struct words lines = attributes_of(pbsnodes);
    const char *host = "";
    for (size_t i = 0; i < lines.count; i++) {
        const char *value = strchr(lines.at[i], '=');
        size_t cpus = 0;
        if (!value)
            host = lines.at[i];
        else if (is_among(lines.at[i], "np=* resources_available.ncpus=*") &&
                 parse_number(value + 1, MAX_THREADS, &cpus) && cpus > 0)
            weigh_host(sorted, chunks.count, host, cpus);
        else if (equal(lines.at[i], "sharing=force_exclhost"))
            weigh_host(sorted, chunks.count, host, 0);
    }
    return chunks;
}

struct chunks scheduler_chunks(const char *job, bool weigh_hosts)
{
    const uint64_t deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;
    struct words command = {0};
    WORDS_ADD(&command, "qstat", "-f", job);
    const char *qstat = *job == '-' ? "" : ask(command, job, deadline);
    const struct chunks chunks = chunks_parse(qstat, NULL);

    command = words_split("pbsnodes", " ");
    for (size_t i = 0; weigh_hosts && i < chunks.count; i++)
        if (!chunks.at[i].whole_host && *chunks.at[i].host != '-' &&
            !equal(chunks.at[i].host, command.at[command.count - 1]))
            words_add(&command, chunks.at[i].host);
    return command.count > 1 ? chunks_parse(qstat, ask(command, job, deadline)) : chunks;
}
