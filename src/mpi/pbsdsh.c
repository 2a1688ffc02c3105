/* Torque's and PBS's pbsdsh. No hook reaches its tasks, as it passes on no variables. */
#include "mpi/launcher.h"

static const struct launcher_option options[] = {
    {"version", 0, ROLE_ASKS, NULL},
    {"c", 1, ROLE_RANKS, NULL},
    {"n h", 1, ROLE_MOVES, NULL},
    {"u", 0, ROLE_RANKS_PER_HOST, "1"},
    {"e", 1, ROLE_OTHER, NULL},
    {"o s v E", 0, ROLE_OTHER, NULL},
    {0},
};

static const struct syntax syntax = {.options = options};

static void read_line(struct cmdline *line, char **command)
{
    cmdline_read(line, command, &syntax);
    /* A colon is only one of the program's arguments. */
    line->segment_count = 1;
}

static bool recognises(const struct launcher_file *file)
{
    return equal(file->name, "pbsdsh");
}

static void unbind(struct changes *changes)
{
    (void)changes;
}

const struct mpi mpi_pbsdsh = {
    .name = "pbsdsh",
    .recognises = recognises,
    .read_line = read_line,
    .syntax = &syntax,
    .host_variables = "",
    .unbind = unbind,
    .takes_agent_as_program = true,
};
