/* The GPUs and Xeon Phi cards of a host. */
#pragma once

#include "host/machine.h"

/* The machine's devices of a kind, in their runtime's order. `live` also asks their drivers. */
struct gpus gpus_find(const struct machine *machine, enum gpu_kind kind, bool live);
