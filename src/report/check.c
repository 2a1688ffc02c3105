/* --check: the job's own line, run with a probe in the program's place. */
#include <signal.h>
#include <sys/param.h>

#include "base/file.h"
#include "hook/hooks.h"
#include "host/child.h"
#include "host/wrapper.h"
#include "report/report.h"

enum { MAX_OUTPUT_BYTES = 1 << 30, DEFAULT_SECONDS = 60 };

/* A shell is on every host, and can tell whether pbspin ($0) and its library ($1) are. */
static const char entry_script[] =
    "if [ -r \"$1\" ] && \"$0\" -V >/dev/null 2>&1; then shift; exec \"$@\"; fi; "
    "echo \"" REPORT_MARK "$(uname -n) unreachable ;\"";

static void leave_out(struct report *report, const char *what)
{
    findings_add(&report->warnings, NULL, "left-out", format("not checked: %s", what), NULL);
}

/* Adds the wrappers that are safe to run. Returns the program, or NULL if it is in a container. */
static const char *add_wrappers(struct words *command, struct report *report,
                                const struct segment *segment)
{
    const char *binder = command_binder(segment->program, segment->end);
    char **word = segment->program;
    bool contained = false;
    while (word < segment->end && wrapper_named(*word)) {
        const enum wrapper_kind kind = wrapper_named(*word)->kind;
        const bool kept = kind == WRAPPER_SETS && !contained;
        binder = kept && *word == binder ? NULL : binder;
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
    if (word == segment->end && !contained)
        die("--check finds no program on the launcher's line");
    if (binder)
        leave_out(report, format("where the ranks bind themselves with %s", binder));
    report->binding_unseen |= binder != NULL;
    return contained ? NULL : *word;
}

static void add_probe(struct words *command, struct report *report, const struct segment *segment,
                      bool with_agent)
{
    const struct launch *launch = report->launch;
    const struct installation installation = installation_find();
    const char *from = handoff_encode(&report->outcome->handoff);
    const bool needs_library =
        changes_get(&report->outcome->changes, AGENT_VARIABLE) && installation.library;
    WORDS_ADD(command, "/bin/sh", "-c", entry_script, installation.program,
              needs_library ? installation.library : installation.program);
    if (with_agent)
        WORDS_ADD(command, installation.starter, "--rank", from, "--");

    const struct cmdline *line = &launch->launcher.line;
    const char *program = add_wrappers(command, report, segment);
    const char *found =
        program && line->directories.count ? cmdline_find_program(line, program) : NULL;
    found = found ? file_real_path(found) : NULL;
    WORDS_ADD(command, installation.starter, "--probe", from, "--", found ? found : program);
}

static bool redirects(const struct cmdline *line, const char *word)
{
    for (size_t i = 0; i < line->redirections.count; i++)
        if (line->redirections.at[i] == word)
            return true;
    return false;
}

static struct words rehearsed_command(struct report *report, bool with_agent)
{
    const struct cmdline *line = &report->launch->launcher.line;
    if (line->unknown)
        die("--check cannot tell which word is the program, because of '%s'", line->unknown);
    struct words command = {0};
    char **word = report->launch->command;
    for (size_t i = 0; i < line->segment_count; i++) {
        if (!line->segments[i].program)
            die("--check finds no program on the launcher's line");
        /* The probes' reports must come here, and must not overwrite the job's output. */
        for (; word < line->segments[i].program; word++)
            if (!redirects(line, *word))
                words_add(&command, *word);
        add_probe(&command, report, &line->segments[i], with_agent);
        word = line->segments[i].end;
    }
    return command;
}

static void judge_launch(struct report *report, const struct child *launcher, const char *ending,
                         struct words chatter)
{
    size_t ranks = 0;
    size_t size = 0;
    bool all_have_pbspin = true;
    for (size_t i = 0; i < report->hosts.count; i++) {
        ranks += report->hosts.at[i].rank_count;
        size = MAX(size, report->hosts.at[i].launch_size);
        all_have_pbspin &= !report->hosts.at[i].lacks_pbspin;
    }
    if (!launcher->cut_short && launcher->status == 0 &&
        (ranks >= MAX(size, 1) || !all_have_pbspin))
        return;
    findings_add(&report->faults, NULL, "launch",
                 format("the launcher %s after starting %s%s%s%s", ending, plural(ranks, "rank"),
                        size > ranks ? format(" of %zu", size) : "",
                        chatter.count ? ", and said: " : "", words_join(chatter, " ")),
                 launcher->cut_short
                     ? "look for a host that doesn't answer; --timeout allows more time"
                     : "mend the launcher's line or its hosts; the job would fail in the same way");
}

/* Without an agent, only the first host knows the plan. */
static void add_fixed_plan(const struct report *report)
{
    const struct outcome *outcome = report->outcome;
    for (size_t i = 0; outcome->route == ROUTE_VARIABLES && i < report->hosts.count; i++) {
        for (size_t k = 0; k < report->hosts.at[i].rank_count; k++) {
            struct observed_rank *rank = &report->hosts.at[i].ranks[k];
            if (!rank->planned && rank->number < outcome->placement.plan.ranks)
                rank->planned = mask_on(NULL, outcome->placement.ranks[rank->number].cpus);
        }
    }
}

/* `signal` receives one that has stopped the rehearsal. */
static struct report rehearse(const struct launch *launch, const struct outcome *outcome,
                              bool with_hooks, size_t seconds, int *signal)
{
    struct report report = {
        .kind = REPORT_CHECK, .launch = launch, .outcome = outcome, .job = launch->handoff.job.id};
    const struct messages messages = outcome->messages;
    for (size_t i = 0; i < messages.count; i++)
        report_add_message(&report, messages.at[i]);

    struct child launcher = {.command = rehearsed_command(&report, !with_hooks)};
    changes_apply(&outcome->changes);
    struct changes removals = {0};
    if (!with_hooks)
        hooks_remove(&removals);
    changes_apply(&removals);
    *signal =
        children_run(&launcher, 1, (struct child_limits){1, seconds * 1000, MAX_OUTPUT_BYTES});

    struct words chatter = {0};
    report.hosts = observed_read(launcher.output, &chatter);
    add_fixed_plan(&report);
    report_judge(&report);
    judge_launch(&report, &launcher,
                 *signal              ? "was stopped"
                 : launcher.cut_short ? format("was stopped at the limit of %zu s", seconds)
                                      : format("ended with status %d", launcher.status),
                 chatter);
    return report;
}

int check_launch(struct invocation invocation)
{
    /* A rehearsal must get to the end, and hear everything. */
    struct options *options = &invocation.handoff.options;
    options->strict = options->site = false;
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

    /* A hook whose agent is missing stops the whole launch, so the first run does without. */
    const bool hooked = changes_get(&outcome.changes, AGENT_VARIABLE) != NULL;
    int signal = 0;
    struct report report = rehearse(&launch, &outcome, !hooked, seconds, &signal);
    if (hooked && !findings_have(&report.faults, "unreachable") &&
        !findings_have(&report.faults, "launch"))
        report = rehearse(&launch, &outcome, true, seconds, &signal);

    const int status = report_print(&report, options->json, false);
    if (signal)
        raise(signal);
    return status;
}
