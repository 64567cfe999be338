// SPDX-License-Identifier: GPL-2.0-or-later
/* The ways in which tasks begin and end. usage: life SCENARIO [ARGUMENT] */
#include <dlfcn.h>
#include <linux/sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "workload.h"

#define SELF "/proc/self/exe"
#define WORKERS 8

static const char *argument;
static atomic_bool go;
static pthread_t main_thread;
static pthread_barrier_t barrier;

static NOINLINE void life_burn(void)
{
	burn_us(100000);
}

static void *spin(void *unused)
{
	prctl(PR_SET_NAME, "spinner");
	while (!go)
		;
	life_burn();
	return unused;
}

static void spinners(void)
{
	pthread_t workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_thread(spin, 0);
	checkpoint("ready");
	go = 1;
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
}

static void marks(void)
{
	mark_many(atol(argument), 10);
}

/* A tid of 0 leaves the choice to the kernel. */
static pid_t clone3_marker(long owner, pid_t tid)
{
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = tid ? (unsigned long)&tid : 0,
				   .set_tid_size = !!tid };
	pid_t child = syscall(SYS_clone3, &args, sizeof(args));

	CHECK(child >= 0);
	if (!child) {
		mark_many(owner, 10);
		_exit(0);
	}
	CHECK(waitpid(child, NULL, 0) == child);
	return child;
}

/* Its marks come after both its parent and its grandparent have exited. */
static void start_daemon(long owner)
{
	int ancestors[2];
	char byte;

	CHECK(!pipe(ancestors));
	if (fork())
		return;
	setsid();
	if (!fork()) {
		close(ancestors[1]);
		CHECK(!read(ancestors[0], &byte, 1));
		mark_many(owner, 10);
	}
	_exit(0);
}

/* Seven processes in all, of which five make marks. */
static void family(void)
{
	pid_t child;

	checkpoint("ready");
	if (!fork()) {
		mark_many(1, 10);
		_exit(0);
	}
	if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		execl(SELF, "life", "marks", "2", NULL);
		_exit(99);
	}
	CHECK(!posix_spawn(&child, SELF, NULL, NULL, (char *[]){ "life", "marks", "3", NULL },
			   environ));
	clone3_marker(4, 0);
	start_daemon(5);
	wait_for_children();
}

static void reuse(void)
{
	clone3_marker(2, clone3_marker(1, 0));
}

static void *outlive_main(void *attach_after)
{
	void (*plugin_burn)(void);
	void *plugin;

	pthread_join(main_thread, NULL);
	if (attach_after)
		checkpoint("ready");
	life_burn();
	plugin = dlopen(argument, RTLD_NOW);
	CHECK(plugin);
	plugin_burn = dlsym(plugin, "plugin_burn");
	CHECK(plugin_burn);
	plugin_burn();
	return NULL;
}

static void main_exits_late(void)
{
	start_thread(outlive_main, 0);
	checkpoint("ready");
	pthread_exit(NULL);
}

static void main_exits_early(void)
{
	start_thread(outlive_main, 1);
	pthread_exit(NULL);
}

static void *mark_then_exec(void *owner)
{
	pthread_barrier_wait(&barrier);
	mark_many((long)owner, 10);
	pthread_barrier_wait(&barrier);
	if ((long)owner == 3)
		CHECK(!execlp("swarm", "swarm", "-h", "-o", "5", "-m", "10", "-c", "100000", NULL));
	pause();
	return NULL;
}

static void third_execs(void)
{
	pthread_barrier_init(&barrier, NULL, 4);
	for (long owner = 2; owner <= 4; owner++)
		start_thread(mark_then_exec, owner);
	checkpoint("ready");
	mark_then_exec((void *)1);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "spinners", spinners },
		{ "marks", marks },
		{ "family", family },
		{ "reuse", reuse },
		{ "main-exits-late", main_exits_late },
		{ "main-exits-early", main_exits_early },
		{ "third-execs", third_execs },
	};

	CHECK(argc > 1);
	argument = argv[2];
	main_thread = pthread_self();
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].run();
			return 0;
		}
	}
	return 99;
}
