// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/control.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "record/disk/output_path.h"

#define LONGEST_COMMAND 256

static int open_end(const char *name, bool is_fifo, int *out, struct error *err)
{
	struct stat status;
	uint64_t number;
	int ret;

	if (!is_fifo) {
		if (units_parse_count(name, &number) || number > INT32_MAX)
			return error_set(err, -EINVAL, "'%s' is not a descriptor's number", name);
		*out = fcntl(number, F_DUPFD_CLOEXEC, 0);
		return *out < 0 ? error_sys(err, -errno, "cannot use descriptor %s", name) : 0;
	}
	if (!stat(name, &status) && S_ISFIFO(status.st_mode)) {
		/* For both, so that it neither waits for the other side nor ends when that closes.
		 */
		*out = output_path_open(AT_FDCWD, name, O_RDWR | O_NONBLOCK | O_NOCTTY, 0);
		if (*out < 0)
			return output_path_explain(*out, "open", name, err);
		if (!fstat(*out, &status) && S_ISFIFO(status.st_mode))
			return 0;
	}
	ret = error_set(err, -ENOENT, "%s is not a FIFO", name);
	error_hint(err, "make it with `mkfifo %s`", name);
	return ret;
}

int control_open(struct control *control, const char *spec, struct error *err)
{
	bool is_fifo = text_starts_with(spec, "fifo:");
	AUTO_FREE char *copy = NULL;
	char *ack;
	int ret;

	if ((!is_fifo && !text_starts_with(spec, "fd:")) || control->fd >= 0)
		return error_set(err, -EINVAL, "expected fifo:CTL[,ACK] or fd:CTL[,ACK], once");
	ack = copy = strdup(strchr(spec, ':') + 1);
	if (!copy)
		return error_no_memory(err);
	strsep(&ack, ",");
	ret = open_end(copy, is_fifo, &control->fd, err);
	return !ret && ack ? open_end(ack, is_fifo, &control->ack_fd, err) : ret;
}

void control_deinit(struct control *control)
{
	close_at(&control->fd);
	close_at(&control->ack_fd);
	buf_deinit(&control->input);
}

static bool is_ready(int fd, short events)
{
	return poll(&(struct pollfd){ fd, events, 0 }, 1, 0) > 0;
}

void control_answer(struct control *control, bool succeeded)
{
	/* perf sends the NUL too. */
	static const char answers[2][8] = { "error\n", "ack\n" };
	const char *answer = answers[succeeded];

	if (control->ack_fd >= 0 && (!is_ready(control->ack_fd, POLLOUT) ||
				     write(control->ack_fd, answer, strlen(answer) + 1) < 0))
		log_warn("cannot answer a control command: nobody is reading");
}

/* A command ends at a newline, at a NUL or, as in perf, where the input does. */
static bool next_line(struct control *control, char line[LONGEST_COMMAND])
{
	struct buf *input = &control->input;
	size_t length;

	if (!memchr(buf_text(input), '\n', input->size) && input->size < LONGEST_COMMAND &&
	    is_ready(control->fd, POLLIN)) {
		ssize_t got = read(control->fd, line, LONGEST_COMMAND);

		if (got > 0)
			buf_add(input, line, got);
		else if (!got || errno != EAGAIN)
			close_at(&control->fd);
	}
	if (!input->size)
		return false;
	length = strcspn(input->data, "\r\n");
	snprintf(line, LONGEST_COMMAND, "%.*s", (int)length, input->data);
	buf_consume(input, MIN(length + 1, input->size));
	return true;
}

enum control_command control_next(struct control *control)
{
	static const char *const names[] = { "enable", "disable", "snapshot", "stop", "ping" };
	char line[LONGEST_COMMAND];

	for (int lines = 0; lines < LONGEST_COMMAND && next_line(control, line); lines++) {
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			if (!strcmp(line, names[i]))
				return i;
		if (!*line)
			continue;
		log_error(
			"unknown control command '%s'; expected enable, disable, snapshot, stop or ping",
			line);
		control_answer(control, false);
	}
	return CONTROL_NONE;
}
