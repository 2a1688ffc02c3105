#include "hook/hooks.h"

#include <ctype.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "mpi/launcher.h"

/* AddressSanitizer aborts when another library is loaded before its own. */
static const char asan_option[] = "verify_asan_link_order=0";

/* Launchers split hooks at spaces, colons and semicolons, and pass them through remote shells. */
static const char *path_problem(const char *path)
{
    for (const unsigned char *next = (const unsigned char *)path; *next; next++)
        if (!isalnum(*next) && *next < 0x80 && !strchr("/._-+,=@%~", *next))
            return format("its path '%s' holds '%c', which launchers' hooks cannot carry; install "
                          "it elsewhere",
                          path, *next);
    return nullptr;
}

/* Beside the program in the build directory, and under lib/ in an installation. */
static const char *find_part(const char *program, const char *name)
{
    const char *directory = copy_of(program, (size_t)(base_name(program) - program));
    const char *beside = format("%s%s", directory, name);
    return file_exists(beside) ? beside
                               : file_real_path(format("%s../lib/pbspin/%s", directory, name));
}

struct installation installation_find(void)
{
    const char *program = file_real_path("/proc/self/exe");
    if (!program)
        return (struct installation){.problem = "it cannot find itself through /proc/self/exe"};
    const char *starter = find_part(program, STARTER_PROGRAM);
    const char *library = find_part(program, PRELOAD_LIBRARY);
    const char *problem = path_problem(program);
    return (struct installation){program, starter ? starter : program, library,
                                 problem || !library ? problem : path_problem(library)};
}

bool is_own_command(char **command, const char *mode)
{
    return command && command[0] && is_among(base_name(command[0]), "pbspin " STARTER_PROGRAM) &&
           equal(command[1], mode);
}

void hooks_reveal_preload(void)
{
    for (char **variable = environ; *variable; variable++)
        if (starts_with(*variable, HIDDEN_PRELOAD "="))
            memcpy(*variable, "LD_PRELOAD", strlen(HIDDEN_PRELOAD));
}

static void append(struct changes *changes, const char *name, const char *entry)
{
    const char *old = getenv(name);
    changes_set(changes, name, old && *old ? format("%s:%s", old, entry) : entry);
}

void hooks_add_preload(struct changes *changes, const char *library)
{
    append(changes, "LD_PRELOAD", library);
    append(changes, "ASAN_OPTIONS", asan_option);
}

/* Cuts the entry around `start` to `end` out of a variable, along with one separator. */
static void cut(struct changes *changes, const char *name, const char *start, const char *end,
                const char *separators)
{
    const char *value = changes_get(changes, name);
    while (start > value && !strchr(separators, start[-1]))
        start--;
    end += strcspn(end, separators);
    if (*end)
        end++;
    else if (start > value)
        start--;
    const char *rest = format("%.*s%s", (int)(start - value), value, end);
    changes_set(changes, name, *rest ? rest : nullptr);
}

static const char *find_in(const struct changes *changes, const char *name, const char *needle)
{
    const char *value = changes_get(changes, name);
    return value ? strstr(value, needle) : nullptr;
}

static void remove_agent(struct changes *changes, const char *name)
{
    const char *start = find_in(changes, name, " --rank --from=");
    const char *end = start;
    while (end && !(starts_with(end, " --") && strchr(" :", end[strlen(" --")])))
        end = strchr(end + 1, ' ');
    if (end)
        cut(changes, name, start, end + 1, " ;");
}

void hooks_remove(struct changes *changes)
{
    for (const struct mpi *const *mpi = mpis; *mpi; mpi++)
        if ((*mpi)->remove_guard)
            (*mpi)->remove_guard(changes);
    for (const struct mpi *const *mpi = mpis; *mpi; mpi++)
        if ((*mpi)->hook_variable)
            remove_agent(changes, (*mpi)->hook_variable);

    /* A script may have copied LD_PRELOAD into itself. */
    bool preloaded = false;
    for (const char *entry; (entry = find_in(changes, "LD_PRELOAD", PRELOAD_LIBRARY));) {
        cut(changes, "LD_PRELOAD", entry, entry, ": ");
        preloaded = true;
    }
    const char *option = preloaded ? find_in(changes, "ASAN_OPTIONS", asan_option) : nullptr;
    if (option)
        cut(changes, "ASAN_OPTIONS", option, option, ":, ");
    changes_add_settings(changes, AGENT_VARIABLE "* " PREFIX_VARIABLE "* " INHERITED_VARIABLE
                                                 "* " UNDO_VARIABLE "*");
}
