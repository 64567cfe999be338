// SPDX-License-Identifier: GPL-2.0-or-later
/* Where the agent's profiles go: a store that is well or ill, a directory, pprof and Prometheus. */
#include <signal.h>

#include "agent/parcel.h"
#include "base/clock.h"
#include "support/agent.h"
#include "support/container.h"

#define CURL "curl -sS --noproxy '*'"
#define STATUS_OF CURL " -o /dev/null -w '%%{http_code}'"

static char *busy_target(void)
{
	pid_t pid = process_pid(process_start("tenant burn 600000000"));

	/* The service is named after it, and at first it is the shell. */
	WAIT_UNTIL(!run("grep -qx tenant /proc/%d/comm", pid).status);
	return test_format("-F 199 -p %d", pid);
}

static struct agent push_to(struct store store, const char *flags)
{
	return agent_start("", test_format("%s --interval 1 --push http://127.0.0.1:%ld/ %s",
					   busy_target(), store.port, flags));
}

static void assert_all_counted(struct agent agent)
{
	assert_string_equal(
		run_ok(CURL
		       " %s/metrics | awk '/^hytrace_push_made/ { n += $2 }"
		       " /^hytrace_push_(delivered_total|dropped_total|queued) / { n -= $2 } END { print n }'",
		       agent.url),
		"0\n");
}

static void pprof_scrapes_it(UNUSED void **state)
{
	struct agent agent = agent_start("", test_format("%s --label-by pid", busy_target()));
	const char *text =
		run_ok("PPROF_TMPDIR=. go tool pprof -traces '%s/debug/pprof/profile?seconds=1'",
		       agent.url);

	assert_contains(text, "Type: cpu");
	assert_contains(text, "Duration: 1s");
	assert_contains(text, "service_name:  tenant");
	assert_contains(text, "pid:  ");
	assert_contains(text, " tenant_burn\n             main\n");
	assert_contains(text, " _start\n");
	assert_contains(
		run("go tool pprof '%s/debug/pprof/profile?seconds=1&container=wbe'", agent.url)
			.err,
		"no traced container or pod has had that name");
	assert_true(agent_metric(agent, "hytrace_whole_stacks_ratio") > 0.95);
	agent_stop(agent);
}

static char *sleeping_target(void)
{
	pid_t pid = process_pid(process_start("sleep 600"));

	WAIT_UNTIL(!run("grep -q '(sleep) S' /proc/%d/stat", pid).status);
	return test_format("--off-cpu -p %d", pid);
}

static void waits_fill_each_window_exactly(UNUSED void **state)
{
	struct agent agent = agent_start("", sleeping_target());

	assert_contains(
		run_ok("PPROF_TMPDIR=. go tool pprof -top -unit ms '%s/debug/pprof/off_cpu?seconds=1'",
		       agent.url),
		"of 1000ms total");
	agent_stop(agent);
}

static void a_profile_does_not_claim_the_time_of_attaching(UNUSED void **state)
{
	const char *target = sleeping_target();
	long start_ns = clock_now_ns();
	double untraced_ms, claimed_ms, asleep_ms;

	run_ok("hytrace agent %s -d 200ms --interval 600 --out out", target);
	untraced_ms = (double)(clock_now_ns() - start_ns) / NS_PER_MS;
	asleep_ms = atof(run_ok(
		"go tool pprof -top -unit ms out/*.off_cpu.* | sed -n 's/.* of \\(.*\\)ms total/\\1/p'"));
	claimed_ms =
		asleep_ms * 100 /
		atof(run_ok(
			"go tool pprof -top out/*.off_cpu.* | sed -n 's/^Duration.*(\\(.*\\)%%)/\\1/p'"));
	untraced_ms -= asleep_ms;
	assert_true(asleep_ms >= 200);
	assert_true(claimed_ms - asleep_ms < untraced_ms / 2);
}

