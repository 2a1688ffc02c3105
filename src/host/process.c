#include "host/process.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

struct process process_read(pid_t pid)
{
    enum { STATE, PARENT, FLAGS = 6, USER_TIME = 11, SYSTEM_TIME, START = 19, CPU = 36 };
    constexpr unsigned long KERNEL_THREAD = 0x200000;
    const char *status = file_read(format("/proc/%d/stat", pid), 1024).chars;
    /* The program's name is in brackets, and may hold anything. */
    const char *name = status ? strchr(status, '(') : nullptr;
    const char *end = name ? strrchr(name, ')') : nullptr;
    const struct words field = words_split(end ? end + 1 : nullptr, " ");
    if (!end || field.count <= CPU)
        return (struct process){.pid = pid, .name = ""};
    return (struct process){
        .pid = pid,
        .parent = (pid_t)strtol(field.at[PARENT], nullptr, 10),
        .start = strtoull(field.at[START], nullptr, 10),
        .ticks = strtoull(field.at[USER_TIME], nullptr, 10) +
                 strtoull(field.at[SYSTEM_TIME], nullptr, 10),
        .cpu = (unsigned)strtoul(field.at[CPU], nullptr, 10),
        .name = copy_of(name + 1, (size_t)(end - name - 1)),
        .state = *field.at[STATE],
        .is_kernels = strtoul(field.at[FLAGS], nullptr, 10) & KERNEL_THREAD,
    };
}

static struct words read_strings(pid_t pid, const char *file)
{
    struct words strings = {};
    const struct text block = file_read(format("/proc/%d/%s", pid, file), 16 << 20);
    for (size_t at = 0; at < block.length; at += strlen(block.chars + at) + 1)
        words_add(&strings, block.chars + at);
    return strings;
}

struct words process_arguments(pid_t pid)
{
    return read_strings(pid, "cmdline");
}

struct words process_environment(pid_t pid)
{
    return read_strings(pid, "environ");
}

struct words process_own_environment(void)
{
    struct words environment = {};
    words_add_all(&environment, (const char *const *)environ);
    return environment;
}

const char *environment_get(struct words environment, const char *name)
{
    const size_t length = strlen(name);
    for (size_t i = 0; i < environment.count && length > 0; i++)
        if (strncmp(environment.at[i], name, length) == 0 && environment.at[i][length] == '=')
            return environment.at[i] + length + 1;
    return nullptr;
}
