// SPDX-License-Identifier: GPL-2.0-or-later
/* Java's frames, with the `java` that HYTRACE_TEST_JAVA names, or else the one on PATH. */
#include <math.h>
#include <signal.h>

#include "support/container.h"

#define FIRST_MARK "1000000"
/* So that the JVM's own stacks have every frame, and what is hot is compiled at a known moment. */
#define MARKS_FLAGS "-Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+ShowHiddenFrames"
#define UNKNOWN "[unknown Java]"

static const char *java_home(void)
{
	return run_ok("dirname $(dirname $(realpath $(command -v %s))) | tr -d '\\n'",
		      getenv("HYTRACE_TEST_JAVA") ?: "java");
}

static const char *java(const char *arguments)
{
	return test_format("%s/bin/java -XX:-UsePerfData -cp %s %s", java_home(),
			   test_built("tests/workloads/classes"), arguments);
}

static void play(struct process *jvm, const char *scene)
{
	process_send(jvm, test_format("%s\n", scene));
	process_expect(jvm, "done");
}

/*
 * Attaches to a JVM while it plays the scenes. Leaves the stack of each mark as the JVM has it in
 * the file `told`, and in the same form, with how it ends, in `seen` and `ends`.
 */
static void record_marks(const char *flags, const char *scenes)
{
	struct process *jvm =
		workload_start("%s", java(test_format(MARKS_FLAGS " %s Marks", flags)));
	struct process *recorder = recorder_start("-g " MARKS " -p %d", process_pid(jvm));
	char *left = test_format("%s", scenes), *out;

	while (left)
		play(jvm, strsep(&left, " "));
	recorder_stop(recorder);
	out = process_wait(jvm).out;
	test_write_file("out", out, strlen(out));
	run_ok("grep ^mark out >told; hytrace script --json |"
	       " jq -c 'select(.fields.offset >= " FIRST_MARK " and .fields.fd > 2 and"
	       " any(.stack[]; .symbol | IN(\"Marks.mark\", \"" UNKNOWN
	       "\")) and .fields.offset < 1010000)' >marks;"
	       "jq -r '[.stack[] | select(.kind == \"java\" and .symbol != \"[call_stub]\") |"
	       " \"\\(.symbol):\\(.line // 0)\"] | .[(map(startswith(\"Marks.mark:\")) | index(true)):] |"
	       " \"mark \" + join(\" \")' marks >seen; jq -r .stack_end marks >ends");
}

static void assert_marks_agree(void)
{
	assert_string_equal(run_ok("diff told seen | head -20"), "");
	assert_string_equal(run_ok("sort -u ends"), "whole\n");
}

static void stacks_are_the_jvms_own_in_every_tier(UNUSED void **state)
{
	record_marks("", "spelling tiers lambdas handles throughC deoptimized");
	assert_marks_agree();
	/* Several methods are in one native frame. */
	assert_contains(run_ok("hytrace export --format folded --interpreter-frames"),
			";Marks.outer;Marks.middle;Marks.inner;");
	assert_contains(run_ok("hytrace export --format folded"),
			";Native.call;Java_Native_call;jni_CallVoidMethod;");
	assert_lacks(run("hytrace report").out, "warning: process");
}

static void check_twins(const char *collector)
{
	char *told, *seen;
	long named = 0;

	record_marks(test_format("-XX:+Use%sGC -XX:CompileThresholdScaling=0.1", collector),
		     "twins");
	told = test_read_file("told");
	seen = test_read_file("seen");
	assert_int_equal(count_lines_with(seen, "mark "), count_lines_with(told, "mark "));
	/* A class that was unloaded before the recorder came to it has no names. */
	while (*told) {
		char *wanted = strsep(&told, "\n"), *found = strsep(&seen, "\n");

		if (strstr(found, UNKNOWN))
			continue;
		assert_string_equal(found, wanted);
		named++;
	}
	assert_in_range(named, 40, 80);
	run_ok("rm -r " RECORDING);
}

static void a_reused_address_never_has_an_earlier_name(UNUSED void **state)
{
	static const char *const collectors[] = { "G1", "Parallel", "Serial", "Z", "Shenandoah" };

	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++)
		check_twins(collectors[i]);
}

