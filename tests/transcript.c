/*
 * Transcripts test pbspin as its users meet it. A case starts at a "# title" line. A "$ " line is a
 * command, which "> " lines continue, and the lines after it are what it must print on either
 * stream. A case's commands are one bash script, run after prelude.sh in an empty directory and a
 * bare environment. Blank lines don't count. CASE=text runs only the cases with that in the title.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "suites.h"

constexpr int STATUS_SKIPPED = 77;

struct example {
    const char *title;
    struct words lines;
};

/* The script prints this line before each command, to tell their outputs apart. */
#define MARK "\036"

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
        nullptr,
    };
    const pid_t child = fork();
    if (child == 0) {
        const int fd = open(output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
        if (fd >= 0 && dup2(fd, 1) >= 0 && dup2(fd, 2) >= 0 && chdir(directory) == 0)
            execle("/bin/bash", "bash", "--norc", script, nullptr, environment);
        _exit(127);
    }
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return WEXITSTATUS(status);
}

static bool is_command(const char *line)
{
    return starts_with(line, "$ ") || starts_with(line, "> ");
}

static const char *script_of(struct words lines)
{
    struct text script = {};
    text_add(&script, "set -o pipefail\n. \"$ROOT/tests/prelude.sh\"\n"
                      "mark() { local status=$?; printf '\\n" MARK "\\n'; return $status; }\n"
                      "{\nset +o pipefail\n");
    for (size_t i = 0; i < lines.count; i++)
        if (is_command(lines.at[i]))
            text_add(&script, "%s%s\n", lines.at[i][0] == '$' ? "mark\n" : "", lines.at[i] + 2);
    text_add(&script, "} 2>&1 | tidy\n");
    return script.chars;
}

/* The transcript as it really went: each mark in the output gives way to its command. */
static const char *interleave(struct words lines, struct words output)
{
    struct words got = {};
    size_t next = 0;
    for (size_t i = 0; i < output.count; i++) {
        if (!equal(output.at[i], MARK)) {
            words_add(&got, output.at[i]);
            continue;
        }
        while (next < lines.count && !starts_with(lines.at[next], "$ "))
            next++;
        for (size_t first = next;
             next < lines.count && (next == first || starts_with(lines.at[next], "> ")); next++)
            words_add(&got, lines.at[next]);
    }
    return words_join(got, "\n");
}

START_TEST(prints_what_the_transcript_shows)
{
    const struct example *example = &examples[_i];
    const char *aside = scratch_directory();
    const char *script = write_file(aside, "script", script_of(example->lines));
    const char *path = format("%s/output", aside);
    const int status = run_script(scratch_directory(), script, path);
    const struct words output = words_split(file_read(path, 1 << 18).chars, "\n");
    if (status == STATUS_SKIPPED) {
        printf("skipped: %s (%s)\n", example->title, output.at[output.count - 1]);
        fflush(stdout);
        ++*skipped;
        return;
    }
    const char *expected = words_join(example->lines, "\n");
    const char *got = interleave(example->lines, output);
    ck_assert_msg(equal(got, expected), "%s\n--- expected\n%s\n--- got\n%s\n--- end",
                  example->title, expected, got);

    size_t commands = 0;
    for (size_t i = 0; i < example->lines.count; i++)
        commands += is_command(example->lines.at[i]);
    ck_assert_msg(commands < example->lines.count, "%s: expects nothing", example->title);
}
END_TEST

void add_transcript(Suite *suite, const char *path)
{
    if (!skipped)
        skipped = mmap(nullptr, sizeof *skipped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                       -1, 0);
    const size_t first = example_count;
    const struct words lines = words_split(file_read(path, 1 << 20).chars, "\n");
    if (lines.count == 0 || !starts_with(lines.at[0], "# ")) {
        fprintf(stderr, "%s: not a transcript\n", path);
        exit(EXIT_FAILURE);
    }
    const char *wanted = getenv("CASE");
    struct example *example = nullptr;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.at[i];
        if (starts_with(line, "# ") && wanted && !strstr(line, wanted)) {
            example = nullptr;
        } else if (starts_with(line, "# ")) {
            examples = arena_grow(examples, example_count, sizeof *examples);
            example = &examples[example_count++];
            example->title = format("%s: %s", path, line + 2);
        } else if (example) {
            words_add(&example->lines, line);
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
