// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/recording.h"

#include <json.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/cleanup.h"

#define PAUSE_US 10000
#define MOST_PAUSES 3000

static long scale(void)
{
	return MAX(atol(getenv("HYTRACE_TEST_SCALE") ?: "1"), 1);
}

long scaled(long size)
{
	return MAX(size / scale(), 1);
}

long stolen_ns(void)
{
	long ticks = 0;

	assert_int_equal(
		sscanf(test_read_file("/proc/stat"), "cpu %*d %*d %*d %*d %*d %*d %*d %ld", &ticks),
		1);
	return ticks * (1000000000 / sysconf(_SC_CLK_TCK));
}

void test_pause(unsigned int attempt, const char *condition, const char *file, int line)
{
	if (attempt >= MOST_PAUSES * MIN(scale(), 4)) {
		fprintf(stderr, "gave up waiting until %s\n", condition);
		_fail(file, line);
	}
	usleep(PAUSE_US);
}

struct process *workload_await(struct process *workload)
{
	process_expect(workload, "ready");
	return workload;
}

struct process *recorder_await(struct process *recorder)
{
	process_expect(recorder, "hytrace: tracing");
	return recorder;
}

struct outcome recorder_wait(struct process *recorder)
{
	struct outcome outcome = process_wait(recorder);

	if (outcome.status) {
		fprintf(stderr, "hytrace exited with %d; stderr:\n%.8000s\n", outcome.status,
			outcome.err);
		fail();
	}
	return outcome;
}

struct outcome recorder_stop(struct process *recorder)
{
	assert_int_equal(kill(process_pid(recorder), SIGINT), 0);
	return recorder_wait(recorder);
}

long count_lines_with(const char *text, const char *part)
{
	long count = 0;

	for (; *text && (text = strstr(text, part)); text += !!*text) {
		text = strchrnul(text, '\n');
		count++;
	}
	return count;
}

void recorder_freeze(const struct process *recorder)
{
	siginfo_t info;

	assert_int_equal(kill(process_pid(recorder), SIGSTOP), 0);
	assert_int_equal(waitid(P_PID, process_pid(recorder), &info, WSTOPPED), 0);
}

bool thread_waits_in(pid_t tid, const char *function)
{
	return strstr(test_read_file(test_format("/proc/%d/wchan", tid)), function);
}

pid_t recorder_freeze_thread(const struct process *recorder, const char *name, const char *wait)
{
	pid_t tid = atol(run_ok("grep -lx %s /proc/%d/task/*/comm | cut -d/ -f5", name,
				process_pid(recorder)));

	WAIT_UNTIL(thread_waits_in(tid, wait));
	assert_int_equal(ptrace(PTRACE_SEIZE, tid, 0, 0), 0);
	assert_int_equal(ptrace(PTRACE_INTERRUPT, tid, 0, 0), 0);
	assert_int_equal(waitpid(tid, NULL, __WALL), tid);
	return tid;
}

void recorder_thaw_thread(pid_t tid)
{
	assert_int_equal(ptrace(PTRACE_DETACH, tid, 0, 0), 0);
}

long recorder_rings(const struct process *recorder)
{
	return count_lines_with(test_read_file(test_format("/proc/%d/maps", process_pid(recorder))),
				"[perf_event]");
}

/* A ring is mapped a moment before BPF is told of it, and its opener then goes back to sleep. */
static bool openers_sleep(const struct process *recorder)
{
	return run("cat /proc/%d/task/*/stat 2>/dev/null | grep -qE '\\(hytrace-o[0-9]+\\) [RD]'",
		   process_pid(recorder))
		.status;
}

void recorder_await_rings(const struct process *recorder, long threads)
{
	long wanted = sysconf(_SC_NPROCESSORS_ONLN) + threads;

	WAIT_UNTIL(recorder_rings(recorder) == wanted && openers_sleep(recorder));
}

static struct json_object *member(struct json_object *object, const char *key)
{
	struct json_object *value = NULL;

	if (!json_object_object_get_ex(object, key, &value))
		fail_msg("info --json has no \"%s\"", key);
	return value;
}

static long number(struct json_object *object, const char *key)
{
	struct json_object *value = member(object, key);

	return value ? json_object_get_int64(value) : -1;
}

static const char *string(struct json_object *object, const char *key)
{
	struct json_object *value = member(object, key);

	return value ? test_keep(strdup(json_object_get_string(value))) : NULL;
}

static struct recorded_thread parse_thread(struct json_object *row)
{
	return (struct recorded_thread){
		.pid = number(row, "pid"),
		.tid = number(row, "tid"),
		.ppid = number(row, "ppid"),
		.exit_status = number(row, "exit_status"),
		.signal = number(row, "signal"),
		.start_ns = number(row, "start_ns"),
		.end_ns = number(row, "end_ns"),
		.cpu_ns = number(row, "cpu_ns"),
		.samples = number(row, "samples"),
		.bridged = number(row, "bridged"),
		.lost = number(row, "lost"),
		.comm = string(row, "comm"),
		.file = string(row, "file"),
		.end = string(row, "end"),
		.preexisting = number(row, "preexisting"),
	};
}

struct recording *recording_read(const char *path)
{
	struct json_object *root = json_tokener_parse(run_ok("hytrace info --json %s", path));
	struct recording *recording = test_keep(malloc(sizeof(*recording)));
	struct json_object *threads, *notes;

	assert_non_null(root);
	threads = member(root, "threads");
	notes = member(root, "notes");
	*recording = (struct recording){
		.path = path,
		.finished = number(root, "finished"),
		.start_ns = number(root, "start_ns"),
		.end_ns = number(root, "end_ns"),
		.cpu_ns = number(root, "cpu_ns"),
		.samples = number(root, "samples"),
		.bridged = number(root, "bridged"),
		.lost = number(root, "lost"),
		.lost_track = number(root, "lost_track"),
		.lost_notices = number(root, "lost_notices"),
		.missed_threads = number(root, "missed_threads"),
		.notes = "",
		.thread_count = json_object_array_length(threads),
	};
	for (size_t i = 0; i < json_object_array_length(notes); i++)
		recording->notes =
			test_format("%s%s\n", recording->notes,
				    json_object_get_string(json_object_array_get_idx(notes, i)));
	recording->threads =
		test_keep(calloc(recording->thread_count + 1, sizeof(*recording->threads)));
	for (size_t i = 0; i < recording->thread_count; i++)
		recording->threads[i] = parse_thread(json_object_array_get_idx(threads, i));
	json_object_put(root);
	return recording;
}

struct recording *recording_read_finished(void)
{
	struct recording *recording = recording_read(RECORDING);

	assert_true(recording->finished);
	return recording;
}

const struct recorded_thread *recording_thread(const struct recording *recording, long tid)
{
	const struct recorded_thread *found = NULL;
	long count = 0;

	recording_for_each(thread, recording) {
		count += thread->tid == tid;
		found = thread->tid == tid ? thread : found;
	}
	if (count != 1)
		fail_msg("%ld threads have tid %ld", count, tid);
	return found;
}

long recording_count_named(const struct recording *recording, const char *comm)
{
	long count = 0;

	recording_for_each(thread, recording)
		count += !strcmp(thread->comm, comm);
	return count;
}

const struct recorded_thread *recording_named(const struct recording *recording, const char *comm)
{
	const struct recorded_thread *thread = recording->threads;
	long count = recording_count_named(recording, comm);

	if (count != 1)
		fail_msg("%ld threads are named %s", count, comm);
	while (strcmp(thread->comm, comm))
		thread++;
	return thread;
}
