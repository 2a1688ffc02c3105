/* --check: the job's own line, run with a probe in the program's place. */
#include <signal.h>
#include <sys/param.h>

#include "base/file.h"
#include "hook/hooks.h"
#include "host/child.h"
#include "host/program.h"
#include "host/wrapper.h"
#include "pbs/job.h"
#include "report/report.h"

constexpr size_t DEFAULT_SECONDS = 60;

/* A shell is on every host, and can tell whether pbspin ($0) and its library ($1) are. */
static const char presence_script[] = "[ -r \"$1\" ] && \"$0\" -V >/dev/null 2>&1 || "
                                      "echo \"" REPORT_MARK "$(uname -n) host 0 lacks_pbspin=1 ;\"";

static void leave_out(struct report *report, const char *what)
{
    findings_add(&report->warnings, nullptr, "left-out", format("not checked: %s", what), nullptr);
}

/* Any program may be a runtime, so arguments that look like further programs are named. */
static void leave_out_arguments(struct report *report, char **program, char **end)
{
    const char *unseen = is_among(base_name(*program), CONTAINER_NAMES " docker podman-hpc udocker")
                             ? "the program"
                             : nullptr;
    for (char **word = program + 1; word < end; word++)
        if (is_among(*word, "./* ../* /*") && *word[-1] != '-' &&
            (!file_exists(*word) || program_find(*word, nullptr)))
            unseen = *word;
    if (unseen)
        leave_out(report, format("%s, if %s runs that, nor its libraries", unseen, *program));
}

/* Adds the wrappers that are safe to run. Returns the program, or null if it is in a container. */
static char **add_wrappers(struct words *command, struct report *report,
                           const struct segment *segment)
{
    const char *binder = command_binder(segment->program, segment->end);
    char **word = segment->program;
    bool contained = false;
    while (word < segment->end && wrapper_named(*word)) {
        const enum wrapper_kind kind = wrapper_named(*word)->kind;
        const bool kept = kind == WRAPPER_SETS && !contained;
        binder = kept && *word == binder ? nullptr : binder;
        if (kind == WRAPPER_CONTAINS)
            leave_out(report,
                      format("the program and its libraries, which are inside the container "
                             "of %s",
                             base_name(*word)));
        contained |= kind == WRAPPER_CONTAINS;
        /* The probe needs the rank's variables, and "env -S" would hold the real program. */
        const bool is_env = equal(base_name(*word), "env");
        for (char **own_end = wrapper_skip(word, segment->end); word < own_end; word++)
            if (kept &&
                !(is_env && is_among(*word, "- -i* --ignore-environment -S* -vS* --split*")))
                words_add(command, *word);
    }
    if (binder)
        leave_out(report, format("where the ranks bind themselves with %s", binder));
    report->binding_unseen |= binder != nullptr;
    return contained ? nullptr : word;
}

static void add_probe(struct words *command, struct report *report, const struct segment *segment)
{
    if (!wrapper_named(*segment->program) || wrapper_named(*segment->program)->kind != WRAPPER_SETS)
        words_add(command, PROBE_CARRIER);
    char **program = add_wrappers(command, report, segment);
    if (program == segment->end)
        die("--check finds no program on the launcher's line");
    if (program)
        leave_out_arguments(report, program, segment->end);
    const struct cmdline *line = &report->launch->launcher.line;
    const char *found =
        program && line->directories.count ? cmdline_find_program(line, *program) : nullptr;
    found = found ? file_real_path(found) : nullptr;
    WORDS_ADD(command, installation_find().starter, "--probe",
              handoff_encode(&report->outcome->handoff), "--",
              found || !program ? found : *program);
}

static bool redirects(const struct cmdline *line, const char *word)
{
    for (size_t i = 0; i < line->redirections.count; i++)
        if (line->redirections.at[i] == word)
            return true;
    return false;
}

/* Each part runs the probe, or else `instead`. */
static struct words rehearsed_command(struct report *report, struct words instead)
{
    const struct cmdline *line = &report->launch->launcher.line;
    if (line->unknown)
        die("--check cannot tell which word is the program, because of '%s'", line->unknown);
    struct words command = {};
    char **word = report->launch->command;
    for (size_t i = 0; i < line->segment_count; i++) {
        if (!line->segments[i].program)
            die("--check finds no program on the launcher's line");
        /* The probes' reports must come here, and must not overwrite the job's output. */
        for (; word < line->segments[i].program; word++)
            if (!redirects(line, *word))
                words_add(&command, *word);
        words_add_all(&command, instead.at);
        if (instead.count == 0)
            add_probe(&command, report, &line->segments[i]);
        word = line->segments[i].end;
    }
    return command;
}

static void judge_launch(struct report *report, const struct child *launcher, const char *ending,
                         struct words chatter)
{
    size_t ranks = 0;
    size_t size = 0;
    for (size_t i = 0; i < report->hosts.count; i++) {
        ranks += report->hosts.at[i].rank_count;
        size = MAX(size, report->hosts.at[i].launch_size);
    }
    const bool is_explained = findings_have(&report->faults, "unreachable");
    if (!launcher->cut_short && launcher->status == 0 && (ranks >= MAX(size, 1) || is_explained))
        return;
    findings_add(&report->faults, nullptr, "launch",
                 format("the launcher %s after starting %s%s%s%s", ending, plural(ranks, "rank"),
                        size > ranks ? format(" of %zu", size) : "",
                        chatter.count ? ", and said: " : "", words_join(chatter, " ")),
                 launcher->cut_short
                     ? "look for a host that doesn't answer; --timeout allows more time"
                     : "mend the launcher's line or its hosts; the job would fail in the same way");
}

