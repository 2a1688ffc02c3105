#include "mpi/launcher.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/message.h"
#include "host/process.h"
#include "host/program.h"

/* The first row to recognise a launcher wins, and so does the first with the name given. */
const struct mpi *const mpis[] = {
    &mpi_intel, &mpi_intel4, &mpi_openmpi5, &mpi_openmpi4, &mpi_mvapich,  &mpi_mvapich_rsh,
    &mpi_mpich, &mpi_pals,   &mpi_mpt,      &mpi_pbsdsh,   &mpi_torchrun, nullptr,
};

bool launcher_has_sibling(const struct launcher_file *file, const char *name)
{
    return file_exists(format("%s/%s", file->directory, name));
}

static const struct launcher_file *locate(const char *command)
{
    const char *found = program_find(command, nullptr);
    const char *path = found ? file_real_path(found) : nullptr;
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

void mpi_read_line(const struct mpi *mpi, struct cmdline *line, char **command)
{
    if (mpi->read_line)
        mpi->read_line(line, command);
    else
        cmdline_read(line, command, mpi->syntax);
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
        mpi_read_line(launcher.mpi, &launcher.line, command);
    } else if (is_launcher || is_among(typed, "srun aprun jsrun poe")) {
        launcher.foreign = file_exists(file->path) && !wraps_a_launcher(file);
    }
    return launcher;
}

/* What the environment and the user's files would say if they stood on the line. */
static struct cmdline inherited_line(const struct mpi *mpi, bool with_variables)
{
    struct words settings = process_own_environment();
    const size_t variables = settings.count;
    if (mpi->inherited)
        words_add_all(&settings, mpi->inherited().at);
    struct cmdline line = {};
    for (size_t i = 0; i < settings.count; i++) {
        const enum effect effect =
            effect_of_setting(settings.at[i], mpi->syntax->reader | READ_BY_RANK);
        if (with_variables || i >= variables || effect == EFFECT_NONE)
            cmdline_add_setting(&line, settings.at[i], mpi->syntax);
        if (with_variables && effect_of_setting(settings.at[i], READ_BY_RANK) == EFFECT_REBINDS)
            line.binds = settings.at[i];
    }
    return line;
}

const char *launcher_inherited_binding(const struct launcher *launcher)
{
    const struct cmdline line = inherited_line(launcher->mpi, true);
    return line.binds ? line.binds : line.mapping.unit != UNIT_HOST ? line.maps : line.unbinds;
}

void launcher_drop_bindings(const struct launcher *launcher, struct changes *changes,
                            struct messages *messages)
{
    const struct mpi *mpi = launcher->mpi;
    bindings_drop(mpi ? mpi->syntax->reader : READ_BY_LAUNCHERS, changes, messages);
    /* A binding in a file or in a mapping can't be dropped, but the agent overrides it. */
    const char *other = mpi && mpi->inherited ? inherited_line(mpi, false).binds : nullptr;
    if (other)
        tell(messages, MESSAGE_REPLACED, OVERRIDES_INHERITED, other);
}

/* These libraries bind again inside the rank, under any launcher. */
#define NO_REBINDING "FLUENT_AFFINITY=0 MV2_ENABLE_AFFINITY=0 MVP_ENABLE_AFFINITY=0"

void mpi_unbind(const struct mpi *mpi, struct changes *changes)
{
    for (const struct mpi *const *each = mpis; *each; each++)
        if (mpi ? *each == mpi : !(*each)->hook_needs)
            changes_add_settings(changes, (*each)->unbinding);
    if (!mpi)
        changes_add_settings(changes, NO_REBINDING);
}

void mpis_settle_rank(struct changes *changes)
{
    bindings_drop(READ_BY_LAUNCHERS, changes, &(struct messages){});
    changes_add_settings(changes, NO_REBINDING);
    for (const struct mpi *const *mpi = mpis; *mpi; mpi++)
        if ((*mpi)->settle_rank)
            (*mpi)->settle_rank(changes);
}
