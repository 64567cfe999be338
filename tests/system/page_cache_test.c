// SPDX-License-Identifier: GPL-2.0-or-later
/* A large recording does not stay in the page cache. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "support/puppet.h"

/* A little over 4 MiB of samples, which the bridge holds however late its reader is. */
#define BURST 42000L

static long size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : status.st_size;
}

static long cached_bytes(const char *path)
{
	long size = size_of(path), page = getpagesize(), cached = 0;
	AUTO_FREE unsigned char *pages = calloc(size / page + 1, 1);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	void *mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	assert_int_equal(mincore(mapped, size, pages), 0);
	munmap(mapped, size);
	for (long i = 0; pages && i < size / page; i++)
		cached += (pages[i] & 1) * page;
	return cached;
}

static void what_has_reached_the_disk_is_dropped(UNUSED void **state)
{
	struct statfs disk;
	struct process *recorder;
	struct puppet puppet;
	const char *path;

	if (!statfs(".", &disk) && disk.f_type == TMPFS_MAGIC)
		test_skip_without("a file system with a disk for the tests' directory");
	puppet = puppet_start();
	recorder = recorder_start(MARKS " --rings never -p %d", puppet.pid);
	path = test_format(RECORDING "/data.%d", puppet.pid);
	for (long burst = 1; burst <= 6; burst++) {
		puppet_do(&puppet, "marks 0 %ld %ld", (burst - 1) * BURST, BURST);
		WAIT_UNTIL(size_of(path) >= burst * 4 * (long)MIB);
		run_ok("sync %s", path);
	}
	WAIT_UNTIL(cached_bytes(path) < 12 * (long)MIB);
	assert_int_equal(puppet_finish(&puppet, recorder)->lost, 0);
	assert_marks(RECORDING, 0, 0, 6 * BURST);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(what_has_reached_the_disk_is_dropped),
	};

	return RUN_TESTS(tests, argc, argv);
}
