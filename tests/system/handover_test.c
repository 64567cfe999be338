// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each hit has one owner, whatever the ring's size and however bursts, pauses, moves between CPUs
 * and stops of the recorder fall. A seed repeats the choices, but not their timing.
 */
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "support/dice.h"
#include "support/puppet.h"

#define MOST_ROUNDS_WITHOUT_RING 4
#define BURSTS 24
#define LONGEST_BURST 20000
#define LONGEST_PAUSE_US 20000

static void move_to_some_cpu(pid_t tid)
{
	cpu_set_t allowed, one;
	size_t cpu;

	assert_int_equal(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	for (cpu = dice(sysconf(_SC_NPROCESSORS_CONF)); !CPU_ISSET(cpu, &allowed);)
		cpu = (cpu + 1) % CPU_SETSIZE;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	assert_int_equal(sched_setaffinity(tid, sizeof(one), &one), 0);
}

/* It comes while the burst is under way. */
static void disturb(pid_t tid, pid_t recorder)
{
	usleep(dice_size(1000));
	switch (dice(6)) {
	case 0:
		assert_int_equal(kill(recorder, SIGSTOP), 0);
		break;
	case 1:
	case 2:
		assert_int_equal(kill(recorder, SIGCONT), 0);
		break;
	case 3:
		move_to_some_cpu(tid);
		break;
	default:
		usleep(dice_size(LONGEST_PAUSE_US));
	}
}

static void check_owners(const struct recording *recording, const pid_t *tids, const long *made)
{
	struct marks marks = { 0, PUPPET_THREADS - 1, MAX(made[0], made[1]), true };
	const struct mark_owner *owners = check_marks(RECORDING, marks);

	for (int i = 0; i < PUPPET_THREADS; i++) {
		const struct recorded_thread *thread = recording_thread(recording, tids[i]);

		assert_int_equal(thread->samples + thread->lost, made[i]);
		assert_int_equal(owners[i].found, thread->samples);
	}
}

static struct recording *play_round(void)
{
	static const char *const sizes[] = { "", "", "-m 1", "-m 2", "-m 8", "-m 64" };
	static const char *const extras[] = {
		"", "-g", "-z", "--threads=2", "--filter 'fd > 9'", "--call-graph dwarf,1024"
	};
	const char *size = DICE_PICK(sizes), *extra = DICE_PICK(extras);
	struct puppet puppet = puppet_start();
	const pid_t tids[PUPPET_THREADS] = { puppet.pid, puppet.helper_tid };
	struct process *recorder =
		recorder_start(MARKS " %s %s --bundle none --rings %s -p %d", extra, size,
			       dice(2) ? "auto" : "always", puppet.pid);
	long made[PUPPET_THREADS] = { 0 };
	struct recording *recording;

	recorder_await_rings(recorder, PUPPET_THREADS);
	for (int burst = 0; burst < BURSTS; burst++) {
		long owner = dice(PUPPET_THREADS), count = dice_size(LONGEST_BURST);

		process_send(puppet.process, test_format("%smarks %ld %ld %ld\n", owner ? "@" : "",
							 owner, made[owner], count));
		made[owner] += count;
		disturb(tids[owner], process_pid(recorder));
		process_expect(puppet.process, "ok");
	}
	/* Either the threads end on their rings, or the recording does. */
	if (dice(2))
		process_wait(puppet.process);
	else
		kill(process_pid(recorder), SIGINT);
	kill(process_pid(recorder), SIGCONT);
	recorder_wait(recorder);
	recording = recording_read_finished();
	print_message("%-6s %-24s %6ld by ring, %6ld by bridge, %6ld lost\n", size, extra,
		      recording->samples - recording->bridged, recording->bridged, recording->lost);
	check_owners(recording, tids, made);
	return recording;
}

static void each_hit_has_one_owner(UNUSED void **state)
{
	long rounds = atol(getenv("ROUNDS") ?: "0") ?: scaled(4), by_ring = 0;

	/* Some choices leave a ring nothing to do, and a round of those proves too little. */
	for (long round = 0; round < rounds || !by_ring; round++) {
		const struct recording *recording = play_round();

		by_ring += recording->samples - recording->bridged;
		assert_true(by_ring || round < MOST_ROUNDS_WITHOUT_RING);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		SEEDED_TEST(each_hit_has_one_owner),
	};

	return RUN_TESTS(tests, argc, argv);
}
