/* Executable files: finding them, looking at them without running them, and running them. */
#pragma once

/* Looks through a PATH-like list as execvp() would, null being PATH itself. Null if not found. */
const char *program_find(const char *name, const char *search_path);

/* The start of a "#!" file's text, or null for any other file. */
const char *program_script_text(const char *path);

/* "static", "setuid" or the like for a program that LD_PRELOAD can't reach; else null. */
const char *program_preload_obstacle(const char *path);

/* Whether it, or a library that it names, links an OpenMP runtime. */
bool program_uses_openmp(const char *path);

/*
 * Keeps a write past the file-size limit from killing pbspin. program_exec() gives the program the
 * signal handling that pbspin was started with.
 */
void program_survive_size_limit(void);

/* Runs `file` with `argv`, or exits as env(1) does. */
[[noreturn]] void program_exec(const char *file, char **argv);

/* A started program's argv, less the interpreter that the kernel puts in front of a script. */
char **program_own_words(const char *file, char **argv);

/* The path by which to run the `file` that the preload library names. Null stays null. */
const char *program_caught(const char *file);
