/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adding to an epoll set. */
#pragma once

#include <errno.h>
#include <sys/epoll.h>

/* epoll_wait() gives data back as data.ptr. Returns 0 or a negative errno. */
static inline int epoll_set_add(int epoll_fd, int fd, uint32_t events, void *data)
{
	struct epoll_event event = { .events = events, .data.ptr = data };

	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}
