/* The dry run, --check and --verify all fill in one of these. */
#pragma once

#include "launch/launch.h"
#include "report/findings.h"
#include "report/observed.h"

enum report_kind { REPORT_DRY_RUN, REPORT_CHECK, REPORT_VERIFY };

struct report {
    enum report_kind kind;
    const struct launch *launch; /* null for --verify, like `outcome` */
    const struct outcome *outcome;
    const char *job;
    struct observed_hosts hosts;
    const struct machine *machine; /* to draw, if the report is of this host alone */
    struct findings faults, warnings;
    bool binding_unseen; /* --check could not run what binds the ranks */
};

/* In judge.c. Adds the faults and warnings that the hosts show. */
void report_judge(struct report *report);

/* In libraries.c. Adds a fault for each host whose libraries are not those of the others. */
void report_compare_libraries(struct report *report);

/* Adds a message as a fault if it means that ranks are not pinned, and else as a warning. */
void report_add_message(struct report *report, struct message message);

/* The page of --check or --verify. With `verbose` it lists every busy thread. */
struct text report_as_page(const struct report *report, bool verbose);

/* In report_json.c. */
struct text report_as_json(const struct report *report);

/* Prints either, and returns the exit status. */
int report_print(const struct report *report, bool json, bool verbose);

/* What ranks have made of their cores. Times are sums, in the units of observed.h. */
struct usage {
    size_t cores, ran, waited;
};

struct usage usage_of(const struct observed_host *hosts, size_t count);

const char *route_name(enum route route);

/* The list of the launch's CPUs that other launches have reserved. */
const char *taken_cpus(const struct report *report);

bool ranks_are_guessed(const struct report *report);

/* In dry_run.c. Prints a launch in place of running it. */
void dry_run_print(const struct launch *launch, const struct outcome *outcome,
                   const struct site *site);

/* In check.c. Rehearses, prints the report and returns the exit status. */
int check_launch(struct invocation invocation);

/*
 * In probe.c. --check runs this in the program's place, and it prints the records of observed.h.
 * `program` is the one whose libraries are to be looked at, or null. Returns the exit status.
 */
int probe_report(const struct handoff *handoff, const char *program);

/* In front of the probe. The preload library needs a dynamic program, and the starter is none. */
#define PROBE_CARRIER "/usr/bin/env"

/* In verify.c. Prints the report and returns the exit status. `job` is null for the current one. */
int verify(const struct options *options, const char *job);

/*
 * In running.c. Watches a job's processes here for a quarter of a second. If `*job` is null, it
 * becomes the one job that has ranks or tasks here. `held` is null if nothing is known of the job.
 */
struct observed_host running_observe(const char **job, const struct machine *machine);

/* In waste.c. Adds the warnings that only this host can work out. */
struct members;
void tell_of_waste(struct observed_host *host, const struct members *members,
                   const struct machine *machine);

/* In all_hosts.c. Has each of the job's hosts look at itself. */
struct observed_hosts observe_all_hosts(const char *job, size_t seconds);
