/*
 * Transcripts test pbspin as its users meet it. A case starts at a "# title" line. Its "$ " and
 * "> " lines are one bash script, run after prelude.sh in an empty directory and a bare
 * environment; its other lines are what that must print, on either stream. Blank lines don't count.
 * CASE=text runs only the cases with that text in their titles.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "file.h"
#include "suites.h"

enum { STATUS_SKIPPED = 77 };

struct example {
    const char *title;
    struct words script, expected;
};

static struct example *examples;
static size_t example_count;
static int *skipped; /* shared, as Check runs each case in a process of its own */

static const char *handed_on(const char *name)
{
    return format("%s=%s", name, getenv(name) ? getenv(name) : "");
}

static int run_script(const char *directory, const char *script, const char *output)
{
    const char *const environment[] = {
        format("ROOT=%s", file_real_path(".")),
        format("BUILD=%s", file_real_path(BUILD_DIRECTORY)),
        handed_on("HOME"),
        handed_on("SIMNODE_CGROUP"),
        handed_on("MPIS"),
        handed_on("MPI_LAB"),
        NULL,
    };
    const pid_t child = fork();
    if (child == 0) {
        const int fd = open(output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
        if (fd >= 0 && dup2(fd, 1) >= 0 && dup2(fd, 2) >= 0 && chdir(directory) == 0)
            execle("/bin/bash", "bash", "--norc", script, NULL, environment);
        _exit(127);
    }
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return WEXITSTATUS(status);
}

START_TEST(prints_what_the_transcript_shows)
{
    const struct example *example = &examples[_i];
    ck_assert_msg(example->expected.count > 0, "%s: expects nothing", example->title);
    const char *aside = scratch_directory();
    const char *script = write_file(aside, "script",
                                    format("set -o pipefail\n. \"$ROOT/tests/prelude.sh\"\n"
                                           "{\nset +o pipefail\n%s\n} 2>&1 | tidy\n",
                                           words_join(example->script, "\n")));
    const char *output = format("%s/output", aside);
    const int status = run_script(scratch_directory(), script, output);
    const char *got = words_join(words_split(file_read(output, 1 << 18).chars, "\n"), "\n");
    if (status == STATUS_SKIPPED) {
        printf("skipped: %s (%s)\n", example->title, got);
        fflush(stdout);
        ++*skipped;
        return;
    }
    const char *expected = words_join(example->expected, "\n");
    ck_assert_msg(equal(got, expected), "%s\n--- expected\n%s\n--- got\n%s\n", example->title,
                  expected, got);
}
END_TEST

void add_transcript(Suite *suite, const char *path)
{
    if (!skipped)
        skipped =
            mmap(NULL, sizeof *skipped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const size_t first = example_count;
    const struct words lines = words_split(file_read(path, 1 << 20).chars, "\n");
    if (lines.count == 0 || !starts_with(lines.at[0], "# ")) {
        fprintf(stderr, "%s: not a transcript\n", path);
        exit(EXIT_FAILURE);
    }
    const char *wanted = getenv("CASE");
    struct example *example = NULL;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.at[i];
        if (starts_with(line, "# ") && wanted && !strstr(line, wanted)) {
            example = NULL;
        } else if (starts_with(line, "# ")) {
            examples = arena_grow(examples, example_count, sizeof *examples);
            example = &examples[example_count++];
            example->title = format("%s: %s", path, line + 2);
        } else if (example && (starts_with(line, "$ ") || starts_with(line, "> "))) {
            words_add(&example->script, line + 2);
        } else if (example) {
            words_add(&example->expected, line);
        }
    }
    TCase *tests = tcase_create(path);
    tcase_set_timeout(tests, 600);
    tcase_add_loop_test(tests, prints_what_the_transcript_shows, (int)first, (int)example_count);
    suite_add_tcase(suite, tests);
}

int transcript_cases_skipped(void)
{
    return skipped ? *skipped : 0;
}
