// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The agent with its defaults, for $AGENT_SECONDS, while containers, binaries and processes come
 * and go. Its store is down for the third sixth of that time.
 */
#include <signal.h>

#include "base/clock.h"
#include "base/units.h"
#include "support/agent.h"
#include "support/engines.h"

#define PERIODS 6

/* Each round has a new container, whose new program has a build id of its own, and 50 processes. */
static const char churn[] =
	"i=0; while [ ! -e enough ]; do i=$((i + 1));"
	" perl -0777 -pe 's/(\\x03\\0\\0\\0GNU\\0)..../$1 . pack(\"L\", '$i')/se' root/app >new/$i;"
	" chmod +x new/$i;"
	" podman run --rm --name job-$((i % 50)) $FLAGS -v $PWD/new:/new " IMAGE
	" /new/$i burn 200000 || exit;"
	" podman exec web /app spawn /app 50 1 || exit; rm new/$i;"
	" [ $((i % 20)) = 0 ] && podman restart web; sleep 1;"
	"done >/dev/null; echo $i";

static void it_stays_small_and_counts_every_profile(UNUSED void **state)
{
	long seconds = atol(getenv("AGENT_SECONDS") ?: "1800");
	struct store store = store_start("--count-only");
	double memory[PERIODS] = { 0 }, cpu;
	struct process *churner;
	struct agent agent;
	uint64_t start_ns;
	char *said;

	podman_prepare();
	run_ok("mkdir new && podman run -d %s " IMAGE " /app idle", podman_flags("web"));
	agent = agent_start(
		seeing_only_the_test(),
		test_format("--all-containers --push http://127.0.0.1:%ld", store.port));
	setenv("FLAGS", strstr(podman_flags("jobs"), "--network"), 1);
	test_write_file("churn", churn, strlen(churn));
	churner = process_start("sh churn");
	start_ns = clock_now_ns();
	cpu = agent_metric(agent, "process_cpu_seconds_total");
	for (int i = 0; i < PERIODS; i++) {
		if (i == 2)
			kill(process_pid(store.process), SIGKILL);
		else if (i == 3)
			store = store_start(test_format("--count-only --port %ld", store.port));
		while (clock_now_ns() < start_ns + (i + 1) * seconds * NS_PER_SEC / PERIODS) {
			double now = agent_metric(agent, "process_resident_memory_bytes") / MIB;

			memory[i] = MAX(memory[i], now);
			sleep(5);
		}
		print_message("at most %.1f MiB; %.0f profiles queued\n", memory[i],
			      agent_metric(agent, "hytrace_push_queued"));
		assert_true(memory[i] < 150);
	}
	cpu = (agent_metric(agent, "process_cpu_seconds_total") - cpu) / seconds;
	run_ok("touch enough");
	print_message("%.2f%% of a CPU, %.1f%% whole stacks, %.0f unnamed, rounds: %s", 100 * cpu,
		      100 * agent_metric(agent, "hytrace_whole_stacks_ratio"),
		      agent_metric(agent, "hytrace_unnamed_containers_total"),
		      process_wait(churner).out);
	said = agent_stop(agent);
	print_message("%s", said);
	assert_contains(said, test_format(" %s pushed, 0 dropped",
					  units_count(atol(store_query("length"))).text));
	assert_true(memory[PERIODS - 1] < memory[PERIODS / 2] + 8);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { ENGINE_TEST(it_stays_small_and_counts_every_profile) };

	return RUN_TESTS(tests, argc, argv);
}
