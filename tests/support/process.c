// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/vec.h"
#include "support/test.h"

struct stream {
	int fd;
	struct buf text;
	size_t matched;
};

struct process {
	pid_t pid;
	int input;
	struct stream streams[2];
};

static VEC(struct process *) started;

static struct process *spawn(const char *line)
{
	struct process *process = test_keep(calloc(1, sizeof(*process)));
	int in[2] = { -1, -1 }, out[2] = { -1, -1 }, err[2] = { -1, -1 };

	assert_false(pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC));
	process->pid = fork();
	assert_true(process->pid >= 0);
	if (!process->pid) {
		setpgid(0, 0);
		signal(SIGPIPE, SIG_DFL);
		dup2(in[0], STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		dup2(err[1], STDERR_FILENO);
		execl("/bin/sh", "sh", "-c", line, NULL);
		_exit(127);
	}
	close(in[0]);
	close(out[1]);
	close(err[1]);
	process->input = in[1];
	process->streams[0].fd = out[0];
	process->streams[1].fd = err[0];
	assert_int_equal(vec_push(&started, process), 0);
	return process;
}

/* Waits for more output. Returns false once both streams are closed. */
static bool pump(struct process *process)
{
	struct pollfd polled[] = { { process->streams[0].fd, POLLIN, 0 },
				   { process->streams[1].fd, POLLIN, 0 } };

	if (polled[0].fd < 0 && polled[1].fd < 0)
		return false;
	poll(polled, 2, -1);
	for (int i = 0; i < 2; i++) {
		char chunk[64 * KIB];
		ssize_t got;

		if (!polled[i].revents)
			continue;
		got = read(polled[i].fd, chunk, sizeof(chunk));
		if (got > 0)
			buf_add(&process->streams[i].text, chunk, got);
		else
			close_at(&process->streams[i].fd);
	}
	return true;
}

#define FORMAT_LINE(format)                                            \
	({                                                             \
		va_list args;                                          \
		char *formatted;                                       \
		va_start(args, format);                                \
		assert_true(vasprintf(&formatted, format, args) >= 0); \
		va_end(args);                                          \
		(char *)test_keep(formatted);                          \
	})

struct process *process_start(const char *format, ...)
{
	return spawn(test_format("exec %s", FORMAT_LINE(format)));
}

pid_t process_pid(const struct process *process)
{
	return process->pid;
}

void process_send(struct process *process, const char *text)
{
	assert_int_equal(io_write_all(process->input, text, strlen(text)), 0);
}

char *process_expect(struct process *process, const char *text)
{
	do {
		for (int i = 0; i < 2; i++) {
			struct stream *stream = &process->streams[i];
			const char *all = buf_text(&stream->text);
			const char *found = strstr(all + stream->matched, text);
			const char *end = found ? strchr(found + strlen(text), '\n') : NULL;

			if (!end)
				continue;
			found += strlen(text);
			stream->matched = end + 1 - all;
			return test_format("%.*s", (int)(end - found), found);
		}
	} while (pump(process));
	fail_msg("the process ended without printing \"%s\"; stderr:\n%s", text,
		 buf_text(&process->streams[1].text));
	return "";
}

struct outcome process_wait(struct process *process)
{
	siginfo_t info;

	close_at(&process->input);
	while (pump(process))
		;
	/* Left a zombie until the test ends, so that its group id cannot pass to a stranger. */
	assert_int_equal(waitid(P_PID, process->pid, &info, WEXITED | WNOWAIT), 0);
	for (int i = 0; i < 2; i++)
		buf_add(&process->streams[i].text, "", 0);
	return (struct outcome){
		.status = info.si_status + (info.si_code == CLD_EXITED ? 0 : 128),
		.out = process->streams[0].text.data,
		.err = process->streams[1].text.data,
	};
}

struct outcome run(const char *format, ...)
{
	return process_wait(spawn(FORMAT_LINE(format)));
}

char *run_ok(const char *format, ...)
{
	char *line = FORMAT_LINE(format);
	struct outcome outcome = process_wait(spawn(line));

	if (outcome.status) {
		fprintf(stderr, "`%s` exited with %d; stderr:\n%.8000s\n", line, outcome.status,
			outcome.err);
		fail();
	}
	return outcome.out;
}

void process_end_all(void)
{
	vec_for_each(at, &started) {
		struct process *process = *at;

		kill(-process->pid, SIGKILL);
		kill(process->pid, SIGKILL);
		waitpid(process->pid, NULL, 0);
		close_at(&process->input);
		for (int i = 0; i < 2; i++) {
			close_at(&process->streams[i].fd);
			buf_deinit(&process->streams[i].text);
		}
	}
	vec_deinit(&started);
}
