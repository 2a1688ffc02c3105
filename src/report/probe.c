#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "host/child.h"
#include "host/program.h"
#include "host/record.h"
#include "mpi/launcher.h"
#include "mpi/network.h"
#include "report/report.h"

static bool lacks_dat_conf(void)
{
    const char *chosen = getenv("DAT_OVERRIDE");
    return intel_selects_dapl() &&
           !(chosen ? file_exists(chosen) : file_glob("/etc/{,rdma/,ofed/}dat.conf").count > 0);
}

static struct readiness readiness_of_host(void)
{
    struct rlimit locked = {};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    struct readiness ready = {.known = true,
                              .locked_kib = locked.rlim_cur >> 10,
                              .rdma_devices = file_glob("/sys/class/infiniband/*").count,
                              .lacks_dat_conf = lacks_dat_conf()};
    const struct words states = file_glob("/sys/class/infiniband/*/ports/*/state");
    for (size_t i = 0; i < states.count; i++)
        ready.active_ports += equal(file_line(states.at[i]), "4: ACTIVE");
    return ready;
}

/* The first page holds the build id. Times would differ between copies of one file. */
static const char *stamp_of(const char *path)
{
    struct stat status = {};
    stat(path, &status);
    const struct text start = file_read(path, 4096);
    return format("%jx", (uintmax_t)(hash_of(start.chars, start.length) + (size_t)status.st_size));
}

static void add_unresolved(struct words *unresolved, const char *name, struct words lines)
{
    constexpr size_t MOST_SYMBOLS = 3;
    for (size_t i = 0; i < lines.count; i++)
        if (strstr(lines.at[i], "=> not found"))
            words_add(unresolved,
                      format("%s: %s is not found", name, words_split(lines.at[i], " ").at[0]));
    /* A missing library takes all its symbols with it. */
    const size_t most = unresolved->count ? 0 : MOST_SYMBOLS;
    for (size_t i = 0; i < lines.count && unresolved->count < most; i++) {
        const char *line = lines.at[i];
        if (strstr(line, "undefined symbol") || strstr(line, " not found") ||
            strstr(line, " not defined in ") || strstr(line, "error while loading"))
            words_add(unresolved, format("%s: %s", name, line));
    }
}

static void add_libraries(struct readiness *ready, const char *name, const struct rank *rank)
{
    const char *path = rank_find_program(rank, name);
    /* A script stands or falls with its interpreter, whose name may end in Windows's CR. */
    const char *script = path ? program_script_text(path) : nullptr;
    if (script && !program_find(words_split(format("%s -", script + 2), " \t\n").at[0], "."))
        words_add(&ready->unresolved,
                  format("%s: the interpreter on its first line is not found", name));
    if (!path) {
        words_add(&ready->unresolved,
                  format("%s: the program is not found, or not executable", name));
        return;
    }
    /* ldd has the loader resolve everything, and stop before any of the program's code runs. */
    setenv("LC_ALL", "C", 1);
    struct child ldd = {};
    WORDS_ADD(&ldd.command, "ldd", "-r", "--", path);
    children_run(&ldd, 1, clock_milliseconds() + 600000);
    for (char *tab = ldd.output.chars; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    const struct words lines = words_split(ldd.output.chars, "\n");
    if (ldd.status == EXIT_NOT_FOUND)
        words_add(&ready->unresolved,
                  format("%s: its libraries cannot be checked without ldd", name));
    add_unresolved(&ready->unresolved, name, lines);

    for (size_t i = 0; i < lines.count; i++) {
        const char *arrow = strstr(lines.at[i], " => ");
        const char *address = arrow ? strstr(arrow, " (0x") : nullptr;
        const char *target = address ? arrow + strlen(" => ") : nullptr;
        const char *file = target && target < address
                               ? file_real_path(copy_of(target, (size_t)(address - target)))
                               : nullptr;
        if (file)
            words_add(&ready->libraries, format("%s %s %s %s", percent_encode(name),
                                                percent_encode(words_split(lines.at[i], " ").at[0]),
                                                percent_encode(file), stamp_of(file)));
    }
}

int probe_report(const struct handoff *handoff, const char *program)
{
    const struct rank rank = rank_identify(getpid(), process_own_environment());
    const struct resources resources = resources_find(handoff, &rank);
    const struct machine *machine = resources.machine;
    const struct share share = resources.share;
    const struct enclosure enclosure =
        enclosure_decode(getenv(ENCLOSURE_VARIABLE), handoff->job.id);
    hwloc_const_bitmap_t cpus = affinity_of(0);

    struct observed_rank own = {
        .number = rank_number(&rank),
        .mask = mask_on(machine, cpus),
        .planned = enclosure.cpus && enclosure.holder == rank.top.pid
                       ? mask_on(machine, enclosure.cpus)
                       : nullptr,
        .threads = (unsigned)threads_here().count,
        .nics = handoff->options.nics ? network_selection(rank.local) : nullptr,
        .strays = share.bounds && !hwloc_bitmap_isincluded(cpus, share.held),
    };
    struct observed_host host = {
        .name = host_name(),
        .held = share.held ? mask_on(machine, share.held) : nullptr,
        .source = share.source,
        .slots = holding_here(handoff->job.holdings).slots,
        .ranks = &own,
        .rank_count = 1,
        .launch_size = rank.size,
    };
    if (record_is_first(format("%d %ju %s", rank.daemon.pid, (uintmax_t)rank.daemon.start,
                               program ? program : ""),
                        true)) {
        host.readiness = readiness_of_host();
        if (program)
            add_libraries(&host.readiness, program, &rank);
    }
    observed_print(&host);
    return EXIT_SUCCESS;
}
