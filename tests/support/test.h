/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every test program includes: cmocka, a scratch directory, and other programs to run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include "base/macros.h"

/*
 * A test that runs in an empty directory of its own. Afterwards the directory is removed, the
 * processes that the test started are ended, and all memory from this header is freed.
 */
#define TEST(function) cmocka_unit_test_setup_teardown(function, test_setup, test_teardown)
int test_setup(void **state);
int test_teardown(void **state);

/* Runs the tests; with an argument, only those that match that glob. */
#define RUN_TESTS(tests, argc, argv)                           \
	(cmocka_set_test_filter((argc) > 1 ? (argv)[1] : "*"), \
	 cmocka_run_group_tests(tests, NULL, NULL))

/* Frees memory when the test ends. Returns it. */
void *test_keep(void *memory);
char *test_format(const char *format, ...) PRINTF_LIKE(1);

/* Absolute paths: "tests/workloads/marks" in the build directory, "README.md" in the source. */
char *test_built(const char *path);
char *test_source(const char *path);

char *test_read_file(const char *path);
void test_write_file(const char *path, const void *data, size_t size);

/* Skips the test, saying which kernel feature it lacks. */
void test_skip_without(const char *feature);

#define assert_contains(text, part) test_assert_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) test_assert_contains(text, part, false, __FILE__, __LINE__)
void test_assert_contains(const char *text, const char *part, bool wanted, const char *file,
			  int line);

/*
 * Commands are sh command lines, with `hytrace` and the workloads first on PATH, in a process group
 * of their own.
 */
struct outcome {
	int status; /* the exit status, or 128 + the signal */
	char *out, *err;
};

struct outcome run(const char *format, ...) PRINTF_LIKE(1);
/* Fails the test unless the status is 0. Returns stdout. */
char *run_ok(const char *format, ...) PRINTF_LIKE(1);

/* A simple command in the background. The shell execs it, so pid is the program's own. */
struct process;
struct process *process_start(const char *format, ...) PRINTF_LIKE(1);
pid_t process_pid(const struct process *process);
/* Writes to its stdin. */
void process_send(struct process *process, const char *text);
/*
 * Waits until stdout or stderr shows text, after what earlier calls matched there, and returns the
 * rest of that line. Fails the test if the process closes both first.
 */
char *process_expect(struct process *process, const char *text);
/* Closes its stdin and waits for its end. */
struct outcome process_wait(struct process *process);
