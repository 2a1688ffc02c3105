/* HPE MPT, once SGI's, from its public manual. */
#include "base/bounds.h"
#include "mpi/launcher.h"

static const struct launcher_option options[] = {
    {"h help", 0, ROLE_ASKS, nullptr},
    {"n np", 1, ROLE_RANKS, nullptr},
    {"ppn perhost", 1, ROLE_RANKS_PER_HOST, nullptr},
    {"f file configfile", 1, ROLE_HOLDS_PROGRAMS, nullptr},
    {"d dir", 1, ROLE_LOCATES_PROGRAM, nullptr},
    {"p prefix a array up", 1, ROLE_OTHER, nullptr},
    {"v verbose stats spawn tv noconf", 0, ROLE_OTHER, nullptr},
    {},
};

static const struct syntax syntax = {.options = options, .reader = READ_BY_MPT};

/* mpirun also takes "HOST,HOST... [-np] COUNT PROGRAM", where the count is for each host. */
static void read_hosts(struct cmdline *line, struct segment *segment)
{
    char **word = segment->program;
    size_t each = 0;
    if (!word || strchr(*word, '/') || cmdline_find_program(line, *word) || !word[1])
        return;
    char **count = word + 1 + equal(word[1], "-np");
    if (!parse_number(*count, MAX_LOCAL_RANKS, &each))
        return;
    struct words hosts = words_split(*word, ",");
    for (size_t i = 0; i < hosts.count; i++)
        hosts.at[i] = format("%s:%zu", hosts.at[i], each);
    segment->hosts = words_join(hosts, ",");
    segment->ranks = each * hosts.count;
    segment->program = count + 1 < segment->end ? count + 1 : nullptr;
    words_add(&line->host_lists, segment->hosts);
}

static void read_line(struct cmdline *line, char **command)
{
    cmdline_read(line, command, &syntax);
    for (size_t i = 0; i < line->segment_count; i++)
        read_hosts(line, &line->segments[i]);
}

static bool recognises(const struct launcher_file *file)
{
    return is_among(file->name, "mpiexec_mpt mpiexec mpirun") &&
           launcher_has_sibling(file, "mpiexec_mpt");
}

const struct mpi mpi_mpt = {
    .name = "mpt",
    .recognises = recognises,
    .read_line = read_line,
    .syntax = &syntax,
    .host_form = HOSTS_NODE_FILE,
    .per_host_option = "-ppn",
    .unbinding = "MPI_DSM_DISTRIBUTE=0",
    .forwards_preload = true,
    /* Otherwise it starts the program once on each host, and forks the ranks from that. */
    .hook_needs = "MPI_SHEPHERD=true",
};
