/* Executable files: finding them, looking at them without running them, and running them. */
#pragma once

#include <stdbool.h>

/* Looks through a PATH-like list as execvp() would, NULL being PATH itself. NULL if not found. */
const char *program_find(const char *name, const char *search_path);

/* The start of a "#!" file's text, or NULL for any other file. */
const char *program_script_text(const char *path);

/* Whether it runs without the dynamic loader, out of LD_PRELOAD's reach. */
bool program_is_static(const char *path);

/* Whether it may start more ranks through MPI_Comm_spawn. */
bool program_may_spawn(const char *path);

/* Whether it is one of the usual commands that take the real program as an argument. */
bool program_is_wrapper(const char *name);

/* Whether it is a wrapper, a shell or a script, which may run anything. */
bool program_hides_another(const char *path);

/* Runs a command with no input, and returns what it printed on both streams. `status` is the
 * shell's. */
char *program_output(const char *const *command, int *status);

/* Runs `file` with `argv`, or exits as env(1) does. */
_Noreturn void program_exec(const char *file, char **argv);
