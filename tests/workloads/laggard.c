// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: laggard sleeps | nested | reads FILE | locks | pool | spin | stuck | sockopt
 * Waits of known number and length, for `latency`, and calls of known outcome, for `graph`.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/mman.h>

#include "workload.h"

#define BLOCK 4096

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t quiet_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

int nap(int ms);
int descend(int depth);

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

NOINLINE int nap(int ms)
{
	usleep(ms * 1000);
	return ms > 1 ? -1 : 0;
}

static int compare(const void *left, const void *right)
{
	const long long *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Prints the median, the 99th percentile and the sum, as it has timed them itself. */
static void sleeps(void)
{
	long long times[100], sum = 0;

	for (int i = 0; i < 100; i++) {
		long long start = now_ns();

		nap(i % 5 ? 1 : 30);
		sum += times[i] = now_ns() - start;
	}
	qsort(times, 100, sizeof(*times), compare);
	printf("%lld %lld %lld\n", times[49], times[98], sum);
}

/* Each level sleeps once, so descend(n) lasts n + 1 naps. */
NOINLINE int descend(int depth)
{
	return nap(10) + (depth ? descend(depth - 1) : 0);
}

static void read_directly(const char *path)
{
	static char block[BLOCK] __attribute__((aligned(BLOCK)));
	int fd = open(path, O_RDONLY | O_DIRECT);

	CHECK(fd >= 0);
	checkpoint("ready");
	for (long i = 0; i < 100; i++)
		CHECK(pread(fd, block, BLOCK, i * BLOCK) == BLOCK);
}

static NOINLINE void *post_to_ledger(void *unused)
{
	pthread_setname_np(pthread_self(), "clerk");
	for (int i = 0; i < 20; i++) {
		pthread_mutex_lock(&ledger_lock);
		usleep(2000);
		pthread_mutex_unlock(&ledger_lock);
		usleep(100);
	}
	return unused;
}

/* It holds mmap_lock to read while it fills the pages, and the others want to write. */
static NOINLINE void *remap(void *unused)
{
	const size_t size = 8 << 20;

	pthread_setname_np(pthread_self(), "mapper");
	for (int i = 0; i < 20; i++) {
		void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

		CHECK(memory != MAP_FAILED && !munmap(memory, size));
	}
	return unused;
}

static NOINLINE void *idle(void *unused)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec++;
	pthread_mutex_lock(&quiet_lock);
	pthread_cond_timedwait(&never, &quiet_lock, &until);
	pthread_mutex_unlock(&quiet_lock);
	return unused;
}

static void *stand_by(void *unused)
{
	pthread_setname_np(pthread_self(), "spare");
	pthread_mutex_lock(&quiet_lock);
	pthread_cond_wait(&never, &quiet_lock);
	return unused;
}

static void *spin(void *unused)
{
	burn_us(100000);
	return unused;
}

/* With nothing else to do, a thread's time in the run queue is in its schedstat. */
static void *spin_and_tell(void *unused)
{
	long long ran_ns, queued_ns;
	FILE *file;

	spin(unused);
	CHECK((file = fopen("/proc/thread-self/schedstat", "r")));
	CHECK(fscanf(file, "%lld %lld", &ran_ns, &queued_ns) == 2);
	fclose(file);
	printf("%d %lld\n", gettid(), queued_ns);
	return unused;
}

static void in_threads(void *(*const *jobs)(void *), int count)
{
	pthread_t threads[8];

	for (int i = 0; i < count; i++)
		threads[i] = start_thread(jobs[i], 0);
	while (count--)
		pthread_join(threads[count], NULL);
}

static void set_options(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0), good = 60, bad = -1;

	CHECK(!setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &good, sizeof(good)));
	CHECK(setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &bad, sizeof(bad)));
	CHECK(setsockopt(-1, IPPROTO_TCP, TCP_KEEPIDLE, &good, sizeof(good)));
}

int main(int argc, char **argv)
{
	static void *(*const lockers[])(void *) = {
		post_to_ledger, post_to_ledger, post_to_ledger, remap, remap, remap, idle
	};
	const char *job = argc > 1 ? argv[1] : "";

	if (!strcmp(job, "sleeps")) {
		sleeps();
	} else if (!strcmp(job, "nested")) {
		descend(3);
	} else if (!strcmp(job, "reads") && argc > 2) {
		read_directly(argv[2]);
	} else if (!strcmp(job, "locks")) {
		in_threads(lockers, 7);
	} else if (!strcmp(job, "pool")) {
		start_thread(stand_by, 0);
		checkpoint("ready");
		in_threads(lockers, 6);
		checkpoint("done");
	} else if (!strcmp(job, "spin")) {
		in_threads((void *(*const[])(void *)){ spin, spin, spin_and_tell }, 3);
	} else if (!strcmp(job, "stuck")) {
		checkpoint("ready");
		pthread_mutex_lock(&ledger_lock);
		pthread_mutex_lock(&ledger_lock);
	} else {
		CHECK(!strcmp(job, "sockopt"));
		set_options();
	}
	return 0;
}
