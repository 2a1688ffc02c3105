/* --check: the job's own line, run with a probe in the program's place. */
#pragma once

#include "pin/launch.h"

/* Rehearses, prints the report and returns the exit status. A line that it can't read is fatal. */
int check_launch(struct order order, const struct handoff *handoff, bool json, size_t seconds);
