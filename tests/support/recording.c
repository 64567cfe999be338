// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/recording.h"

#include <json.h>
#include <signal.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/cleanup.h"

#define PAUSE_US 10000
#define MOST_PAUSES 3000
#define MARK_PREFIX "fd: 0xffffffff"

static long scale(void)
{
	return MAX(atol(getenv("HYTRACE_TEST_SCALE") ?: "1"), 1);
}

long scaled(long size)
{
	return MAX(size / scale(), 1);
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

long recorder_rings(const struct process *recorder)
{
	return count_lines_with(test_read_file(test_format("/proc/%d/maps", process_pid(recorder))),
				"[perf_event]");
}

void recorder_await_rings(const struct process *recorder, long threads)
{
	long wanted = sysconf(_SC_NPROCESSORS_ONLN) + threads;

	WAIT_UNTIL(recorder_rings(recorder) == wanted);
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

/* Returns what perf printed on stderr. */
static char *stream_script(const char *path, const char *flags,
			   void (*visit)(char *line, void *context), void *context)
{
	/* Static, because a visitor that fails the test does not come back. */
	static FILE *output;
	static char *line;
	static size_t capacity;
	char *command = test_format("exec perf script -i %s %s 2>perf-script.err", path, flags);
	char *warnings;
	int status;

	if (output)
		pclose(output);
	output = popen(command, "re"); /* NOLINT(cert-env33-c) */
	assert_non_null(output);
	while (getline(&line, &capacity, output) > 0) {
		*strchrnul(line, '\n') = '\0';
		visit(line, context);
	}
	status = pclose(TAKE(output));
	warnings = test_read_file("perf-script.err");
	unlink("perf-script.err");
	if (status)
		fail_msg("`%s` failed with wait status %#x:\n%s", command, status, warnings);
	return warnings;
}

static void refuse_warnings(const char *warnings)
{
	if (*warnings)
		fail_msg("perf script warned:\n%s", warnings);
}

void perf_script_each(const char *path, const char *flags, void (*visit)(char *line, void *context),
		      void *context)
{
	refuse_warnings(stream_script(path, flags, visit, context));
}

static void append_line(char *line, void *text)
{
	buf_printf(text, "%s\n", line);
}

char *perf_script(const char *path, const char *flags)
{
	struct buf text = { 0 };
	char *warnings = stream_script(path, flags, append_line, &text);
	char *copy = test_format("%s", buf_text(&text));

	buf_deinit(&text);
	refuse_warnings(warnings);
	return copy;
}

struct search {
	const char *text;
	long count;
};

static void count_line(char *line, void *context)
{
	struct search *search = context;

	search->count += !!strstr(line, search->text);
}

long perf_script_count(const char *path, const char *flags, const char *text)
{
	struct search search = { text, 0 };

	perf_script_each(path, flags, count_line, &search);
	return search.count;
}

struct mark_check {
	struct marks marks;
	struct mark_owner *owners;
	long *next; /* the sequence that each owner is expected to make next */
};

/* "PID/TID  fd: 0xffffffff, offset: SEQUENCE, whence: OWNER" */
static void check_mark(char *line, void *context)
{
	struct mark_check *check = context;
	char *at = strstr(line, MARK_PREFIX);
	long pid, tid, sequence, index;
	struct mark_owner *owner;

	if (!at)
		return;
	sequence = strtol(strchr(at + strlen(MARK_PREFIX), ':') + 1, &at, 16);
	index = strtol(strchr(at, ':') + 1, NULL, 16) - check->marks.first;
	pid = strtol(line, &at, 10);
	tid = strtol(at + 1, NULL, 10);
	if (index < 0 || index > check->marks.last - check->marks.first ||
	    sequence >= check->marks.each)
		fail_msg("a mark that should not be there: %s", line);
	owner = &check->owners[index];
	if (owner->found && (owner->pid != pid || owner->tid != tid))
		fail_msg("this owner's earlier marks came from %ld/%ld: %s", owner->pid, owner->tid,
			 line);
	if (sequence < check->next[index] ||
	    (sequence > check->next[index] && !check->marks.may_be_lost))
		fail_msg("expected sequence %#lx: %s", check->next[index], line);
	*owner = (struct mark_owner){ pid, tid, owner->found + 1 };
	check->next[index] = sequence + 1;
}

struct mark_owner *check_marks(const char *path, struct marks marks)
{
	long count = marks.last - marks.first + 1;
	struct mark_check check = {
		.marks = marks,
		.owners = test_keep(calloc(count, sizeof(*check.owners))),
		.next = test_keep(calloc(count, sizeof(*check.next))),
	};
	char *warnings = stream_script(path, "-G -F trace:pid,tid,trace", check_mark, &check);

	if (!marks.may_be_lost || !strstr(warnings, "lost"))
		refuse_warnings(warnings);
	for (long i = 0; i < count && !marks.may_be_lost; i++)
		if (check.owners[i].found != marks.each)
			fail_msg("owner %ld (tid %ld) has %ld of its %ld marks", marks.first + i,
				 check.owners[i].tid, check.owners[i].found, marks.each);
	return check.owners;
}
