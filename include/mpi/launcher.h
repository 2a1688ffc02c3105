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
    const struct launcher_file *file; /* null if the launcher is hidden */
    const char *host;                 /* this host, as the launcher knows it */
    bool for_shell;                   /* the variables will outlive pbspin's file descriptors */
};

/* How a launcher is told which hosts to use. */
enum host_form {
    HOSTS_FIXED,    /* it can't be */
    HOSTS_LIST,     /* "a:2,b:4" behind its option */
    HOSTS_LISTS,    /* the same, in each part of the line */
    HOSTS_FILE,     /* a file with a line for each rank, behind its option */
    HOSTS_NODE_FILE /* such a file in place of the job's node file */
};

/* Lists of names are as is_among() takes them. A `file` is null if the launcher is hidden. */
struct mpi {
    const char *name;
    bool (*recognises)(const struct launcher_file *file);
    void (*read_line)(struct cmdline *line, char **command); /* null if `syntax` says it all */
    const struct syntax *syntax;
    /* What the user has set in its files, as NAME=VALUE. May be null. */
    struct words (*inherited)(void);
    const char *host_variables; /* give it hosts behind the command line's back; may be null */
    enum host_form host_form;
    const char *hosts_option;
    const char *per_host_option; /* what a remedy puts before the ranks for each host */
    bool binds_nothing;          /* by default */
    bool stays_here;             /* it starts ranks on its own host only */
    bool gpu_by_local_rank;      /* its ranks usually take the GPU that has their local number */
    bool daemon_per_run;         /* a host that returns in the list gets a second daemon */

    /* Gives it fixed CPU sets. Returns why it can't take them, having changed nothing, or null. */
    const char *(*export_plan)(struct changes *changes, const struct plan *plan,
                               const struct export_context *context);
    bool plan_can_stop_job; /* so it is exported only under --no-agent */

    /* The settings, as changes_add_settings() takes them, that switch its own binding off. */
    const char *unbinding;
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
    const char *hook_needs;      /* settings without which no hook fires; null for most */

    /* Inside a pinned rank: keeps the MPI's library from binding again. */
    void (*settle_rank)(struct changes *changes);
    /* Where it looks for a rank's program, if not just in PATH. */
    const char *(*find_program)(const char *name);
    const char *rank_markers; /* by which its ranks are told from those of other launchers */
};

extern const struct mpi mpi_intel, mpi_intel4, mpi_openmpi4, mpi_openmpi5, mpi_mpich, mpi_mvapich,
    mpi_mvapich_rsh, mpi_pals, mpi_mpt, mpi_pbsdsh, mpi_torchrun;

/* Every MPI, ending in null. */
extern const struct mpi *const mpis[];

/* Null if there is none by that name. */
const struct mpi *mpi_named(const char *name);

void mpi_read_line(const struct mpi *mpi, struct cmdline *line, char **command);

struct launcher {
    const struct mpi *mpi;            /* null if it can't be told */
    const struct launcher_file *file; /* null unless the command is that MPI's launcher */
    struct cmdline line;              /* empty without `file` */
    bool foreign;                     /* the command is a launcher, but none that pbspin knows */
};

/*
 * Tells the MPI without running it. `path` is the command's file, or null to look it up. `name` is
 * that of --mpi, or null.
 */
struct launcher launcher_identify(char **command, const char *path, const char *name);

/* A setting in the environment or the user's files that binds or maps the ranks, or null. */
const char *launcher_inherited_binding(const struct launcher *launcher);

/* Drops the inherited bindings that the launcher would follow, with notes; any, if it is hidden. */
void launcher_drop_bindings(const struct launcher *launcher, struct changes *changes,
                            struct messages *messages);

bool launcher_has_sibling(const struct launcher_file *file, const char *name);

/* Switches off the binding of an MPI, or with null of all those that hooks reach. */
void mpi_unbind(const struct mpi *mpi, struct changes *changes);

/* Takes the CPU sets out of a pinned rank, which can't tell to which MPI it belongs. */
void mpis_settle_rank(struct changes *changes);

/*
 * Keeps the threads that an MPI binds by itself inside `domain`, unless the user has named CPUs of
 * the `share` for them. The host has so many `ranks`.
 */
void mpis_confine_threads(hwloc_const_bitmap_t domain, hwloc_const_bitmap_t share, size_t ranks,
                          struct changes *changes, struct messages *messages);

/* Shared by the launchers that descend from MPICH's Hydra. */
void hydra_read_line(struct cmdline *line, char **command);
extern const struct syntax hydra_syntax;
struct words hydra_inherited(void);

/* Whether Intel MPI's variables select the DAPL fabric. */
bool intel_selects_dapl(void);