static void a_virtual_thread_is_whole_or_said_to_be_cut(UNUSED void **state)
{
	char *told, *seen, *ends;

	record_marks("", "virtual");
	told = test_read_file("told");
	seen = test_read_file("seen");
	ends = test_read_file("ends");
	for (int i = 0; i < 2; i++) {
		char *wanted = strsep(&told, "\n"), *found = strsep(&seen, "\n");
		char *end = strsep(&ends, "\n");

		/* The JVM leaves out the frames of the thread that carries it. */
		if (!i || !strcmp(end, "whole")) {
			assert_contains(found, wanted);
		} else {
			assert_string_equal(end, "virtual_thread");
			assert_contains(wanted, strsep(&found, "["));
		}
	}
}

static double whole_percent(void)
{
	return atof(run_ok("hytrace report --json | jq .user_stacks.whole_percent"));
}

/* Of the samples whose stacks have the pattern. */
static double count_samples(const char *pattern)
{
	return atof(
		run_ok("grep -E '%s' folded | awk '{ n += $NF } END { print n + 0 }'", pattern));
}

static void assert_shares(char *truth)
{
	char names[5][64], any[5 * 65] = "";
	double times_ns[5], all_ns = 0, all;

	run_ok("hytrace export --format folded >folded");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_int_equal(sscanf(strsep(&truth, "\n"), "%63s %lf", names[i], &times_ns[i]),
				 2);
		all_ns += times_ns[i];
		snprintf(any + strlen(any), sizeof(any) - strlen(any), "%s%s", i ? "|" : "",
			 names[i]);
	}
	all = count_samples(test_format(";(%s)[; ]", any));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		double share = 100 * count_samples(test_format(";%s[; ]", names[i])) / all;

		print_message("%s: %.1f%%, truly %.1f%%\n", names[i], share,
			      100 * times_ns[i] / all_ns);
		assert_true(fabs(share - 100 * times_ns[i] / all_ns) <= 3);
	}
	assert_true(whole_percent() >= 95);
}

static void shares_are_true_with_and_without_compilers(UNUSED void **state)
{
	assert_shares(run_ok("hytrace -F 1999 -- %s", java("Shares 100")));
	assert_true(count_samples(";Shares.inC;Native.churn;Java_Native_churn[; ]") > 0);
	assert_true(count_samples("^C2 Comp.*;CompileBroker::compiler_thread_loop;") > 0);
	assert_contains(run_ok("unshare -m perf script -i " RECORDING " -F ip,sym"),
			"Java_Native_churn");
	assert_shares(run_ok("hytrace -F 1999 -- %s", java("-Xint Shares 50")));
}

/* Without a poll in each loop, as under the serial collector, the JVM has to be asked for notes. */
static void inlined_loops_have_their_shares(UNUSED void **state)
{
	static const char *const flags[] = {
		"-XX:+UseG1GC",
		"-XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints",
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		double all;

		run_ok("hytrace -F 4999 -- %s && hytrace export --format folded >folded",
		       java(test_format("%s Inlined 60000", flags[i])));
		all = count_samples(";Inlined.all[; ]");
		assert_true(fabs(count_samples(";Inlined.all;Inlined.one[; ]") / all - 1 / 8.) <=
			    0.03);
		assert_true(fabs(count_samples(";Inlined.all;Inlined.two[; ]") / all - 2 / 8.) <=
			    0.03);
		assert_true(fabs(count_samples(";Inlined.all;Inlined.five[; ]") / all - 5 / 8.) <=
			    0.03);
	}
}

static void a_container_keeps_its_names(UNUSED void **state)
{
	char *id = container_id("1a7a");
	struct process *recorder;
	char *truth;

	container_prepare(id, "java_native", "/opt/java_native", "\"\"");
	run_ok("cp -r %2$s %1$s/rootfs/opt && jq '"
	       ".process.args = (\"/jdk/bin/java -cp /opt/classes Shares 70\" / \" \") | .mounts += ("
	       "[(\"/usr\", \"/lib\", \"/lib64\", \"/etc\" | [., .]), [\"%3$s\", \"/jdk\"]] |"
	       " map({source: .[0], destination: .[1], options: [\"bind\", \"ro\"]}))'"
	       " %1$s/config.json >config && mv config %1$s/config.json",
	       id, test_built("tests/workloads/classes"), java_home());
	recorder = recorder_start("-F 1999 --wait --container %s", id);
	truth = run_ok(RUNC " run -b %1$s %1$s", id);
	recorder_wait(recorder);
	run_ok("rm -r %s", id);
	assert_shares(truth);
}

