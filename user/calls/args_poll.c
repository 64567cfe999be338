// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/args.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "calls/call_table.h"

const struct constant epoll_operations[] = {
	NAMED(EPOLL_CTL_ADD), NAMED(EPOLL_CTL_DEL), NAMED(EPOLL_CTL_MOD), { 0 }
};
const struct constant epoll_flags[] = { NAMED(EPOLL_CLOEXEC), { 0 } };
const struct constant eventfd_flags[] = {
	NAMED(EFD_SEMAPHORE), NAMED(EFD_CLOEXEC), NAMED(EFD_NONBLOCK), { 0 }
};

static const struct constant poll_events[] = {
	NAMED(POLLIN),	   NAMED(POLLPRI),    NAMED(POLLOUT),	 NAMED(POLLRDNORM),
	NAMED(POLLWRNORM), NAMED(POLLRDBAND), NAMED(POLLWRBAND), NAMED(POLLERR),
	NAMED(POLLHUP),	   NAMED(POLLNVAL),   NAMED(POLLRDHUP),	 { 0 }
};

static void print_poll_fd(const struct arg *arg)
{
	struct pollfd watched;

	memcpy(&watched, arg->data.data, sizeof(watched));
	put_text(arg, "{fd=");
	put_descriptor(arg, watched.fd);
	if (watched.fd >= 0) {
		put_text(arg, ", events=");
		put_flags(arg, poll_events, (uint16_t)watched.events);
	}
	put_text(arg, "}");
}

void print_poll_fds(const struct arg *arg)
{
	put_array(arg, arg_count(arg), sizeof(struct pollfd), print_poll_fd);
}

/* If argument number `index` is a timeout that the call has counted down. */
static void put_time_left(const struct arg *arg, size_t index)
{
	const struct arg_type *type = call_spec_of(arg->call->abi, arg->call->number)->args[index];
	struct arg time = *arg;

	if (type->shape != SHAPE_STRUCT)
		return;
	time.data = piece_part(arg_bytes(arg, arg->call->values[index]), 0,
			       arg_type_size(type, arg->word));
	if (!time.data.data)
		return;
	put_text(arg, ", left ");
	type->print(&time);
}

/* Returns whether there is more to tell. */
static bool put_ready_count(const struct arg *arg)
{
	put_unsigned(arg, arg->value);
	put_text(arg, arg->value ? "" : " (Timeout)");
	return arg->value && arg->call->has_entry;
}

void print_poll_result(const struct arg *arg)
{
	struct piece all = arg_bytes(arg, arg->call->values[0]);
	uint64_t shown = 0;

	if (!put_ready_count(arg) || !all.data)
		return;
	put_text(arg, " ([");
	for (size_t at = 0; at + sizeof(struct pollfd) <= all.size; at += sizeof(struct pollfd)) {
		struct pollfd watched;

		memcpy(&watched, all.data + at, sizeof(watched));
		if (!watched.revents)
			continue;
		put_text(arg, shown++ ? ", {fd=" : "{fd=");
		put_signed(arg, watched.fd);
		put_text(arg, ", revents=");
		put_flags(arg, poll_events, (uint16_t)watched.revents);
		put_text(arg, "}");
	}
	if (shown < arg->value)
		put_text(arg, shown ? ", ..." : "...");
	put_text(arg, "]");
	put_time_left(arg, 2);
	put_text(arg, ")");
}

/* Returns how many it has. */
static size_t put_descriptor_set(const struct arg *arg, struct piece bits)
{
	uint32_t limit = arg->call->values[0];
	size_t count = 0;

	put_text(arg, "[");
	for (uint32_t fd = 0; fd < MIN(limit, 8 * bits.size); fd++) {
		if (!(bits.data[fd / 8] >> fd % 8 & 1))
			continue;
		put_text(arg, count++ ? " " : "");
		put_unsigned(arg, fd);
	}
	put_text(arg, limit > 8 * bits.size ? " ...]" : "]");
	return count;
}

void print_descriptor_set(const struct arg *arg)
{
	put_descriptor_set(arg, arg->data);
}

void print_select_result(const struct arg *arg)
{
	static const char *const sets[] = { "in ", "out ", "except " };
	size_t start;

	if (!put_ready_count(arg))
		return;
	start = arg->out->size;
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		size_t before = arg->out->size;

		put_text(arg, before == start ? " (" : ", ");
		put_text(arg, sets[i]);
		if (!put_descriptor_set(arg, arg_bytes(arg, arg->call->values[1 + i])))
			arg->out->size = before;
	}
	if (arg->out->size == start)
		return;
	put_time_left(arg, 4);
	put_text(arg, ")");
}

_Static_assert(sizeof(struct epoll_event) == EPOLL_EVENT_SIZE, "as the table says");

static void print_epoll_event(const struct arg *arg)
{
	static const struct constant events[] = {
		NAMED(EPOLLIN),	     NAMED(EPOLLPRI),	    NAMED(EPOLLOUT),
		NAMED(EPOLLERR),     NAMED(EPOLLHUP),	    NAMED(EPOLLRDNORM),
		NAMED(EPOLLRDBAND),  NAMED(EPOLLWRNORM),    NAMED(EPOLLWRBAND),
		NAMED(EPOLLRDHUP),   NAMED(EPOLLEXCLUSIVE), NAMED(EPOLLWAKEUP),
		NAMED(EPOLLONESHOT), NAMED(EPOLLET),	    { 0 }
	};
	struct epoll_event event;

	memcpy(&event, arg->data.data, sizeof(event));
	put_text(arg, "{events=");
	put_flags(arg, events, event.events);
	buf_printf(arg->out, ", data={u32=%u, u64=%" PRIu64 "}}", event.data.u32, event.data.u64);
}

void print_epoll_request(const struct arg *arg)
{
	if ((int)arg->call->values[1] == EPOLL_CTL_DEL)
		print_address(arg);
	else
		print_epoll_event(arg);
}

void print_epoll_events(const struct arg *arg)
{
	put_array(arg, arg_count(arg), sizeof(struct epoll_event), print_epoll_event);
}
