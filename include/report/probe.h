/*
 * The probe, which --check runs in the program's place. It prints lines of percent-encoded words:
 *
 *   pbspin-probe HOST rank LOCAL GLOBAL SIZE CPUS CORES THREADS JOB_CPUS .
 *   pbspin-probe HOST host LOCKED_KIB RDMA_DEVICES ACTIVE_PORTS LACKS_DAT_CONF .
 *   pbspin-probe HOST unresolved PROGRAM WHAT .
 *   pbspin-probe HOST library PROGRAM NAME PATH STAMP .
 *   pbspin-probe HOST unreachable .
 *
 * "-" stands for an unknown. The final "." tells a line that the launcher has cut in two.
 */
#pragma once

#include "pin/handoff.h"

/* Returns the exit status. */
int probe_report(const struct handoff *handoff, const char *program);
