/* PyTorch's torchrun. Each of its hosts runs one of its own. */
#include "mpi/launcher.h"

/* Python takes any start of an option's name, and either "-" or "_" in it. */
static const struct launcher_option options[] = {
    {"h help", 0, ROLE_ASKS, nullptr},
    {"nproc*", 1, ROLE_RANKS, nullptr},
    {"numa*", 1, ROLE_BINDS, nullptr},
    {"standalone m module no-python no_python run-path run_path", 0, ROLE_OTHER, nullptr},
    {"nnodes rdzv* max* monitor* start* role log* r redirects t tee local* node* master* event* "
     "signals* duplicate*",
     1, ROLE_OTHER, nullptr},
    {},
};

static const struct syntax syntax = {.options = options, .has_one_part = true};

static bool recognises(const struct launcher_file *file)
{
    return equal(file->name, "torchrun");
}

const struct mpi mpi_torchrun = {
    .name = "torchrun",
    .recognises = recognises,
    .syntax = &syntax,
    .binds_nothing = true,
    .stays_here = true,
    .gpu_by_local_rank = true,
    .forwards_preload = true,
    .rank_markers = "TORCHELASTIC_*",
};
