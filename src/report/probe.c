#include "report/probe.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/message.h"
#include "host/affinity.h"
#include "host/program.h"
#include "host/record.h"
#include "mpi/hosts.h"
#include "mpi/launcher.h"
#include "pin/agent.h"
#include "pin/host_plan.h"
#include "pin/placement.h"

/* One write for each line, so that those of different ranks don't mix. */
static void report(const char *const *words)
{
    struct text line = {0};
    text_add(&line, REPORT_MARK "%s", percent_encode(host_name()));
    for (; *words; words++)
        text_add(&line, " %s", **words ? percent_encode(*words) : "-");
    text_add(&line, " .\n");
    print_output(line);
}

#define REPORT(...) report((const char *const[]){__VA_ARGS__, NULL})

static const char *number(size_t value)
{
    return value == UNKNOWN_RANK ? "" : format("%zu", value);
}

static void report_rank(const struct handoff *handoff, const struct rank *rank)
{
    const struct machine *machine = machine_load(NULL, false);
    hwloc_const_bitmap_t cpus = affinity_of(0);
    const struct share share = host_find(handoff, rank).share;
    REPORT("rank", number(rank->local), number(rank->global), number(rank->size), set_format(cpus),
           set_format(machine ? machine_cores_of(machine, cpus) : cpus),
           number(threads_here().count), share.held ? set_format(share.held) : "");
}

static bool lacks_dat_conf(void)
{
    const char *chosen = getenv("DAT_OVERRIDE");
    const bool found = chosen ? file_exists(chosen)
                              : file_exists("/etc/dat.conf") || file_exists("/etc/rdma/dat.conf") ||
                                    file_exists("/etc/ofed/dat.conf");
    return intel_selects_dapl() && !found;
}

static void report_host(void)
{
    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    const struct words states = file_glob("/sys/class/infiniband/*/ports/*/state");
    size_t active = 0;
    for (size_t i = 0; i < states.count; i++)
        active += equal(file_line(states.at[i]), "4: ACTIVE");
    REPORT("host", number(locked.rlim_cur >> 10),
           number(file_glob("/sys/class/infiniband/*").count), number(active),
           number(lacks_dat_conf()));
}

/* The first page holds the build id. Times would differ between copies of one file. */
static const char *stamp_of(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    const struct text start = file_read(path, 4096);
    return format("%jx", (uintmax_t)(hash_of(start.chars, start.length) + (size_t)status.st_size));
}

static void report_unresolved(const char *name, struct words lines)
{
    enum { MOST_SYMBOLS = 3 };
    size_t missing = 0;
    for (size_t i = 0; i < lines.count; i++) {
        if (strstr(lines.at[i], "=> not found")) {
            REPORT("unresolved", name,
                   format("%s is not found", words_split(lines.at[i], " ").at[0]));
            missing++;
        }
    }
    /* A missing library takes all its symbols with it. */
    for (size_t i = 0, shown = 0; missing == 0 && i < lines.count && shown < MOST_SYMBOLS; i++) {
        const char *line = lines.at[i];
        if (strstr(line, "undefined symbol") || strstr(line, " not found") ||
            strstr(line, " not defined in ") || strstr(line, "error while loading")) {
            REPORT("unresolved", name, line);
            shown++;
        }
    }
}

static void report_libraries(const char *name, const struct rank *rank)
{
    const char *path = rank_find_program(rank, name);
    if (!path) {
        REPORT("unresolved", name, "the program is not found, or not executable");
        return;
    }
    /* ldd has the loader resolve everything, and stop before any of the program's code runs. */
    setenv("LC_ALL", "C", 1);
    int status = 0;
    const char *const command[] = {"ldd", "-r", "--", path, NULL};
    char *listing = program_output(command, &status);
    for (char *tab = listing; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    if (status == EXIT_NOT_FOUND)
        REPORT("unresolved", name, "its libraries cannot be checked without ldd");
    const struct words lines = words_split(listing, "\n");
    report_unresolved(name, lines);
    for (size_t i = 0; i < lines.count; i++) {
        const char *arrow = strstr(lines.at[i], " => ");
        const char *address = arrow ? strstr(arrow, " (0x") : NULL;
        const char *target = address ? arrow + strlen(" => ") : NULL;
        const char *file = target && target < address
                               ? file_real_path(copy_of(target, (size_t)(address - target)))
                               : NULL;
        if (file)
            REPORT("library", name, words_split(lines.at[i], " ").at[0], file, stamp_of(file));
    }
}

int probe_report(const struct handoff *handoff, const char *program)
{
    const struct rank rank = rank_identify(getpid(), process_own_environment());
    report_rank(handoff, &rank);
    if (record_is_first(
            format("%d %ju %s", rank.daemon.pid, (uintmax_t)rank.daemon.start, program))) {
        report_host();
        report_libraries(program, &rank);
    }
    return EXIT_SUCCESS;
}
