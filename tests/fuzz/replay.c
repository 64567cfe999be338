// SPDX-License-Identifier: GPL-2.0-or-later
/* Gives a target the files that are named, in a build without libFuzzer. */
#include <fcntl.h>

#include "base/io.h"
#include "fuzz/fuzz.h"

int main(int argc, char **argv)
{
	AUTO_CLOSE int start_fd = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	fuzz_begin();
	for (int i = 1; i < argc; i++) {
		AUTO_CLOSE int fd = openat(start_fd, argv[i], O_RDONLY | O_CLOEXEC);
		AUTO_BUF input = { 0 };

		fprintf(stderr, "replaying %s\n", argv[i]);
		REQUIRE(fd >= 0 && !io_read_fd(fd, GIB, &input));
		fuzz_one(input.data, input.size);
	}
	fuzz_end();
	return 0;
}
