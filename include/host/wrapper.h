/* Commands such as env and numactl, which take the real program as an argument. */
#pragma once

#include "base/changes.h"

enum wrapper_kind {
    WRAPPER_SETS, /* changes how the program runs, and has options that pbspin knows in full */
    WRAPPER_OTHER,
    WRAPPER_CONTAINS, /* runs it in a container */
    WRAPPER_ATTACHES, /* moves it into the job's cpuset, which resets its mask */
};

/* Lists are as is_among() takes them. */
struct wrapper {
    const char *names;
    enum wrapper_kind kind;
    const char *valued;  /* its options that take the next word */
    size_t operands;     /* its own, before the program */
    const char *binding; /* its options that choose CPUs; "*" if it always does */
};

/* Null if the command is no wrapper. */
const struct wrapper *wrapper_named(const char *command);

/* The word behind one wrapper's own, given the word that names it; `end` if there is none. */
char **wrapper_skip(char **word, char **end);

/* The word behind all the wrappers at the start of a command. `end` may be null. */
char **wrapped_program(char **word, char **end);

/* The same, but it stops at a wrapper behind which pbspin can't act, such as a container. */
char **behind_plain_wrappers(char **word);

/* What env sets among the wrappers at the start of a command, as putenv() takes it. */
struct words wrappers_settings(char **word, char **end);

/* OMP_NUM_THREADS among those, or null. */
const char *wrapped_threads(char **word, char **end);

/* Whether a program is a shell, a script or another of those that usually run further programs. */
bool is_driver(const char *command);

/* Whether the program behind a command's wrappers uses OpenMP. `word` may be null. */
bool command_uses_openmp(char **word, char **end);

/* The tool with which a command chooses CPUs, on its line or in its script; or null. */
const char *command_binder(char **word, char **end);

/* The same on its line alone. */
const char *wrappers_binder(char **word, char **end);

/* The same for a tool that resets the mask. */
const char *command_attacher(char **word, char **end);

/* Whether a command runs pbspin, on its line or in its script. `word` may be null. */
bool command_runs_pbspin(char **word, char **end);

/* If `command` starts a container, has that take the thread and device settings among `changes`. */
void pass_into_container(struct changes *changes, char **command);