static void name_idle_hosts(struct report *report)
{
    const struct hosts job = hosts_merge(job_hosts(), nullptr);
    for (size_t i = 0; job.count > report->hosts.count && i < job.count; i++) {
        bool used = false;
        for (size_t k = 0; k < report->hosts.count && !used; k++) {
            const char *name = job.runs[i].here ? host_name() : job.runs[i].name;
            used = hosts_alike(name, report->hosts.at[k].name) ||
                   hosts_differ_by_suffix(name, report->hosts.at[k].name);
        }
        if (!used)
            findings_add(&report->warnings, job.runs[i].name, "idle",
                         "the launch puts no rank there", nullptr);
    }
}

/* Only the first host knows what has kept pbspin out, and without an agent the plan. */
static void add_intentions(const struct report *report)
{
    const struct outcome *outcome = report->outcome;
    const struct facts *facts = &report->launch->facts;
    const char *setting = facts->off ? "PBSPIN=off" : facts->binds ? facts->binds : facts->unbinds;
    const size_t planned = outcome->route == ROUTE_VARIABLES ? outcome->placement.plan.ranks : 0;
    for (size_t i = 0; i < report->hosts.count; i++) {
        for (size_t k = 0; k < report->hosts.at[i].rank_count; k++) {
            struct observed_rank *rank = &report->hosts.at[i].ranks[k];
            if (!rank->planned && rank->number < planned)
                rank->planned = mask_on(nullptr, outcome->placement.ranks[rank->number].cpus);
            rank->setting = rank->planned ? nullptr : setting;
        }
    }
}

/*
 * A hook whose agent is missing stops the whole launch, so where other hosts may lack pbspin, a
 * first launch only looks for it. Returns whether that has found a host without, or has hung.
 */
static bool finds_it_missing(struct report *report, struct child *launcher, uint64_t deadline,
                             int *signal)
{
    const struct installation installation = installation_find();
    struct words script = {};
    WORDS_ADD(&script, "/bin/sh", "-c", presence_script, installation.program,
              installation.library ? installation.library : installation.program);
    launcher->command = rehearsed_command(report, script);
    struct changes removals = {};
    hooks_remove(&removals);
    changes_apply(&removals);
    *signal = children_run(launcher, 1, deadline);
    return launcher->cut_short || memmem(launcher->output.chars, launcher->output.length,
                                         REPORT_MARK, strlen(REPORT_MARK));
}

int check_launch(struct invocation invocation)
{
    /* A rehearsal must get to the end, and hear everything. */
    struct options *options = &invocation.handoff.options;
    options->strict = false;
    options->voice = VOICE_TAGGED;
    const size_t seconds = options->seconds ? options->seconds : DEFAULT_SECONDS;
    struct turn turn;
    const struct launch launch = launch_in_turn(&invocation, &turn);
    if (!launch.launcher.file || launch.launcher.mpi->takes_agent_as_program)
        die("--check cannot tell which word is the program, as %s is no MPI launcher that pbspin "
            "knows; give it the mpirun line itself",
            launch.command[0]);
    const struct outcome outcome = launch_act(&launch, &turn);
    affinity_raise_locked_memory();

    struct report report = {
        .kind = REPORT_CHECK, .launch = &launch, .outcome = &outcome, .job = launch.handoff.job.id};
    for (size_t i = 0; i < outcome.messages.count; i++)
        report_add_message(&report, outcome.messages.at[i]);
    if (options->site && outcome.decision.reason.text && !outcome.decision.told)
        findings_add(&report.warnings, nullptr, message_kind_name(MESSAGE_ASIDE),
                     format("the site's default does not pin: %s", outcome.decision.reason.text),
                     nullptr);

    if (options->site && invocation.site.mode == SITE_REPORT)
        leave_out(&report,
                  "where jobs' ranks go now; in the site's report mode, this is only logged");

    const struct words probes = rehearsed_command(&report, (struct words){});
    const uint64_t deadline = clock_milliseconds() + seconds * 1000;
    struct child launcher = {};
    int signal = 0;
    changes_apply(&outcome.changes);
    if (launch.map.here_alone || !finds_it_missing(&report, &launcher, deadline, &signal)) {
        changes_apply(&outcome.changes);
        launcher.command = probes;
        signal = children_run(&launcher, 1, deadline);
    }
    struct words chatter = {};
    report.hosts = observed_read(launcher.output, &chatter);
    add_intentions(&report);
    report_judge(&report);
    judge_launch(&report, &launcher,
                 signal               ? "was stopped"
                 : launcher.cut_short ? format("was stopped at the limit of %zu s", seconds)
                                      : format("ended with status %d", launcher.status),
                 chatter);
    if (!findings_have(&report.faults, "launch") && !findings_have(&report.faults, "unreachable"))
        name_idle_hosts(&report);

    const int status = report_print(&report, options->json, false);
    if (signal)
        raise(signal);
    return status;
}
