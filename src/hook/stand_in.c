/* Seeing through wrappers/bin/mpirun, which stands in for a real launcher. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/message.h"
#include "hook/hooks.h"
#include "host/program.h"
#include "mpi/rank.h"

#define TRIED_VARIABLE "PBSPIN_TRIED"

static bool is_stand_in(const char *path)
{
    const char *script = program_script_text(path);
    return script && strstr(script, "\n# pbspin's stand-in ");
}

/* A rank that starts a launch of its own is no loop, so it gets marks of its own. */
static const char *mark_of(const char *path)
{
    const char *identity = format("%s %s", file_real_path(path), words_join(rank_settings(), " "));
    return format("%016jx,", (uintmax_t)hash_of_string(identity));
}

bool stand_in_resolve(char **command)
{
    const char *path = command[0] ? program_find(command[0], nullptr) : nullptr;
    if (!path || !is_stand_in(path))
        return false;

    /* A site's own mpirun may call the first one in PATH, which is the stand-in again. */
    const char *tried = getenv(TRIED_VARIABLE);
    tried = tried ? tried : "";
    const struct words directories = words_split(getenv("PATH"), ":");
    for (size_t i = 0; i <= directories.count; i++) {
        char *real =
            i ? format("%s/%s", directories.at[i - 1], base_name(path)) : format("%s.real", path);
        if (program_find(real, nullptr) && !is_stand_in(real) && !strstr(tried, mark_of(real))) {
            setenv(TRIED_VARIABLE, format("%s%s", tried, mark_of(real)), 1);
            command[0] = real;
            return true;
        }
    }
    say(format("no real %s in PATH, nor %s.real, for the stand-in to run", base_name(path), path));
    exit(EXIT_NOT_FOUND);
}
