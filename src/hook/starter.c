/*
 * What hooks run in pbspin's place. A rank's LD_PRELOAD may hold a tool that loads only beside
 * libmpi, and would keep pbspin from starting. This program is static, so nothing is loaded into
 * it. It hides the variable and execs pbspin, which puts it back.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hook/names.h"

static void rename_variable(const char *from, const char *to)
{
    const size_t length = strlen(from);
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, from, length) == 0)
            memcpy(*variable, to, length);
}

int main(int argc, char **argv)
{
    /* In the build directory, and in an installation. */
    static const char *const places[] = {"pbspin", "../../bin/pbspin"};
    char path[PATH_MAX + sizeof "../../bin/pbspin"] = "";
    char *slash = readlink("/proc/self/exe", path, PATH_MAX) > 0 ? strrchr(path, '/') : nullptr;

    rename_variable("LD_PRELOAD=", HIDDEN_PRELOAD "=");
    for (size_t i = 0; slash && i < sizeof places / sizeof *places; i++) {
        memcpy(slash + 1, places[i], strlen(places[i]) + 1);
        execv(path, argv);
    }

    /* The job goes on without pbspin, and without the hooks that would lead back here. */
    rename_variable(HIDDEN_PRELOAD "=", "LD_PRELOAD=");
    unsetenv(AGENT_VARIABLE);
    unsetenv(PREFIX_VARIABLE);
    const char *file = nullptr;
    bool site = false;
    int word = 1;
    for (; word < argc && strcmp(argv[word], "--") != 0; word++) {
        site |= strcmp(argv[word], "--site") == 0;
        if (strncmp(argv[word], "--from-file=", strlen("--from-file=")) == 0)
            file = strchr(argv[word], '=') + 1;
    }
    if (!site)
        fputs("pbspin: not pinning: pbspin is missing on this host; install it at the same path on "
              "all\n",
              stderr);
    if (word + 1 < argc)
        execvp(file ? file : argv[word + 1], argv + word + 1);
    return 127;
}
