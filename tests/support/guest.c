// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/guest.h"

#include <fcntl.h>
#include <sched.h>

#include "base/io.h"
#include "base/vec.h"

struct setting {
	const char *path, *value;
};

static VEC(struct setting) replaced;

int guest_setup(void **state)
{
	if (!strstr(test_read_file("/proc/cmdline"), " hytrace.test_vm")) {
		print_error("this test changes the whole machine; run it with `make test-vm`\n");
		return -1;
	}
	return test_setup(state);
}

static int write_setting(const char *path, const char *value)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -errno : io_write_all(fd, value, strlen(value));
}

int guest_teardown(void **state)
{
	int ret = 0;

	for (size_t i = replaced.count; i--;)
		ret |= write_setting(replaced.items[i].path, replaced.items[i].value);
	vec_deinit(&replaced);
	return test_teardown(state) ?: ret;
}

void guest_set(const char *path, long value)
{
	struct setting before = { path, test_read_file(path) };
	bool is_saved = false;

	vec_for_each(setting, &replaced)
		is_saved |= !strcmp(setting->path, path);
	if (!is_saved)
		assert_int_equal(vec_push(&replaced, before), 0);
	assert_int_equal(write_setting(path, test_format("%ld", value)), 0);
}

void guest_pin(pid_t tid, int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	assert_int_equal(sched_setaffinity(tid, sizeof(cpus), &cpus), 0);
}

void guest_burn(const struct puppet *puppet)
{
	for (int turn = 0; turn < 10; turn++)
		puppet_do(puppet, "burn 50000");
}

char *guest_folded(const char *flags)
{
	return run_ok("hytrace export --format folded %s", flags);
}

long guest_weight(const char *folded, const char *text)
{
	char *rest = test_format("%s", folded);
	long total = 0;

	for (char *line; (line = strsep(&rest, "\n")) && rest;)
		if (strstr(line, text))
			total += atol(strrchr(line, ' '));
	return total;
}