static void prometheus_reads_its_metrics(UNUSED void **state)
{
	struct agent agent = agent_start("", test_format("%s --out out", busy_target()));
	const char *config = test_format(
		"scrape_configs:\n- {job_name: agent, scrape_interval: 200ms, static_configs: [targets: ['%s']]}\n",
		agent.url + strlen("http://"));
	const char *address;

	run_ok(CURL " %s/metrics | promtool check metrics", agent.url);
	test_write_file("prometheus.yml", config, strlen(config));
	address = process_expect(
		process_start(
			"prometheus --config.file prometheus.yml --storage.tsdb.path tsdb --web.listen-address 127.0.0.1:0"),
		"msg=\"Listening on\" address=");
	WAIT_UNTIL(strstr(
		run(CURL " 'http://%s/api/v1/query?query=hytrace_samples_total>0'", address).out,
		"\"job\":\"agent\""));
	agent_stop(agent);
}

static void requests_are_guarded_and_limited(UNUSED void **state)
{
	const char *target = busy_target();
	struct agent agent = agent_start("", target);
	struct process *waiting[4];

	assert_string_equal(run_ok(STATUS_OF " %s/healthz", agent.url), "200");
	assert_string_equal(run_ok(STATUS_OF " -H 'Host: evil.example' %s/metrics", agent.url),
			    "403");
	assert_string_equal(run_ok(STATUS_OF " -d x %s/metrics", agent.url), "405");
	assert_string_equal(run_ok(STATUS_OF " %s/debug/pprof/profile?seconds=301", agent.url),
			    "400");
	assert_string_equal(run_ok(STATUS_OF " %s/metrics?$(printf %%040000d 0)", agent.url),
			    "414");
	for (size_t i = 0; i < ARRAY_SIZE(waiting); i++)
		waiting[i] = process_start(
			"sh -c \"until " CURL
			" -f -o %zu.pb.gz %s/debug/pprof/profile?seconds=300; do :; done\"",
			i, agent.url);
	WAIT_UNTIL(
		!strcmp(run_ok(STATUS_OF " %s/debug/pprof/profile?seconds=1ms", agent.url),
			"429") &&
		!strcmp(run_ok(STATUS_OF " %s/debug/pprof/profile?seconds=1ms", agent.url), "429"));
	/* Those that are under way get what there is. */
	agent_stop(agent);
	for (size_t i = 0; i < ARRAY_SIZE(waiting); i++)
		assert_int_equal(process_wait(waiting[i]).status, 0);
	run_ok("go tool pprof -raw 0.pb.gz");

	assert_contains(run("hytrace agent %s --listen 0.0.0.0:0", target).err, "--listen-open");
	run_ok("printf '\\357\\273\\277Bearer sesame\\r\\n' >token");
	agent = agent_start("", test_format("%s --listen-token-file token", target));
	assert_string_equal(run_ok(STATUS_OF " %s/metrics", agent.url), "401");
	assert_string_equal(run_ok(STATUS_OF " --oauth2-bearer sesam %s/metrics", agent.url),
			    "401");
	assert_string_equal(run_ok(STATUS_OF " --oauth2-bearer sesame %s/metrics", agent.url),
			    "200");
	assert_string_equal(run_ok(STATUS_OF " %s/healthz", agent.url), "200");
	agent_stop(agent);
}

static void it_pushes_over_tls_with_a_token_that_changes(UNUSED void **state)
{
	struct store store;
	struct agent agent;
	const char *flags;

	run_ok("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=store "
	       "-addext subjectAltName=IP:127.0.0.1 -keyout key -out ca.pem && cat key ca.pem >both.pem && "
	       "echo old >token");
	store = store_start("--tls both.pem --token sesame");
	flags = test_format("%s --interval 1 --push https://127.0.0.1:%ld --token-file token",
			    busy_target(), store.port);
	agent = agent_start("", flags);
	process_expect(agent.process, "certificate");
	kill(process_pid(agent.process), SIGKILL);
	agent = agent_start("", test_format("%s --ca-file ca.pem -H 'X-Scope-OrgID: team'", flags));
	process_expect(agent.process, "HTTP 401 no token");
	run_ok("echo sesame >token");
	process_expect(store.process, "answered 200");
	assert_contains(agent_stop(agent), " pushed, 0 dropped");
	assert_string_equal(store_query("map(.tenant) | unique | join(\",\")"), "team");
	assert_contains(run_ok("go tool pprof -top store/*.pb.gz"), "tenant_burn");
	agent = agent_start("", test_format("%s --ca-file ca.pem --user me --interval 600", flags));
	WAIT_UNTIL(agent_metric(agent, "hytrace_samples_total") > 0);
	assert_contains(agent_stop(agent), "1 pushed, 0 dropped");
}

