/* --verify: judges the masks of the ranks that run on this host. */
#pragma once

#include <stdbool.h>

/* Prints the report and returns the exit status. */
int verify(const char *job, bool json);
