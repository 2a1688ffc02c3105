/* The probe, which --check runs in the program's place. It prints the records of observed.h. */
#pragma once

#include "pin/handoff.h"

/* `program` is the one whose libraries are to be looked at, or NULL. Returns the exit status. */
int probe_report(const struct handoff *handoff, const char *program);
