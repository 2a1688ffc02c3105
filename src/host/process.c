#include "host/process.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

struct process process_read(pid_t pid)
{
    enum { STATE_FIELD = 3, PARENT_FIELD = 4, START_FIELD = 22 };
    struct process process = {.pid = pid};
    const char *status = file_read(format("/proc/%d/stat", pid), 1024).chars;
    /* The second field is the program's name, which may hold anything. */
    const char *field = status ? strrchr(status, ')') : NULL;
    for (int number = STATE_FIELD; field && (field = strchr(field + 1, ' ')); number++) {
        if (number == STATE_FIELD)
            process.state = field[1];
        else if (number == PARENT_FIELD)
            process.parent = (pid_t)strtol(field, NULL, 10);
        else if (number == START_FIELD)
            process.start = strtoull(field, NULL, 10);
    }
    return process;
}

const char *process_name(pid_t pid)
{
    const char *name = file_line(format("/proc/%d/comm", pid));
    return name ? name : "";
}

struct words process_environment(pid_t pid)
{
    struct words environment = {0};
    const struct text block = file_read(format("/proc/%d/environ", pid), 16 << 20);
    for (size_t at = 0; at < block.length; at += strlen(block.chars + at) + 1)
        words_add(&environment, block.chars + at);
    return environment;
}

struct words process_own_environment(void)
{
    struct words environment = {0};
    words_add_all(&environment, (const char *const *)environ);
    return environment;
}

const char *environment_get(struct words environment, const char *name)
{
    const size_t length = strlen(name);
    for (size_t i = 0; i < environment.count && length > 0; i++)
        if (strncmp(environment.at[i], name, length) == 0 && environment.at[i][length] == '=')
            return environment.at[i] + length + 1;
    return NULL;
}
