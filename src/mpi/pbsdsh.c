/* Torque's and PBS's pbsdsh. No hook reaches its tasks, as it passes on no variables. */
#include "mpi/launcher.h"

static const struct launcher_option options[] = {
    {"version", 0, ROLE_ASKS, nullptr},
    {"c", 1, ROLE_RANKS, nullptr},
    {"n h", 1, ROLE_MOVES, nullptr},
    {"u", 0, ROLE_RANKS_PER_HOST, "1"},
    {"e", 1, ROLE_OTHER, nullptr},
    {"o s v E", 0, ROLE_OTHER, nullptr},
    {},
};

static const struct syntax syntax = {.options = options, .has_one_part = true};

static bool recognises(const struct launcher_file *file)
{
    return equal(file->name, "pbsdsh");
}

const struct mpi mpi_pbsdsh = {
    .name = "pbsdsh",
    .recognises = recognises,
    .syntax = &syntax,
    .takes_agent_as_program = true,
};
