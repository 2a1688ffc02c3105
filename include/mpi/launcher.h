/* The table of operations behind which each MPI hides. A new MPI is a new file and a row. */
#pragma once

#include "base/changes.h"
#include "mpi/cmdline.h"
#include "plan/plan.h"

/* A launcher's file, with symbolic links resolved. */
struct launcher_file {
    const char *path, *directory, *name;
};

/* What an MPI may need, besides a plan, to write it down. */
struct export_context {
    const struct launcher_file *file; /* NULL if the launcher is hidden */
    const char *host;                 /* this host, as the launcher knows it */
    bool for_shell;                   /* the variables will outlive pbspin's file descriptors */
};

struct mpi {
    const char *name;
    bool (*recognises)(const struct launcher_file *file);
    void (*read_line)(struct cmdline *line, char **command);
    /* Variables that give it hosts behind the command line's back, as is_among() takes them. */
    const char *host_variables;
    bool ignores_ppn_in_job;

    /* The variables route. Returns false, having changed nothing, if it can't be told this plan. */
    bool (*export_plan)(struct changes *changes, const struct plan *plan,
                        const struct export_context *context);
    bool plan_fails_spawn; /* MPI_Comm_spawn then stops the job */

    /* Switches its own binding off. */
    void (*unbind)(struct changes *changes);
    /* Makes it start, whatever a hidden line says, ranks that an agent will then rebind. */
    void (*tolerate_hidden_binding)(struct changes *changes);
    /* Has it start each rank through `agent`. Returns false if the user holds that hook. */
    bool (*hook)(struct changes *changes, const char *agent);
    bool forwards_preload;
};

extern const struct mpi mpi_intel, mpi_intel4, mpi_openmpi4, mpi_openmpi5, mpi_mpich, mpi_mvapich,
    mpi_mvapich_rsh;

/* Every MPI, ending in NULL. */
extern const struct mpi *const mpis[];

struct launcher {
    const struct mpi *mpi;            /* NULL if it can't be told */
    const struct launcher_file *file; /* NULL unless the command is that MPI's launcher */
    struct cmdline line;              /* empty without `file` */
    bool foreign;                     /* the command is a launcher, but none that pbspin knows */
};

/* Tells the MPI without running it. `name` is that of --mpi, or NULL; a wrong one is fatal. */
struct launcher launcher_identify(char **command, const char *name);

bool launcher_has_sibling(const struct launcher_file *file, const char *name);

/* Shared by the launchers that descend from MPICH's Hydra. */
void hydra_read_line(struct cmdline *line, char **command);

/* Switches off what binds again from inside a rank, after pbspin has had its say. */
void mpi_silence_second_binders(struct changes *changes);
