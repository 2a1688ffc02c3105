/* Runs the unit tests, or with arguments those transcripts. Start it in the source tree's root. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "suites.h"

static char scratch_root[] = "/tmp/pbspin-tests-XXXXXX";

const char *scratch_directory(void)
{
    const char *directory = mkdtemp(format("%s/XXXXXX", scratch_root));
    ck_assert_ptr_nonnull(directory);
    return directory;
}

const char *write_file(const char *directory, const char *name, const char *content)
{
    const char *path = format("%s/%s", directory, name);
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(content, file) >= 0 && fclose(file) == 0);
    return path;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

int main(int argc, char **argv)
{
    if (!mkdtemp(scratch_root)) {
        perror(scratch_root);
        return EXIT_FAILURE;
    }
    Suite *suite = suite_create(argc > 1 ? "transcripts" : "units");
    for (int i = 1; i < argc; i++)
        add_transcript(suite, argv[i]);
    if (argc == 1) {
        TCase *units = tcase_create("units");
        tcase_set_timeout(units, 120);
        add_plan_tests(units);
        add_input_tests(units);
        add_decide_tests(units);
        add_record_tests(units);
        add_judge_tests(units);
        suite_add_tcase(suite, units);
    }

    SRunner *runner = srunner_create(suite);
    check_set_max_msg_size(1 << 20);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    const int skipped = transcript_cases_skipped();
    const int passed = srunner_ntests_run(runner) - failed - skipped;
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    srunner_free(runner);
    nftw(scratch_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    arena_release();
    return failed == 0 && passed + skipped > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
