/* Launches side by side, on machines larger than the one that runs the tests. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "host/record.h"
#include "pin/claim.h"
#include "suites.h"

struct launches {
    const char *topology;
    size_t count, ranks;
    const char *threads, *ncpus;
    size_t reserved;
};

/* Each set of launches fills its machine. */
static const struct launches crowds[] = {
    {"pack:2 numa:1 core:12 pu:2", 12, 2, "1", nullptr, 24},
    {"pack:2 numa:1 core:12 pu:2", 12, 2, nullptr, nullptr, 24},
    {"pack:2 numa:1 core:12 pu:1", 12, 2, "24", "24", 24},
    {"pack:2 numa:2 core:50 pu:1", 50, 2, "2", nullptr, 200},
};

/* Reserves cores as a launch does, reports whether that went without a warning, and stays. */
[[noreturn]] static void launch(const struct launches *crowd, const struct resources *host,
                                int report)
{
    const struct workload workload = {.ranks = crowd->ranks,
                                      .threads = threads_parse(crowd->threads, crowd->ncpus)};
    const struct placement placement = claim_cores(host, &(struct handoff){}, &workload);
    if (write(report, messages_hold_warning(placement.messages) || record_problem() ? "n" : "y",
              1) == 1)
        pause();
    _exit(1);
}

static size_t reserved_cores(const struct machine *machine)
{
    struct reservations reservations = reservations_open((struct enclosure){});
    return machine_count_cores(machine, reservations_read(&reservations).cpus);
}

START_TEST(no_core_is_reserved_twice)
{
    const struct launches *crowd = &crowds[_i];
    const struct resources host =
        resources_find(&(struct handoff){.options.topology = crowd->topology}, nullptr);
    const char *directory = scratch_directory();
    record_use(directory, "1.server");
    int reports[2];
    ck_assert_int_eq(pipe(reports), 0);
    pid_t *children = arena_alloc(crowd->count, sizeof *children);
    for (size_t i = 0; i < crowd->count; i++) {
        children[i] = fork();
        ck_assert_int_ge(children[i], 0);
        if (children[i] == 0)
            launch(crowd, &host, reports[1]);
    }
    for (size_t i = 0; i < crowd->count; i++) {
        char answer = 0;
        ck_assert(read(reports[0], &answer, 1) == 1 && answer == 'y');
    }
    record_use(directory, "2.server");
    ck_assert_uint_eq(reserved_cores(host.machine), 0);
    record_use(directory, "1.server");

    /* The launches fill the machine, so one core reserved twice would leave another free. */
    for (size_t i = 0; i < crowd->count; i++) {
        ck_assert_uint_eq(reserved_cores(host.machine),
                          crowd->reserved / crowd->count * (crowd->count - i));
        siginfo_t ended;
        kill(children[i], SIGKILL);
        waitid(P_PID, (id_t)children[i], &ended, WEXITED | WNOWAIT);
    }
    ck_assert_uint_eq(reserved_cores(host.machine), 0);
}
END_TEST

START_TEST(old_files_are_swept_unless_locked)
{
    const char *directory = scratch_directory();
    record_use(directory, nullptr);
    for (size_t i = 0; i < 100; i++)
        close(record_open("plan", format("%zu", i)));
    ck_assert(lock_try(record_open("plan", "0"), F_WRLCK, (struct span){0, 1}));

    struct words files = file_glob(format("%s/*/*", directory));
    words_add(&files, file_glob(format("%s/*/.swept", directory)).at[0]);
    for (size_t i = 0; i < files.count; i++)
        ck_assert_int_eq(utimensat(AT_FDCWD, files.at[i], (struct timespec[2]){{1, 0}, {1, 0}}, 0),
                         0);
    record_open("plan", "new");
    ck_assert_uint_eq(file_glob(format("%s/*/*", directory)).count, 2);
}
END_TEST

START_TEST(damaged_files_read_as_empty)
{
    record_use(scratch_directory(), nullptr);
    const int fd = record_open("plan", "");
    ck_assert(record_write(fd, "a longer text") && record_write(fd, "short"));
    ck_assert_pstr_eq(record_read(fd), "short");
    ck_assert_int_eq(pwrite(fd, "x", 1, 20), 1);
    ck_assert_ptr_null(record_read(fd));
}
END_TEST

static const char *const plants[] = {"symbolic link", "open directory", "pipe"};

START_TEST(planted_directories_are_not_trusted)
{
    const char *directory = scratch_directory();
    const char *victim = scratch_directory();
    const char *path = format("%s/pbspin3-%u", directory, geteuid());
    const int planted = equal(plants[_i], "symbolic link") ? symlink(victim, path)
                        : equal(plants[_i], "pipe")        ? mkfifo(path, 0600)
                                                           : mkdir(path, 0) || chmod(path, 0777);
    ck_assert_int_eq(planted, 0);
    record_use(directory, nullptr);
    ck_assert_int_eq(record_open("cores", ""), -1);
    ck_assert_ptr_nonnull(record_problem());
    ck_assert_uint_eq(file_glob(format("%s/*", path)).count, 0);
}
END_TEST

static const char *read_word(const char *word, struct options *options)
{
    char **argv = (char *[]){"pbspin", duplicate(word), nullptr};
    return options_read_typed(options, &argv);
}

START_TEST(the_handoff_survives_its_word)
{
    const struct handoff sent = {
        .options = {.widths = numbers_parse("4,2", 1, 9), .cpus = set_full(), .strict = true},
        .host = "n1",
        .job = {.id = "7[2].a b@c=d", .mask = set_parse("0-3,8", nullptr)},
        .launch = {.action = ACTION_ASIDE, .planned_beside.cpus = set_new()},
    };
    const char *word = handoff_encode(&sent);
    struct options options = {};
    ck_assert_ptr_null(strpbrk(word, " :;$\"[]"));
    ck_assert_ptr_null(read_word(format("%s@newer=1", word), &options));
    clearenv();
    const struct handoff got = handoff_receive(options);
    ck_assert_str_eq(got.job.id, sent.job.id);
    ck_assert(got.launch.action == ACTION_ASIDE && got.launch.planned_beside.cpus);
    ck_assert_str_eq(handoff_encode(&got), word);
    ck_assert_ptr_nonnull(read_word("--from=cpus=7-4", &options));
}
END_TEST

void add_record_tests(TCase *tests)
{
    ADD_TABLE(tests, no_core_is_reserved_twice, crowds);
    tcase_add_test(tests, old_files_are_swept_unless_locked);
    tcase_add_test(tests, damaged_files_read_as_empty);
    ADD_TABLE(tests, planted_directories_are_not_trusted, plants);
    tcase_add_test(tests, the_handoff_survives_its_word);
}
