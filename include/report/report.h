/* The dry run, --check and --verify all fill in one of these. */
#pragma once

#include "pin/launch.h"
#include "report/findings.h"
#include "report/observed.h"

enum report_kind { REPORT_DRY_RUN, REPORT_CHECK, REPORT_VERIFY };

struct report {
    enum report_kind kind;
    const struct launch *launch; /* NULL for --verify */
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

const char *route_name(enum route route);

/* The list of the launch's CPUs that other launches have reserved. */
const char *taken_cpus(const struct launch *launch);
