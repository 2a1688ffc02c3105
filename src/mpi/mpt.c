/* HPE MPT, once SGI's, from its public manual. */
#include "mpi/launcher.h"

static const struct launcher_option options[] = {
    {"h help", 0, ROLE_ASKS, NULL},
    {"n np", 1, ROLE_RANKS, NULL},
    {"ppn", 1, ROLE_RANKS_PER_HOST, NULL},
    {"f file configfile", 1, ROLE_HOLDS_PROGRAMS, NULL},
    {"d dir", 1, ROLE_LOCATES_PROGRAM, NULL},
    {"p prefix a array up", 1, ROLE_OTHER, NULL},
    {"v verbose stats spawn tv noconf", 0, ROLE_OTHER, NULL},
    {0},
};

static const struct syntax syntax = {
    .options = options, .binding = "MPI_DSM_CPULIST MPI_DSM_OFF", .switches = "MPI_DSM_DISTRIBUTE"};

static void read_line(struct cmdline *line, char **command)
{
    cmdline_read(line, command, &syntax);
    /* mpirun also takes "HOSTS [-np] COUNT PROGRAM", which pbspin does not follow. */
    for (size_t i = 0; i < line->segment_count; i++) {
        char **word = line->segments[i].program;
        size_t count = 0;
        if (word && !strchr(*word, '/') && !cmdline_find_program(line, *word) && word[1] &&
            (equal(word[1], "-np") || parse_number(word[1], SIZE_MAX, &count))) {
            line->unknown = *word;
            line->segments[i].program = NULL;
        }
    }
}

static bool recognises(const struct launcher_file *file)
{
    return is_among(file->name, "mpiexec_mpt mpiexec mpirun") &&
           launcher_has_sibling(file, "mpiexec_mpt");
}

static void unbind(struct changes *changes)
{
    changes_unset(changes, "MPI_DSM_CPULIST*");
    changes_set(changes, "MPI_DSM_DISTRIBUTE", "0");
}

const struct mpi mpi_mpt = {
    .name = "mpt",
    .recognises = recognises,
    .read_line = read_line,
    .syntax = &syntax,
    .host_variables = "",
    .per_host_option = "-ppn",
    .unbind = unbind,
    .forwards_preload = true,
    /* Otherwise it starts the program once on each host, and forks the ranks from that. */
    .hook_needs = "MPI_SHEPHERD=true",
};
