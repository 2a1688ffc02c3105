/* Launches side by side, on machines larger than the one that runs the tests. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "pin/placement.h"
#include "suites.h"

struct launches {
    const char *topology;
    size_t count, ranks;
    const char *threads, *ncpus;
    size_t reserved;
};

/* Field case 16, then fifty at once. */
static const struct launches crowds[] = {
    {"pack:2 numa:1 core:12 pu:2", 12, 2, "1", NULL, 24},
    {"pack:2 numa:1 core:12 pu:2", 12, 2, NULL, NULL, 24},
    {"pack:2 numa:1 core:12 pu:2", 12, 2, "24", "24", 24},
    {"pack:2 numa:2 core:50 pu:1", 50, 2, "2", NULL, 200},
};

/* Reserves cores as a launch does, reports whether that went without a warning, and stays. */
static _Noreturn void launch(const struct launches *crowd, const struct machine *machine,
                             const char *directory, int report)
{
    struct share share = share_of_whole(machine);
    share.cpus = share.held;
    const struct demand demand = {.ranks = crowd->ranks,
                                  .threads = threads_parse(crowd->threads, crowd->ncpus)};
    struct record record = record_open(directory, RECORD_WRITE);
    const struct placement placement =
        placement_make(machine, &share, &(struct options){0}, &demand, record_sweep(&record));
    placement_reserve(&placement, &record, (struct reservation){.holder = process_read(getpid())});
    record_close(&record);
    if (write(report, placement.warnings.count || record.problem ? "n" : "y", 1) == 1)
        pause();
    _exit(1);
}

static size_t reserved_cores(const struct machine *machine, const char *directory)
{
    struct record record = record_open(directory, RECORD_READ);
    const size_t cores = machine_count_cores(machine, record_sweep(&record).cpus);
    record_close(&record);
    return cores;
}

START_TEST(no_core_is_reserved_twice)
{
    const struct launches *crowd = &crowds[_i];
    const struct machine *machine = machine_load(crowd->topology, false);
    const char *directory = scratch_directory();
    int reports[2];
    ck_assert_int_eq(pipe(reports), 0);
    pid_t *children = arena_alloc(crowd->count, sizeof *children);
    for (size_t i = 0; i < crowd->count; i++) {
        children[i] = fork();
        ck_assert_int_ge(children[i], 0);
        if (children[i] == 0)
            launch(crowd, machine, directory, reports[1]);
    }
    for (size_t i = 0; i < crowd->count; i++) {
        char judgement = 0;
        ck_assert(read(reports[0], &judgement, 1) == 1 && judgement == 'y');
    }

    /* The launches fill the machine, so one core reserved twice would leave another free. */
    for (size_t i = 0; i < crowd->count; i++) {
        ck_assert_uint_eq(reserved_cores(machine, directory),
                          crowd->reserved / crowd->count * (crowd->count - i));
        siginfo_t ended;
        kill(children[i], SIGKILL);
        waitid(P_PID, (id_t)children[i], &ended, WEXITED | WNOWAIT);
    }
    ck_assert_uint_eq(reserved_cores(machine, directory), 0);
}
END_TEST

START_TEST(ended_launches_do_not_pile_up)
{
    const char *directory = scratch_directory();
    for (uint64_t job = 0; job < 2000; job++) {
        struct record record = record_open(directory, RECORD_WRITE);
        record_sweep(&record);
        /* A live process's number, but another's start time. */
        const struct process ended = {.pid = getppid(), .start = UINT64_MAX - job};
        record_add(&record, (struct reservation){.launch = job, .holder = ended, .reserved = "0"});
        record_save(&record);
        record_close(&record);
    }
    ck_assert_uint_eq(record_open(directory, RECORD_READ).count, 1);
}
END_TEST

static const char *const plants[] = {"symbolic link", "hard link", "open file", "pipe"};

START_TEST(planted_files_are_not_trusted)
{
    const char *directory = scratch_directory();
    const char *victim = write_file(directory, "victim", "precious");
    const char *path = format("%s/pbspin-%u", directory, geteuid());
    ck_assert_int_eq(chmod(victim, equal(plants[_i], "open file") ? 0666 : 0600), 0);
    const int planted = equal(plants[_i], "symbolic link") ? symlink(victim, path)
                        : equal(plants[_i], "hard link")   ? link(victim, path)
                        : equal(plants[_i], "open file")   ? rename(victim, path)
                                                           : mkfifo(path, 0600);
    ck_assert_int_eq(planted, 0);

    struct record record = record_open(directory, RECORD_WRITE);
    record_add(&record, (struct reservation){.cpus = "0"});
    record_save(&record);
    ck_assert_ptr_nonnull(record.problem);
    ck_assert_str_eq(file_line(file_exists(victim) ? victim : path), "precious");
}
END_TEST

void add_record_tests(TCase *tests)
{
    ADD_TABLE(tests, no_core_is_reserved_twice, crowds);
    tcase_add_test(tests, ended_launches_do_not_pile_up);
    ADD_TABLE(tests, planted_files_are_not_trusted, plants);
}
