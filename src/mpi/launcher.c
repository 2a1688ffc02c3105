#include "mpi/launcher.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/message.h"
#include "host/process.h"
#include "host/program.h"

/* The first row to recognise a launcher wins, and so does the first with the name given. */
const struct mpi *const mpis[] = {
    &mpi_intel, &mpi_intel4, &mpi_openmpi5, &mpi_openmpi4, &mpi_mvapich, &mpi_mvapich_rsh,
    &mpi_mpich, &mpi_pals,   &mpi_mpt,      &mpi_pbsdsh,   NULL,
};

bool launcher_has_sibling(const struct launcher_file *file, const char *name)
{
    return file_exists(format("%s/%s", file->directory, name));
}

static const struct launcher_file *locate(const char *command)
{
    const char *found = program_find(command, NULL);
    const char *path = found ? file_real_path(found) : NULL;
    path = path ? path : command;
    struct launcher_file *file = arena_alloc(1, sizeof *file);
    const char *name = base_name(path);
    *file = (struct launcher_file){path, format("%.*s.", (int)(name - path), path), name};
    return file;
}

const struct mpi *mpi_named(const char *name)
{
    const struct mpi *const *mpi = mpis;
    while (*mpi && !equal((*mpi)->name, name))
        mpi++;
    return *mpi;
}

static bool wraps_a_launcher(const struct launcher_file *file)
{
    const char *script = program_script_text(file->path);
    return script && (strstr(script, "mpirun") || strstr(script, "mpiexec"));
}

struct launcher launcher_identify(char **command, const char *path, const char *name)
{
    struct launcher launcher = {.mpi = mpi_named(name)};
    if (!command[0])
        return launcher;

    const struct launcher_file *file = locate(path ? path : command[0]);
    const struct mpi *const *recognised = mpis;
    while (*recognised && !(*recognised)->recognises(file))
        recognised++;
    if (*recognised && (!name || equal((*recognised)->name, name)))
        launcher.mpi = *recognised;

    const char *typed = base_name(command[0]);
    const bool is_launcher = *recognised || is_among(typed, "mpirun* mpiexec*");
    if (launcher.mpi && is_launcher) {
        launcher.file = file;
        launcher.mpi->read_line(&launcher.line, command);
    } else if (is_launcher || is_among(typed, "srun aprun jsrun poe")) {
        launcher.foreign = file_exists(file->path) && !wraps_a_launcher(file);
    }
    return launcher;
}

const char *launcher_inherited_binding(const struct launcher *launcher)
{
    struct words settings = process_own_environment();
    if (launcher->mpi->inherited)
        words_add_all(&settings, launcher->mpi->inherited().at);
    struct cmdline line = {0};
    for (size_t i = 0; i < settings.count; i++)
        cmdline_add_setting(&line, settings.at[i], launcher->mpi->syntax);
    return line.binds ? line.binds : line.mapping.unit != UNIT_HOST ? line.maps : line.unbinds;
}

/* Ansys Fluent binds its ranks again, under any MPI. */
static void unbind_applications(struct changes *changes)
{
    changes_set(changes, "FLUENT_AFFINITY", "0");
}

void mpis_unbind(struct changes *changes)
{
    for (const struct mpi *const *mpi = mpis; *mpi; mpi++)
        if (!(*mpi)->hook_needs)
            (*mpi)->unbind(changes);
    unbind_applications(changes);
}

void mpis_settle_rank(struct changes *changes)
{
    for (const struct mpi *const *mpi = mpis; *mpi; mpi++)
        if ((*mpi)->settle_rank)
            (*mpi)->settle_rank(changes);
    unbind_applications(changes);
}
