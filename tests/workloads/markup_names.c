// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Two threads, one after the other. The first has names that look like markup, and runs for 100 ms.
 * The second, "napper", sleeps for 200 ms in nap(), runs for 100 ms in plain_work(), and then reads
 * zeros in the kernel.
 */
#include <fcntl.h>
#include <sys/prctl.h>

#include "workload.h"

static void *marked_up(void *unused) __asm__("\"</script><img onerror=alert(1) src=x>]]>&amp;\"");

static NOINLINE void *marked_up(void *unused)
{
	prctl(PR_SET_NAME, "</script><img \xff");
	burn_us(100000);
	return unused;
}

static NOINLINE void nap(void)
{
	usleep(200000);
}

static NOINLINE void plain_work(void)
{
	burn_us(100000);
}

static NOINLINE void *napper(void *unused)
{
	static char zeros[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	prctl(PR_SET_NAME, "napper");
	nap();
	plain_work();
	for (long long end_ns = thread_cpu_ns() + 30000000; thread_cpu_ns() < end_ns;)
		CHECK(read(fd, zeros, sizeof(zeros)) > 0);
	return unused;
}

int main(void)
{
	pthread_join(start_thread(marked_up, 0), NULL);
	pthread_join(start_thread(napper, 0), NULL);
	return 0;
}
