// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/kill.h"

#include <bpf/bpf.h>
#include <signal.h>
#include <unistd.h>

#include "support/puppet.h"

#define EARLY_THREADS 20L
#define EARLY_MARKS 100L
#define LATE_THREADS 600L
#define LATE_MARKS 20000L
#define LATEST_KILL_US 200000

static long script_count(const char *path, const char *text)
{
	struct outcome script = run("hytrace script %s | grep -c %s", path, text);

	return atol(script.out);
}

struct mark_owner *check_counts_agree(const char *path, long last_owner, long most_each)
{
	struct recording *recording = recording_read(path);
	struct mark_owner *owners =
		check_marks(path, (struct marks){ 0, last_owner, most_each, .may_be_lost = true });
	long total = 0;

	for (long i = 0; i <= last_owner; i++) {
		total += owners[i].found;
		if (owners[i].found)
			assert_int_equal(recording_thread(recording, owners[i].tid)->samples,
					 owners[i].found);
	}
	assert_int_equal(recording->samples, total);
	assert_int_equal(script_count(path, "lseek"), total);
	return owners;
}

static bool exists(int (*open_by_id)(uint32_t), uint32_t id)
{
	int fd = open_by_id(id);

	return fd >= 0 && !close(fd);
}

static void await_gone(const char *fdinfo, const char *key, int (*open_by_id)(uint32_t))
{
	assert_contains(fdinfo, key);
	for (const char *at = fdinfo; (at = strstr(at, key)); at++)
		WAIT_UNTIL(!exists(open_by_id, atol(at + strlen(key))));
}

void kill_and_repair(struct kill_round round)
{
	const long early = EARLY_MARKS + 10 * EARLY_THREADS;
	struct puppet puppet = puppet_start();
	struct process *recorder = recorder_start(MARKS " -g %s -p %d", round.flags, puppet.pid);
	char *fdinfo = run("cat /proc/%d/fdinfo/*", process_pid(recorder)).out;
	struct recording *before, *after;
	struct mark_owner *owners;

	print_message("seed %u, flags '%s'\n", round.seed, round.flags);
	puppet_do(&puppet, "marks 0 0 %ld", EARLY_MARKS);
	puppet_do(&puppet, "threads 1 %ld", EARLY_THREADS);
	if (round.trusts_a_second)
		sleep(1);
	else
		WAIT_UNTIL(recording_read(RECORDING)->samples == early &&
			   script_count(RECORDING, "' obey+'") == EARLY_MARKS);
	process_send(puppet.process,
		     rand_r(&round.seed) % 2
			     ? test_format("marks 0 %ld %ld\n", EARLY_MARKS, LATE_MARKS)
			     : test_format("threads %ld %ld\n", EARLY_THREADS + 1, LATE_THREADS));
	usleep(rand_r(&round.seed) % LATEST_KILL_US);
	kill(process_pid(recorder), SIGKILL);
	assert_int_equal(process_wait(recorder).status, 128 + SIGKILL);

	process_expect(puppet.process, "ok");
	assert_int_equal(process_wait(puppet.process).status, 0);
	await_gone(fdinfo, "prog_id:", bpf_prog_get_fd_by_id);
	await_gone(fdinfo, "link_id:", bpf_link_get_fd_by_id);
	await_gone(fdinfo, "map_id:", bpf_map_get_fd_by_id);

	before = recording_read(RECORDING);
	assert_false(before->finished);
	assert_contains(run_ok("hytrace info"), "unfinished");
	assert_int_equal(script_count(RECORDING, "lseek"), before->samples);
	assert_true(script_count(RECORDING, "' obey+'") >= EARLY_MARKS);

	assert_contains(run("hytrace repair").err, RECORDING " is repaired");
	after = recording_read_finished();
	assert_contains(after->notes, "was repaired");
	assert_in_range(after->samples, early, before->samples);
	assert_string_equal(recording_thread(after, puppet.pid)->comm, "puppet");
	assert_string_equal(recording_thread(after, puppet.pid)->end, "unknown");
	owners = check_counts_agree(RECORDING, EARLY_THREADS + LATE_THREADS,
				    EARLY_MARKS + LATE_MARKS);
	assert_true(owners[0].found >= EARLY_MARKS);
	for (long i = 1; i <= EARLY_THREADS; i++)
		assert_int_equal(owners[i].found, 10);
}
