/* The one writer of JSON reports. pbspin(1) promises these keys. */
#include <sys/param.h>

#include "base/json.h"
#include "report/report.h"

static void add_changes(struct text *json, const struct changes *changes)
{
    json_open(json, "env", '{');
    for (size_t i = 0; i < changes->count; i++)
        json_string(json, changes->at[i].name, changes->at[i].value);
    json_close(json, '}');
}

static void add_rank(struct text *json, enum report_kind kind, const struct observed_rank *rank,
                     const struct assignment *assignment)
{
    json_open(json, nullptr, '{');
    json_number(json, "rank", rank->number, UNKNOWN_RANK);
    json_string(json, "cpus", rank->mask->list);
    if (kind == REPORT_VERIFY) {
        json_number(json, "pid", (size_t)rank->pid, 0);
        json_string(json, "program", rank->program);
        json_number(json, "busy_threads", rank->busy_count, SIZE_MAX);
        json_fraction(json, "wait_share", (double)rank->waited / MAX(rank->ran + rank->waited, 1));
    } else {
        json_number(json, "threads", rank->threads, 0);
        json_strings(json, "nics", words_split(rank->nics, ","));
    }
    if (assignment) {
        struct changes selection = {};
        changes_add_settings(&selection, assignment->settings);
        json_string(json, "mems", set_format(assignment->mems));
        json_strings(json, "gpus", assignment->gpus);
        add_changes(json, &selection);
    } else {
        json_string(json, "planned", rank->planned ? rank->planned->list : nullptr);
    }
    json_close(json, '}');
}

static void add_host(struct text *json, const struct report *report,
                     const struct observed_host *host)
{
    json_open(json, nullptr, '{');
    json_string(json, "name", host->name);
    json_string(json, "cpus", host->held ? host->held->list : nullptr);
    json_string(json, "source", host->source);
    if (report->kind == REPORT_DRY_RUN) {
        json_string(json, "taken", taken_cpus(report));
        json_bool(json, "ranks_guessed", ranks_are_guessed(report));
    }
    if (report->kind == REPORT_VERIFY) {
        const struct usage usage = usage_of(host, 1);
        json_number(json, "cores", usage.cores, 0);
        if (host->silence)
            json_string(json, "busy_cores", nullptr);
        else
            json_fraction(json, "busy_cores", (double)usage.ran / WHOLE_TIME);
        json_number(json, "waiting", host->waiting, host->silence ? 0 : SIZE_MAX);
    }
    json_open(json, "ranks", '[');
    for (size_t i = 0; i < host->rank_count; i++)
        add_rank(json, report->kind, &host->ranks[i],
                 report->kind == REPORT_DRY_RUN ? &report->outcome->placement.ranks[i] : nullptr);
    json_close(json, ']');
    json_close(json, '}');
}

static void add_faults(struct text *json, const struct findings *faults)
{
    json_open(json, "faults", '[');
    for (const struct finding *fault = faults->at; fault < faults->at + faults->count; fault++) {
        json_open(json, nullptr, '{');
        json_string(json, "kind", fault->kind);
        json_strings(json, "hosts", fault->hosts);
        json_string(json, "message", fault->message);
        json_string(json, "remedy", fault->remedy);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void add_warnings(struct text *json, const struct findings *warnings)
{
    struct words lines = {};
    struct words kinds = {};
    for (size_t i = 0; i < warnings->count; i++) {
        const struct finding *warning = &warnings->at[i];
        words_add(&lines, format("%s%s%s", fold_host_names(warning->hosts),
                                 warning->hosts.count ? ": " : "", warning->message));
        words_add(&kinds, warning->kind);
    }
    json_strings(json, "warnings", lines);
    json_strings(json, "warning_kinds", kinds);
}

struct text report_as_json(const struct report *report)
{
    const struct launch *launch = report->launch;
    struct text json = {};
    json_open(&json, nullptr, '{');
    json_string(&json, "job", report->job);
    if (launch) {
        json_string(&json, "mpi", launch->launcher.mpi ? launch->launcher.mpi->name : nullptr);
        json_string(&json, "route", route_name(report->outcome->route));
    }
    json_open(&json, "hosts", '[');
    for (size_t i = 0; i < report->hosts.count; i++)
        add_host(&json, report, &report->hosts.at[i]);
    json_close(&json, ']');

    if (launch && report->kind == REPORT_DRY_RUN) {
        struct words command = {};
        words_add_all(&command, (const char *const *)report->outcome->command);
        add_changes(&json, &report->outcome->changes);
        json_string(&json, "mem", memory_policy_name(launch->handoff.options.memory));
        json_strings(&json, "command", command);
        json_string(&json, "action", outcome_action(report->outcome));
        json_string(&json, "reason", outcome_reason(report->outcome));
    } else {
        add_faults(&json, &report->faults);
    }
    add_warnings(&json, &report->warnings);
    json_close(&json, '}');
    text_add(&json, "\n");
    return json;
}
