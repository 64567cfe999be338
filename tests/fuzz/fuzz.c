// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/fuzz.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "symbols/elf_file.h"

#define INPUT_CPU_SECONDS 10
#define WATCHED_FDS 12

const struct buf *fuzz_proc_text;
static char scratch[PATH_MAX];
static int report_fd = STDERR_FILENO;

void fuzz_fail(const char *condition, const char *file, int line)
{
	dprintf(report_fd, "%s:%d: does not hold: %s\n", file, line, condition);
	abort();
}

static const char *confine(const char *path)
{
	return strstr(path, "..") ? "absent" : path + strspn(path, "/");
}

WRAP(int, io_open_regular, int dir_fd, const char *path)
{
	return real_io_open_regular(dir_fd, confine(path));
}

WRAP(int, io_read_file, int dir_fd, const char *path, size_t limit, struct buf *out)
{
	if (!fuzz_proc_text || !text_starts_with(path, "/proc/"))
		return real_io_read_file(dir_fd, confine(path), limit, out);
	buf_add(out, fuzz_proc_text->data, fuzz_proc_text->size);
	return 0;
}

WRAP(int, elf_file_open, const char *path, struct elf_file **out)
{
	return real_elf_file_open(confine(path), out);
}

void fuzz_write(const char *path, const void *data, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	for (const char *end = path; fd < 0 && (end = strchr(end + 1, '/'));) {
		char dir[PATH_MAX];

		snprintf(dir, sizeof(dir), "%.*s", (int)(end - path), path);
		mkdir(dir, 0700);
	}
	if (fd < 0)
		fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	REQUIRE(fd >= 0 && !io_write_all(fd, data, size));
}

void fuzz_take_output(struct buf *out)
{
	fflush(stdout);
	REQUIRE(!lseek(STDOUT_FILENO, 0, SEEK_SET) && !io_read_fd(STDOUT_FILENO, 256 * MIB, out));
	REQUIRE(!lseek(STDOUT_FILENO, 0, SEEK_SET) && !ftruncate(STDOUT_FILENO, 0));
}

static void out_of_time(UNUSED int number)
{
	abort();
}

void fuzz_begin(void)
{
	AUTO_CLOSE int output_fd = memfd_create("stdout", 0);

	report_fd = dup(STDERR_FILENO);
	snprintf(scratch, sizeof(scratch), "%s/hytrace-fuzz.XXXXXX",
		 getenv("FUZZ_SCRATCH") ?: "/tmp");
	REQUIRE(mkdtemp(scratch) && !chdir(scratch));
	REQUIRE(dup2(output_fd, STDOUT_FILENO) >= 0);
	unsetenv("DEBUGINFOD_URLS");
	signal(SIGPROF, out_of_time);
	target_prepare();
}

void fuzz_end(void)
{
	io_remove_tree(AT_FDCWD, scratch);
}

static int count_fds(void)
{
	int count = 0;

	for (int i = 1; i <= WATCHED_FDS; i++)
		count += fcntl(report_fd + i, F_GETFD) >= 0;
	return count;
}

void fuzz_one(const void *input, size_t size)
{
	/* CPU time, so that a busy or suspended machine is not taken for a hang. */
	const struct itimerval limit = { .it_value.tv_sec = INPUT_CPU_SECONDS };
	AUTO_FREE char *copy = calloc(1, size + 1);
	int fds = count_fds();

	REQUIRE(copy);
	if (!size)
		return;
	memcpy(copy, input, size);
	log_set_level(LOG_NORMAL);
	setitimer(ITIMER_PROF, &limit, NULL);
	target_run(copy[0], copy + 1, size - 1);
	setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
	REQUIRE(count_fds() == fds);
}