static long answered_at(struct store store, int status)
{
	return atol(process_expect(store.process, test_format("answered %d at ", status)));
}

static void a_store_that_asks_for_a_pause_gets_it(UNUSED void **state)
{
	struct store store = store_start("");
	struct agent agent;
	long refused_ns;

	run_ok("echo 429 2 >store/mood");
	agent = push_to(store, "");
	refused_ns = answered_at(store, 429);
	run_ok("rm store/mood");
	assert_true(answered_at(store, 200) - refused_ns > 1900 * (long)NS_PER_MS);
	/* What it would never take is not sent again. */
	run_ok("echo 400 >store/new && mv store/new store/mood");
	process_expect(agent.process, "has refused a profile, which is dropped: HTTP 400 not now");
	WAIT_UNTIL(agent_metric(agent, "hytrace_push_dropped_total") > 0);
	assert_all_counted(agent);
	agent_stop(agent);
}

static void a_store_that_hangs_costs_no_sample(UNUSED void **state)
{
	struct store store = store_start("");
	struct agent agent;

	run_ok("echo hang >store/mood");
	agent = push_to(store, "--out out --keep 2");
	run_ok("touch out/notes.txt");
	process_expect(store.process, "hanging");
	WAIT_UNTIL(agent_metric(agent, "hytrace_out_delivered_total") >= 3);
	assert_true(agent_metric(agent, "hytrace_push_queued") >= 3);
	assert_all_counted(agent);
	kill(process_pid(store.process), SIGKILL);
	assert_contains(agent_stop(agent), " samples, 0 lost\n");
	assert_string_equal(run_ok("ls out | sed 's/.*-//'"),
			    "tenant.cpu.pb.gz\ntenant.cpu.pb.gz\nnotes.txt\n");
}

static void keep(void *context, struct parcel *parcel)
{
	size_t *count = context;

	test_write_file(test_format("%zu.pb.gz", (*count)++), parcel->body.data, parcel->body.size);
	parcel_free(parcel);
}

static void a_large_profile_goes_in_parts(UNUSED void **state)
{
	static const struct code_object object = { "/app", "app", "", CODE_USER, 0 };
	static const struct attr_entry timer;
	struct store store = store_start("");
	AUTO(window) *window = window_new(clock_now_ns(), clock_now_ns() + NS_PER_SEC, 0);
	size_t count = 0;
	struct packing packing = { .period_ns = 1, .take = keep, .context = &count };
	struct error err;

	assert_int_equal(
		subjects_new(&(struct subject_opts){ .rest = "app" }, &packing.subjects, &err), 0);
	for (int i = 0; i < 40000; i++) {
		char name[400];
		struct function function = { .name = name, .object = &object };
		struct frame frame = { .function = &function };
		struct decoded_record record = { .event = &timer,
						 .time = window->from_ns,
						 .period = 1 };

		snprintf(name, sizeof(name), "f%0*d", i < 20000 ? 5 : 300, i);
		assert_int_equal(
			window_add(window,
				   &(struct trace_event){
					   .record = &record,
					   .stack = &(struct stack_entry){ .frame = &frame },
					   .depth = 1 }),
			0);
	}
	assert_int_equal(parcel_pack(window, &packing, &(uint64_t){ 0 }), 0);
	subjects_free(packing.subjects);
	for (size_t i = 0; i < count; i++)
		run_ok(CURL
		       " -fg --data-binary @%zu.pb.gz 'http://127.0.0.1:%ld/ingest?name=app{}&from=1&until=2&format=pprof'",
		       i, store.port);
	assert_int_equal(store_total_ns("cpu", "app"), 40000);
	assert_int_equal(atol(store_query("map(.time / 1000000 | floor) | unique | length")),
			 count);
}

