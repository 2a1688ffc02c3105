/* --check: the job's own line, run with a probe in the program's place, and what came of it. */
#pragma once

#include "pin/launch.h"
#include "report/findings.h"

/* Rehearses, prints the report and returns the exit status. A line that it can't read is fatal. */
int check_launch(struct order order, const struct handoff *handoff, bool json);

struct probed_rank {
    size_t number, threads;
    const char *cpus;
};

struct probed_host {
    const char *name;
    const char *cpus; /* the job's, or NULL */
    struct probed_rank *ranks;
    size_t rank_count;
};

struct judgement {
    struct probed_host *hosts;
    size_t host_count;
    struct findings faults, warnings;
};

/* Judges all that a launcher printed, and its exit status. */
struct judgement judge_output(const char *output, int status);

struct text judgement_as_page(const struct judgement *judgement);
const char *judgement_as_json(const struct judgement *judgement, const struct launch *launch);
