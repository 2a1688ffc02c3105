#include "pin/hooks.h"

#include <ctype.h>

#include "base/arena.h"
#include "base/file.h"
#include "mpi/rank_variables.h"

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
    return NULL;
}

struct installation installation_find(void)
{
    const char *program = file_real_path("/proc/self/exe");
    if (!program)
        return (struct installation){.problem = "it cannot find itself through /proc/self/exe"};
    const char *directory = copy_of(program, (size_t)(base_name(program) - program));
    const char *library = file_real_path(format("%s" PRELOAD_LIBRARY, directory));
    if (!library)
        library = file_real_path(format("%s../lib/pbspin/" PRELOAD_LIBRARY, directory));
    const char *problem = path_problem(program);
    return (struct installation){program, library,
                                 problem || !library ? problem : path_problem(library)};
}

const char *hooks_agent(const struct installation *installation, const struct options *options)
{
    return format("%s %s", installation->program, words_join(options_for_agent(options), " "));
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
    changes_set(changes, name, *rest ? rest : NULL);
}

static const char *find_in(const struct changes *changes, const char *name, const char *needle)
{
    const char *value = changes_get(changes, name);
    return value ? strstr(value, needle) : NULL;
}

static void remove_agent(struct changes *changes, const char *name)
{
    const char *start = find_in(changes, name, " --rank --from-host=");
    const char *end = start;
    while (end && !(starts_with(end, " --") && strchr(" :", end[strlen(" --")])))
        end = strchr(end + 1, ' ');
    if (end)
        cut(changes, name, start, end + 1, " ;");
}

void hooks_remove(struct changes *changes)
{
    static const char *const holders[] = {"I_MPI_GTOOL", "OMPI_MCA_orte_fork_agent",
                                          "PRTE_MCA_odls_base_exec_agent"};
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        remove_agent(changes, holders[i]);

    /* A script may have copied LD_PRELOAD into itself. */
    bool preloaded = false;
    for (const char *entry; (entry = find_in(changes, "LD_PRELOAD", PRELOAD_LIBRARY));) {
        cut(changes, "LD_PRELOAD", entry, entry, ": ");
        preloaded = true;
    }
    const char *option = preloaded ? find_in(changes, "ASAN_OPTIONS", asan_option) : NULL;
    if (option)
        cut(changes, "ASAN_OPTIONS", option, option, ":, ");
    changes_unset(changes, AGENT_VARIABLE "* " JOB_VARIABLE "*");
}
