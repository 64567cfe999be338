// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/test.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/vec.h"
#include "support/process.h"

static VEC(void *) kept;
static char scratch[64], caches[72], build_dir[4096], source_dir[4096];

void *test_keep(void *memory)
{
	assert_non_null(memory);
	assert_int_equal(vec_push(&kept, memory), 0);
	return memory;
}

char *test_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	assert_true(vasprintf(&text, format, args) >= 0);
	va_end(args);
	return test_keep(text);
}

char *test_built(const char *path)
{
	return test_format("%s/%s", build_dir, path);
}

char *test_source(const char *path)
{
	return test_format("%s/%s", source_dir, path);
}

/* A test program is BUILD/tests/KIND/NAME, and is started in the source directory. */
static void locate_once(void)
{
	char *self;

	if (build_dir[0])
		return;
	self = test_keep(realpath("/proc/self/exe", NULL));
	snprintf(build_dir, sizeof(build_dir), "%s", dirname(dirname(dirname(self))));
	assert_non_null(getcwd(source_dir, sizeof(source_dir)));
	setenv("PATH",
	       test_format("%s:%s/tests/workloads:%s:/usr/sbin:/sbin", build_dir, build_dir,
			   getenv("PATH")),
	       1);
	setenv("LC_ALL", "C.UTF-8", 1);
	unsetenv("HYTRACE_CACHE_SIZE");
	unsetenv("SUDO_UID");
	unsetenv("SUDO_GID");
	unsetenv("DEBUGINFOD_URLS");
	signal(SIGPIPE, SIG_IGN);
}

int test_setup(UNUSED void **state)
{
	locate_once();
	snprintf(scratch, sizeof(scratch), "/tmp/hytrace-test.XXXXXX");
	if (!mkdtemp(scratch) || chmod(scratch, 0755) || chdir(scratch))
		return -1;
	/* hytrace's cache is beside it, so that a test finds there only what it has made. */
	snprintf(caches, sizeof(caches), "%s.cache", scratch);
	if (mkdir(caches, 0700) || setenv("XDG_CACHE_HOME", caches, 1))
		return -1;
	/* Keeps perf's cache, and its settings, apart from the user's. */
	return setenv("HOME", scratch, 1);
}

int test_teardown(UNUSED void **state)
{
	process_end_all();
	vec_for_each(memory, &kept)
		free(*memory);
	vec_deinit(&kept);
	return chdir(source_dir) ?: io_remove_tree(AT_FDCWD, caches) ?: io_remove_tree(AT_FDCWD, scratch);
}

char *test_read_file(const char *path)
{
	struct buf content = { 0 };
	int ret = io_read_file(AT_FDCWD, path, 4 * GIB, &content);

	if (ret)
		fail_msg("cannot read %s: %s", path, strerror(-ret));
	return test_keep(content.data);
}

void test_write_file(const char *path, const void *data, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	assert_true(fd >= 0);
	assert_int_equal(io_write_all(fd, data, size), 0);
}

void test_skip_without(const char *feature)
{
	print_message("skipped: this kernel lacks %s\n", feature);
	skip();
}

void test_assert_contains(const char *text, const char *part, bool wanted, const char *file,
			  int line)
{
	if (!!strstr(text, part) == wanted)
		return;
	fprintf(stderr, "%s \"%s\" in:\n%.4000s\n", wanted ? "expected" : "did not expect", part,
		text);
	_fail(file, line);
}
