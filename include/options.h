/* The command line, and the part of it that the first host hands to the agents. */
#pragma once

#include "base/set.h"
#include "base/text.h"

enum mode { MODE_LAUNCH, MODE_ENV, MODE_DRY_RUN, MODE_RANK, MODE_CHECK, MODE_PROBE, MODE_VERIFY };
enum shell { SHELL_SH, SHELL_CSH };
enum memory_policy { MEMORY_DEFAULT, MEMORY_BIND, MEMORY_INTERLEAVE };

/* What only the first host knows. It rides in the agent's arguments, as --from-NAME=VALUE. */
enum origin {
    ORIGIN_HOST,
    ORIGIN_RECORD,    /* PBSPIN_RECORD_DIR */
    ORIGIN_JOB,       /* this and the rest hold for that one job */
    ORIGIN_GROUP,     /* the job's level of the cgroup path */
    ORIGIN_MASK,      /* an affinity mask that narrows the first host's share */
    ORIGIN_UNPINNED,  /* "shared" for a job that nobody may pin, "user" where the user does */
    ORIGIN_THREADS,   /* OMP_NUM_THREADS */
    ORIGIN_NCPUS,     /* NCPUS, unless the user chose the thread count */
    ORIGIN_SEGMENTS,  /* each rank's thread count, where colon segments differ */
    ORIGIN_GPU_FILES, /* Torque's grants for every host */
    ORIGIN_GPU_LISTS, /* tells the first host's CUDA_VISIBLE_DEVICES and the like from a host's own
                       */
    ORIGIN_COUNT,
};

struct numbers {
    size_t *at;
    size_t count;
};

struct options {
    enum mode mode;
    enum shell shell;
    bool off, unset, json, strict, verbose, quiet, bind_threads, gpus;
    size_t ranks, threads; /* 0 when not given */
    struct numbers widths;
    hwloc_bitmap_t cpus, exclude; /* NULL when not given; "all" is a full set */
    const char *topology, *mpi;
    enum memory_policy memory;
    const char *origin[ORIGIN_COUNT];
    const char *executable; /* from the preload library: the file behind command[0] */
    char **command;         /* the operands, ending in NULL */
};

/* Reads PBSPIN_OPTIONS, the options of hooks in force, then argv. Wrong usage is fatal. */
struct options options_parse(char **argv);

/* qsub -V hands one job's hooks to the next. Drops what they say of any job but this one. */
void options_forget_other_job(struct options *options, const char *job);

/* The arguments, from "--rank" to "--", that give an agent these options. None holds a space. */
struct words options_for_agent(const struct options *options);

/* Whether a command, which may be NULL, is "pbspin --rank ...". */
bool options_is_agent(char **command);

/* As --mem takes it; NULL for the default. */
const char *memory_policy_name(enum memory_policy policy);

/* Reads "4,4,16,2". No numbers come back if one is outside `least` to `most`. */
struct numbers numbers_parse(const char *text, size_t least, size_t most);
const char *numbers_format(struct numbers numbers);
