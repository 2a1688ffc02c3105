/* Runs --verify on every host of a job: through the scheduler where that works, and else by ssh. */
#include <signal.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "hook/hooks.h"
#include "host/cgroup.h"
#include "host/child.h"
#include "pbs/job.h"
#include "pbs/scheduler.h"
#include "report/report.h"

constexpr size_t MAX_ANSWER_BYTES = 64 << 20;

enum way { BY_TORQUE, BY_PBS, BY_SSH };

struct survey {
    struct hosts hosts;
    size_t *first_lines; /* each host's, in the node file */
    struct words verify;
    const char *directory; /* where PBS's tasks leave their answers */
    struct observed_host *answers;
    size_t seconds;
    uint64_t start;
};

static struct hosts hosts_of(const char *job, bool inside)
{
    if (inside)
        return job_hosts();
    const struct chunks chunks = scheduler_chunks(job, false);
    if (chunks.count == 0)
        die("qstat does not tell the hosts of job %s; is it running?", job);
    struct hosts hosts = {};
    for (size_t i = 0; i < chunks.count; i++)
        hosts_add_list(&hosts, chunks.at[i].host, host_name());
    return hosts;
}

static const char *answer_file(const struct survey *survey, size_t host)
{
    return format("%s/%zu", survey->directory, host);
}

static struct words command_for(const struct survey *survey, size_t host, enum way way)
{
    const char *name = survey->hosts.runs[host].name;
    struct words command = {};
    if (survey->hosts.runs[host].here)
        return survey->verify;
    if (way == BY_SSH) {
        struct words quoted = {};
        for (size_t i = 0; i < survey->verify.count; i++)
            words_add(&quoted, shell_quote(survey->verify.at[i], SHELL_SH));
        WORDS_ADD(&command, "ssh", "-o", "BatchMode=yes", "--", name, words_join(quoted, " "));
        return command;
    }
    words_add(&command, scheduler_command("pbsdsh"));
    /* PBS sends a task's output to the job's file, so the answer goes through a file instead. */
    if (way == BY_TORQUE)
        WORDS_ADD(&command, "-o", "-h", name, "--");
    else
        WORDS_ADD(&command, "-n", format("%zu", survey->first_lines[host]), "--", "/bin/sh", "-c",
                  "{ \"$@\" >\"$0\" 2>&1; } 2>/dev/null", answer_file(survey, host));
    words_add_all(&command, survey->verify.at);
    return command;
}

/* pbsdsh exits 0 whatever its task did, so only a whole answer counts. */
static void take_answer(const struct survey *survey, size_t host, enum way way, struct child *child)
{
    const struct host_run *run = &survey->hosts.runs[host];
    const bool in_file = way == BY_PBS && !run->here;
    if (in_file) {
        child->output = file_read(answer_file(survey, host), MAX_ANSWER_BYTES);
        unlink(answer_file(survey, host));
    }
    struct words chatter = {};
    const struct observed_hosts read = observed_read(child->output, &chatter);
    struct observed_host *answer = &survey->answers[host];
    /* PBS is given a number, not a name, so make sure who has answered. */
    if (read.count == 1 && read.at->source &&
        (!in_file || hosts_alike(read.at->name, run->name) ||
         hosts_differ_by_suffix(read.at->name, run->name)))
        *answer = *read.at;
    else if (child->cut_short)
        answer->silence = format("no answer within %zu s", survey->seconds);
    else
        answer->silence =
            format("no answer%s%s", chatter.count ? ": " : "", words_join(chatter, " "));
    answer->name = run->name;
}

/* Asks the hosts that have not answered yet. Returns a signal that has stopped it, or 0. */
static int ask_hosts(const struct survey *survey, enum way way)
{
    struct child *children = arena_alloc(survey->hosts.count, sizeof *children);
    struct numbers asked = {};
    for (size_t host = 0; host < survey->hosts.count; host++) {
        if (survey->answers[host].source)
            continue;
        children[asked.count].command = command_for(survey, host, way);
        numbers_add(&asked, host);
    }
    /* The scheduler's way gets half of the time, so that ssh has some if that hangs. */
    const uint64_t deadline = survey->start + survey->seconds * (way == BY_SSH ? 1000 : 500);
    const int signal = children_run(children, asked.count, deadline);
    for (size_t i = 0; i < asked.count; i++)
        take_answer(survey, asked.at[i], way, &children[i]);
    return signal;
}

static int ask_through_scheduler(struct survey *survey)
{
    const char *version = getenv("PBS_VERSION");
    if (version && starts_with(version, "TORQUE"))
        return ask_hosts(survey, BY_TORQUE);
    survey->directory =
        getenv("HOME") ? mkdtemp(format("%s/.pbspin-XXXXXX", getenv("HOME"))) : nullptr;
    if (!survey->directory)
        return 0;
    const int signal = ask_hosts(survey, BY_PBS);
    rmdir(survey->directory);
    return signal;
}

static int by_name(const void *left, const void *right)
{
    return strverscmp(((const struct observed_host *)left)->name,
                      ((const struct observed_host *)right)->name);
}

struct observed_hosts observe_all_hosts(const char *job, size_t seconds)
{
    const uint64_t start = clock_milliseconds();
    const bool inside = job_cgroup_level(job_id(), job) && job_hosts().count > 0;
    const struct hosts lines = hosts_of(job, inside);
    size_t *places = arena_alloc(lines.count, sizeof *places);
    struct survey survey = {
        .hosts = hosts_merge(lines, places), .seconds = seconds, .start = start};
    survey.answers = arena_alloc(survey.hosts.count, sizeof *survey.answers);
    survey.first_lines = arena_alloc(survey.hosts.count, sizeof *survey.first_lines);
    for (size_t i = 0, line = 0, known = 0; i < lines.count; line += lines.runs[i++].slots)
        if (places[i] == known)
            survey.first_lines[known++] = line;

    const struct installation installation = installation_find();
    if (!installation.program)
        die("%s", installation.problem);
    const struct handoff tagged = {.options.voice = VOICE_TAGGED};
    WORDS_ADD(&survey.verify, installation.program, "--verify", handoff_encode(&tagged),
              inside ? job_id() : job);

    int signal = inside && scheduler_command("pbsdsh") ? ask_through_scheduler(&survey) : 0;
    signal = signal ? signal : ask_hosts(&survey, BY_SSH);
    if (signal)
        raise(signal);
    qsort(survey.answers, survey.hosts.count, sizeof *survey.answers, by_name);
    return (struct observed_hosts){survey.answers, survey.hosts.count};
}