static void a_unit_is_followed_and_then_forgotten(UNUSED void **state)
{
	const char *unit = cgroup_dir("/shop.service");
	long stolen = stolen_ns();
	struct agent agent;

	run_ok("mkdir %s", cgroup_dir(""));
	agent = agent_start("", test_format("--cgroup %s/ -F 499 --interval 1 --out out", unit));
	for (int i = 0; i < 3; i++)
		run_ok("mkdir -p %1$s/worker && sh -c 'echo $$ >%1$s/worker/cgroup.procs && exec tenant burn 100000' && "
		       "rmdir %1$s/worker %1$s",
		       unit);
	WAIT_UNTIL(agent_metric(agent, "hytrace_cgroups") == 0);
	agent_stop(agent);
	assert_string_equal(run_ok("ls out | sed 's/.*-//' | sort -u"), "shop.service.cpu.pb.gz\n");
	assert_in_range(
		atol(run_ok(
			"go tool pprof -top -sample_index samples out/* | sed -n 's/.* of \\(.*\\) total/\\1/p'")),
		100, 220 + (stolen_ns() - stolen) / 2000000);
}

static void a_unit_that_comes_with_the_signal_is_kept(UNUSED void **state)
{
	const char *unit = cgroup_dir("/shop.service");
	struct agent agent;

	run_ok("mkdir %s", cgroup_dir(""));
	agent = agent_start("", test_format("--cgroup %s -F 499 --out out", unit));
	kill(process_pid(agent.process), SIGSTOP);
	run_ok("mkdir %1$s && sh -c 'echo $$ >%1$s/cgroup.procs && exec tenant burn 100000'", unit);
	kill(process_pid(agent.process), SIGTERM);
	kill(process_pid(agent.process), SIGCONT);
	recorder_wait(agent.process);
	assert_string_equal(run_ok("ls out | sed 's/.*-//' | sort -u"), "shop.service.cpu.pb.gz\n");
}

static void mistakes_are_named(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "--out out", "nothing to profile" },
		{ "-p $$", "the profiles would go nowhere" },
		{ "-p $$ --container web --out out", "run two agents" },
		{ "-p $$ --push pyroscope:4040", "starts with http://" },
		{ "-p $$ --push http://me:secret@127.0.0.1:1", "--token-file" },
		{ "-p $$ --push http://127.0.0.1:1 -H 'authorization: Bearer x'", "--token-file" },
		{ "-p $$ --push http://127.0.0.1:1 --token-file wide", "UTF-16" },
		{ "-p $$ --push http://127.0.0.1:1 --token-file empty", "is empty" },
		{ "-p $$ --push http://127.0.0.1:1 --token-file two", "several words" },
		{ "-p $$ --out out --label a=b,c=d", "once for each" },
		{ "-p $$ --out out --label my-key=b", "KEY=VALUE" },
		{ "-p $$ --listen localhost", "expected a port" },
		{ "--pod web-0 --out out", "default/web-0" },
	};

	run_ok("printf 'a\\0b\\0' >wide && : >empty && printf 'a\\nb\\n' >two");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct outcome outcome = run("hytrace agent %s", cases[i][0]);

		assert_contains(outcome.err, cases[i][1]);
		assert_int_equal(outcome.status, 2);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(pprof_scrapes_it),
		TEST(waits_fill_each_window_exactly),
		TEST(a_profile_does_not_claim_the_time_of_attaching),
		TEST(prometheus_reads_its_metrics),
		TEST(requests_are_guarded_and_limited),
		TEST(it_pushes_over_tls_with_a_token_that_changes),
		TEST(a_store_that_asks_for_a_pause_gets_it),
		TEST(a_store_that_hangs_costs_no_sample),
		TEST(a_large_profile_goes_in_parts),
		CONTAINER_TEST(a_unit_is_followed_and_then_forgotten),
		CONTAINER_TEST(a_unit_that_comes_with_the_signal_is_kept),
		TEST(mistakes_are_named),
	};

	return RUN_TESTS(tests, argc, argv);
}
