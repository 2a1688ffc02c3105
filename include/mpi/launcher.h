/* The table of operations behind which each MPI hides. A new launcher is a new file and a row. */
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

/* Lists of names are as is_among() takes them. A `file` is NULL if the launcher is hidden. */
struct mpi {
    const char *name;
    bool (*recognises)(const struct launcher_file *file);
    void (*read_line)(struct cmdline *line, char **command);
    const struct syntax *syntax;
    /* The user's settings that it reads besides plain variables, as NAME=VALUE. May be NULL. */
    struct words (*inherited)(void);
    const char *host_variables;  /* give it hosts behind the command line's back */
    const char *per_host_option; /* what a remedy puts before the ranks for each host */
    bool daemon_per_run;         /* a host that returns in the list gets a second daemon */

    /* Gives it fixed CPU sets. Returns why it can't take them, having changed nothing, or NULL. */
    const char *(*export_plan)(struct changes *changes, const struct plan *plan,
                               const struct export_context *context);
    bool plan_can_stop_job; /* so it is exported only under --no-agent */

    /* Switches its own binding off. */
    void (*unbind)(struct changes *changes);
    /*
     * Makes it start, whatever a hidden line or the site's settings ask, ranks that an agent will
     * then rebind.
     */
    void (*tolerate_binding)(struct changes *changes, const struct launcher_file *file,
                             bool hidden);

    /*
     * Has it start each rank through `agent`. Returns false if the user holds that hook. With a
     * `guard`, the ranks must start on hosts where the agent is missing too. That is shell code,
     * which takes the agent's command as "$0" "$@".
     */
    bool (*hook)(struct changes *changes, const char *agent, const struct launcher_file *file,
                 const char *guard);
    void (*remove_guard)(struct changes *changes);
    const char *hook_variable;
    bool forwards_preload;
    bool takes_agent_as_program; /* the only launcher whose arguments pbspin changes */
    const char *hook_needs;      /* settings without which no hook fires; NULL for most */

    /* Inside a pinned rank: drops the CPU sets, and keeps the MPI's library from binding again. */
    void (*settle_rank)(struct changes *changes);
    /* Where it looks for the program of a rank that has one of these markers, if not in PATH. */
    const char *(*find_program)(const char *name);
    const char *rank_markers;
};

extern const struct mpi mpi_intel, mpi_intel4, mpi_openmpi4, mpi_openmpi5, mpi_mpich, mpi_mvapich,
    mpi_mvapich_rsh, mpi_pals, mpi_mpt, mpi_pbsdsh;

/* Every MPI, ending in NULL. */
extern const struct mpi *const mpis[];

/* NULL if there is none by that name. */
const struct mpi *mpi_named(const char *name);

struct launcher {
    const struct mpi *mpi;            /* NULL if it can't be told */
    const struct launcher_file *file; /* NULL unless the command is that MPI's launcher */
    struct cmdline line;              /* empty without `file` */
    bool foreign;                     /* the command is a launcher, but none that pbspin knows */
};

/*
 * Tells the MPI without running it. `path` is the command's file, or NULL to look it up. `name` is
 * that of --mpi, or NULL.
 */
struct launcher launcher_identify(char **command, const char *path, const char *name);

/* A setting in the environment or the user's files that binds or maps the ranks, or NULL. */
const char *launcher_inherited_binding(const struct launcher *launcher);

bool launcher_has_sibling(const struct launcher_file *file, const char *name);

/* Switches off the binding of every MPI that a hook will reach, for a launcher that is hidden. */
void mpis_unbind(struct changes *changes);

/* Calls every MPI's settle_rank(), since a rank can't tell which it belongs to. */
void mpis_settle_rank(struct changes *changes);

/* Shared by the launchers that descend from MPICH's Hydra. */
void hydra_read_line(struct cmdline *line, char **command);
extern const struct syntax hydra_syntax;
struct words hydra_inherited(void);

/* Whether Intel MPI's variables select the DAPL fabric. */
bool intel_selects_dapl(void);
