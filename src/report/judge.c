/* From the lines of probe.h to hosts and faults. */
#include <sys/param.h>

#include "base/arena.h"
#include "mpi/hosts.h"
#include "report/check.h"
#include "report/probe.h"

/* Registering a large message's buffers takes as much locked memory as the buffers have. */
enum { ENOUGH_LOCKED_KIB = 1 << 20 };

enum { HOST, KIND, FIELDS };
enum {
    RANK_GLOBAL = FIELDS + 1,
    RANK_SIZE,
    RANK_CPUS,
    RANK_CORES,
    RANK_THREADS,
    RANK_HELD,
    RANK_END
};
enum { HOST_LOCKED = FIELDS, HOST_DEVICES, HOST_PORTS, HOST_LACKS_DAT, HOST_END };
enum { PROGRAM = FIELDS, SUBJECT, LIBRARY_PATH, LIBRARY_STAMP, LIBRARY_END };

struct judge {
    struct judgement judgement;
    struct claims claims; /* of the host being read */
    struct words idle_hosts, libraries;
    size_t active_hosts, ranks, size;
};

static int naturally(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort(struct words words)
{
    if (words.count > 0)
        qsort(words.at, words.count, sizeof *words.at, naturally);
}

static size_t number_in(const char *word, size_t otherwise)
{
    parse_number(word, SIZE_MAX, &otherwise);
    return otherwise;
}

static void judge_rank(struct judge *judge, struct probed_host *host, const char **field)
{
    hwloc_const_bitmap_t cpus = set_parse(field[RANK_CPUS], NULL);
    hwloc_const_bitmap_t cores = set_parse(field[RANK_CORES], NULL);
    hwloc_const_bitmap_t held = set_parse(field[RANK_HELD], NULL);
    if (!cpus || !cores)
        return;
    const size_t threads = number_in(field[RANK_THREADS], 0);
    host->cpus = held ? field[RANK_HELD] : NULL;
    host->ranks = arena_grow(host->ranks, host->rank_count, sizeof *host->ranks);
    host->ranks[host->rank_count++] = (struct probed_rank){
        number_in(field[RANK_GLOBAL], judge->ranks), threads, field[RANK_CPUS]};
    judge->ranks++;
    judge->size = MAX(judge->size, number_in(field[RANK_SIZE], 0));

    if (held && !hwloc_bitmap_isincluded(cpus, held))
        findings_add(&judge->judgement.faults, host->name, "outside",
                     "ranks run on CPUs outside the job's cpuset",
                     "drop the launcher's own binding options, or have it start ranks through the "
                     "scheduler and not ssh");
    for (size_t i = 0; i < MIN(MAX(threads, 1), set_size(cores) + 1); i++)
        claims_add(&judge->claims, cores);
}

static void judge_host(struct judge *judge, const char **field)
{
    struct findings *faults = &judge->judgement.faults;
    const size_t locked = number_in(field[HOST_LOCKED], 0);
    if (number_in(field[HOST_DEVICES], 0) > 0 && locked < ENOUGH_LOCKED_KIB)
        findings_add(faults, field[HOST], "memlock",
                     format("the locked-memory limit is %zu KiB, too low for RDMA", locked),
                     "jobs inherit it from pbs_mom, the likely cause: have the administrator start "
                     "that with 'ulimit -l unlimited' or LimitMEMLOCK=infinity");
    if (number_in(field[HOST_LACKS_DAT], 0) > 0)
        findings_add(faults, field[HOST], "dapl", "DAPL is selected, but there is no dat.conf",
                     "install /etc/dat.conf, name one in DAT_OVERRIDE, or choose another fabric in "
                     "I_MPI_FABRICS");
    if (number_in(field[HOST_PORTS], 0) > 0)
        judge->active_hosts++;
    else
        words_add(&judge->idle_hosts, field[HOST]);
}

static void judge_line(struct judge *judge, struct probed_host *host, struct words words)
{
    const char **field = words.at;
    struct findings *faults = &judge->judgement.faults;
    if (equal(field[KIND], "rank") && words.count == RANK_END) {
        judge_rank(judge, host, field);
    } else if (equal(field[KIND], "host") && words.count == HOST_END) {
        judge_host(judge, field);
    } else if (equal(field[KIND], "library") && words.count == LIBRARY_END) {
        words_add(&judge->libraries,
                  format("%s %s %s %s %s", field[PROGRAM], field[SUBJECT], field[LIBRARY_PATH],
                         field[LIBRARY_STAMP], percent_encode(host->name)));
    } else if (equal(field[KIND], "unresolved") && words.count == SUBJECT + 1) {
        findings_add(faults, host->name, "library",
                     percent_decode(format("%s: %s", field[PROGRAM], field[SUBJECT])),
                     "install the same files there, or forward LD_LIBRARY_PATH to the ranks");
    } else if (equal(field[KIND], "message") && words.count == SUBJECT + 1) {
        const bool is_fault = equal(field[FIELDS], message_kind_name(MESSAGE_UNPINNED));
        findings_add(is_fault ? faults : &judge->judgement.warnings, host->name, field[FIELDS],
                     percent_decode(field[SUBJECT]), NULL);
    } else if (equal(field[KIND], "unreachable")) {
        judge->ranks++;
        findings_add(faults, host->name, "unreachable", "pbspin cannot be run there",
                     "install it, with its libraries, at the same path on every host");
    }
}

static void finish_host(struct judge *judge, const struct probed_host *host)
{
    if (claims_met(judge->claims) < judge->claims.count)
        findings_add(&judge->judgement.faults, host->name, "oversubscribed",
                     "ranks or their threads cannot each have a core",
                     "run fewer ranks or threads, ask for more cores, or drop the launcher's own "
                     "binding options");
    judge->claims = (struct claims){0};
}

/* The end of the run of lines, from `first`, that agree in their first `fields` words. */
static size_t run_end(struct words lines, size_t first, size_t fields)
{
    size_t length = 0;
    while (fields-- > 0)
        length += strcspn(lines.at[first] + length, " ") + 1;
    size_t end = first;
    while (end < lines.count && strncmp(lines.at[end], lines.at[first], length) == 0)
        end++;
    return end;
}

/* Lines are "PROGRAM NAME PATH STAMP HOST". Most hosts are right; in a tie, the first host is. */
static void compare_libraries(struct findings *faults, struct words lines)
{
    sort(lines);
    const char *here = percent_encode(host_name());
    for (size_t first = 0, end; first < lines.count; first = end) {
        end = run_end(lines, first, 2);
        size_t usual = first;
        size_t most_votes = 0;
        for (size_t i = first, next; i < end; i = next) {
            next = run_end(lines, i, 4);
            size_t votes = 0;
            for (size_t k = i; k < next; k++)
                votes += equal(strrchr(lines.at[k], ' ') + 1, here) ? 3 : 2;
            usual = votes > most_votes ? i : usual;
            most_votes = MAX(votes, most_votes);
        }
        const char *usual_path = words_split(lines.at[usual], " ").at[2];
        for (size_t i = first, usual_end = run_end(lines, usual, 4); i < end; i++) {
            if (i >= usual && i < usual_end)
                continue;
            const char **word = words_split(lines.at[i], " ").at;
            const char *contrast = equal(word[2], usual_path) ? "a different file from that"
                                                              : format("not %s as", usual_path);
            findings_add(faults, percent_decode(word[4]), "library",
                         percent_decode(format("%s: %s is %s, %s on the other hosts", word[0],
                                               word[1], word[2], contrast)),
                         "install the same release everywhere, or load the same modules");
        }
    }
}

static void judge_launch(struct judge *judge, int status, struct words chatter)
{
    enum { MOST_LINES = 8 };
    if (status == 0 && judge->ranks > 0 && judge->ranks >= judge->size)
        return;
    chatter.count = MIN(chatter.count, MOST_LINES);
    findings_add(&judge->judgement.faults, NULL, "launch",
                 format("the launcher ended with status %d after starting %s%s%s%s", status,
                        plural(judge->ranks, "rank"),
                        judge->size > judge->ranks ? format(" of %zu", judge->size) : "",
                        chatter.count ? ", and said: " : "", words_join(chatter, " ")),
                 "mend the launcher's line or its hosts; the job would fail in the same way");
}

struct judgement judge_output(const char *output, int status)
{
    struct words reports = {0};
    struct words chatter = {0};
    const struct words lines = words_split(output, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        /* Launchers put tags in front of lines, and sometimes half of another line. */
        const char *line = lines.at[i];
        for (const char *mark; (mark = strstr(line, REPORT_MARK));)
            line = mark + strlen(REPORT_MARK);
        const char *end = strrchr(line, ' ');
        if (line != lines.at[i] && equal(end, " ."))
            words_add(&reports, copy_of(line, (size_t)(end - line)));
        else if (line[strspn(line, "-= ")])
            words_add(&chatter, line);
    }
    sort(reports);

    struct judge judge = {0};
    struct judgement *judgement = &judge.judgement;
    struct probed_host *host = NULL;
    for (size_t i = 0; i < reports.count; i++) {
        const struct words words = words_split(reports.at[i], " ");
        if (words.count < FIELDS)
            continue;
        words.at[HOST] = percent_decode(words.at[HOST]);
        if (host && !equal(host->name, words.at[HOST]))
            finish_host(&judge, host);
        if (!host || !equal(host->name, words.at[HOST])) {
            judgement->hosts = arena_grow(judgement->hosts, judgement->host_count, sizeof *host);
            host = &judgement->hosts[judgement->host_count++];
            host->name = words.at[HOST];
        }
        judge_line(&judge, host, words);
    }
    if (host)
        finish_host(&judge, host);

    for (size_t i = 0; judge.active_hosts > 0 && i < judge.idle_hosts.count; i++)
        findings_add(&judgement->faults, judge.idle_hosts.at[i], "rdma",
                     "no RDMA port is active, while other hosts have one",
                     "have the administrator look at the link with ibstat, or avoid these hosts");
    compare_libraries(&judgement->faults, judge.libraries);
    judge_launch(&judge, status, chatter);
    return *judgement;
}
