// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/perf_script.h"

#include "base/buf.h"

#define MARK_PREFIX "fd: 0xffffffff"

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
	/* Debian 13's perf looks for a helper that it does not ship, for any 32-bit process. */
	if (*warnings && strcmp(warnings, "sh: 1: perf-read-vdso32: not found\n"))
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
