/* Printing a launch in place of running it. */
#pragma once

#include "pin/launch.h"

void dry_run_print(const struct launch *launch);
void dry_run_print_json(const struct launch *launch, struct messages messages);
