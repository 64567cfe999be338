/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --control: commands from another program, in perf's protocol. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum control_command {
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_SNAPSHOT,
	CONTROL_STOP,
	CONTROL_PING,
	CONTROL_NONE,
};

struct control {
	int fd, ack_fd; /* -1 without one */
	struct buf input;
};

#define CONTROL_INIT                   \
	{                              \
		.fd = -1, .ack_fd = -1 \
	}

/* spec is fifo:CTL[,ACK] or fd:CTL[,ACK]. Returns -EINVAL if it is neither. */
int control_open(struct control *control, const char *spec, struct error *err);
void control_deinit(struct control *control);

/* The next command that has arrived. Unknown ones are answered here. Never blocks. */
enum control_command control_next(struct control *control);
void control_answer(struct control *control, bool succeeded);
