#pragma once

#include <check.h>

#include "base/arena.h"

/* Runs `test` once for each row of `table`, as row _i. */
#define ADD_TABLE(tests, test, table) tcase_add_loop_test(tests, test, 0, (int)COUNT_OF(table))

void add_plan_tests(TCase *tests);
void add_input_tests(TCase *tests);
void add_decide_tests(TCase *tests);
void add_record_tests(TCase *tests);
void add_judge_tests(TCase *tests);

/* Adds the cases of a transcript file; see transcript.c. */
void add_transcript(Suite *suite, const char *path);
int transcript_cases_skipped(void);

/* A new file in `directory` that holds `content`. */
const char *write_file(const char *directory, const char *name, const char *content);
const char *scratch_directory(void);