static void waits_have_java_frames(UNUSED void **state)
{
	struct process *jvm = workload_start("%s", java("Marks"));
	struct process *recorder = recorder_start("--off-cpu -p %d", process_pid(jvm));

	play(jvm, "naps");
	play(jvm, "wakes");
	recorder_stop(recorder);
	assert_contains(run_ok("hytrace script --json | jq -r 'select(.stack_end == \"whole\") |"
			       " [.stack[].symbol] | join(\" \")' | grep 'futex.* JVM_Sleep'"),
			" java.lang.Thread.sleep Marks.naps ");
	assert_contains(run_ok("hytrace export --format folded -e hytrace:waker"),
			";Marks.wakes;java.util.concurrent.locks.LockSupport.unpark;");
	assert_contains(run_ok("hytrace report --wall --limit 0"), "Marks.naps");
}

static void snapshots_parts_and_exports_have_the_names(UNUSED void **state)
{
	static const char *const modes[][2] = { { "--overwrite", "snapshot " },
						{ "--switch-output signal", "part " } };
	struct process *jvm = workload_start("%s", java("Marks"));

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct process *recorder =
			recorder_start("%s -g " MARKS " -p %d", modes[i][0], process_pid(jvm));

		/* The second has no news of what the first has used. */
		for (int turn = 0; turn < 2; turn++) {
			char *folded;

			play(jvm, "throughC");
			kill(process_pid(recorder), SIGUSR2);
			folded = run_ok("mv %s last && hytrace export --format folded last",
					strtok(process_expect(recorder, modes[i][1]), ":"));
			assert_contains(folded, ";Marks.inner;Marks.mark;");
			assert_lacks(folded, UNKNOWN);
			run_ok("rm -rf kept && mv last kept");
		}
		recorder_stop(recorder);
		run_ok("rm -r " RECORDING "*");
	}
	process_wait(jvm);
	assert_contains(run_ok("hytrace export --format flamegraph -o - kept"),
			"<rect class=\"java");
	run_ok("hytrace export --format pprof -o - kept | zcat | grep -aq Marks.throughC");
	run_ok("hytrace export --format perfetto -o - kept | grep -aq Marks.throughC");
}

static void live_views_have_the_names(UNUSED void **state)
{
	struct process *jvm = workload_start("%s", java("Marks"));
	struct process *recorder = recorder_start("--print -g " MARKS " -p %d", process_pid(jvm));
	struct process *top;

	play(jvm, "lambdas");
	process_expect(recorder, " Marks.lambdas (Marks.java:");
	recorder_stop(recorder);
	top = process_start("hytrace top -p %d", process_pid(jvm));
	process_send(jvm, "spins\n");
	process_expect(top, "Marks.spins");
}

static void another_jvm_gets_one_note(UNUSED void **state)
{
	const char *kinds[][3] = {
		{ test_format("cp %s libjvm.so", test_built("tests/workloads/old_jvm")),
		  "HotSpot of version 11, so its stacks are native only", "an agent" },
		{ "echo 'int JVM_StartThread() { return 0; }' | gcc -shared -o libjvm.so -x c -",
		  "a JVM of another kind, so its stacks are native only", "/tmp/perf-PID.map" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct process *recorder;
		const char *notes;

		run_ok("%s", kinds[i][0]);
		recorder = process_start("hytrace -- env LD_PRELOAD=./libjvm.so sh -c 'cat | cat'");
		process_expect(recorder, kinds[i][1]);
		recorder_wait(recorder);
		notes = recording_read(RECORDING)->notes;
		assert_int_equal(count_lines_with(notes, "native only"), 1);
		assert_contains(notes, kinds[i][2]);
		run_ok("rm libjvm.so");
	}
}

static void javac_is_whole_and_named(UNUSED void **state)
{
	run_ok("hytrace -- %s/bin/javac -d . %s/*.java && hytrace export --format folded >folded",
	       java_home(), test_source("tests/workloads/java"));
	assert_true(whole_percent() >= 95);
	assert_true(count_samples(";JavaMain;.*;com.sun.tools.javac.Main.main;") >
		    0.8 * count_samples("^javac;"));
	assert_true(count_samples("unknown Java") < 0.01 * count_samples(""));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(stacks_are_the_jvms_own_in_every_tier),
		TEST(a_reused_address_never_has_an_earlier_name),
		TEST(a_virtual_thread_is_whole_or_said_to_be_cut),
		TEST(shares_are_true_with_and_without_compilers),
		TEST(inlined_loops_have_their_shares),
		CONTAINER_TEST(a_container_keeps_its_names),
		TEST(waits_have_java_frames),
		TEST(snapshots_parts_and_exports_have_the_names),
		TEST(live_views_have_the_names),
		TEST(another_jvm_gets_one_note),
		TEST(javac_is_whole_and_named),
	};

	return RUN_TESTS(tests, argc, argv);
}
