// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/listener.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/units.h"

#define BACKLOG 64

static int split(const char *text, char host[NI_MAXHOST], const char **port, struct error *err)
{
	const char *colon = strrchr(text, ':');
	size_t length = colon ? colon - text : 0;
	bool has_brackets = length > 2 && *text == '[' && colon[-1] == ']';
	uint64_t number;

	*port = colon ? colon + 1 : text;
	snprintf(host, NI_MAXHOST, "%.*s", (int)length - 2 * has_brackets, text + has_brackets);
	if (units_parse_count(*port, &number) || number > UINT16_MAX ||
	    (!has_brackets && strpbrk(host, ":/")))
		return error_set(
			err, -EINVAL,
			"--listen %s: expected a port, or an address and a port, as in 127.0.0.1:4041 or [::1]:4041",
			text);
	if (!*host || !strcmp(host, "localhost"))
		snprintf(host, NI_MAXHOST, "127.0.0.1");
	return 0;
}

static bool is_loopback(const struct sockaddr *address)
{
	const struct sockaddr_in *four = (const void *)address;
	const struct sockaddr_in6 *six = (const void *)address;

	return address->sa_family == AF_INET ? ntohl(four->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
					     : IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
}

static int listen_at(const struct addrinfo *where, struct listener *out)
{
	AUTO_CLOSE int fd = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, where->ai_addr, where->ai_addrlen) || listen(fd, BACKLOG) ||
	    getsockname(fd, (struct sockaddr *)&bound, &size))
		return -errno;
	getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	snprintf(out->address, sizeof(out->address), strchr(host, ':') ? "[%s]:%s" : "%s:%s", host,
		 port);
	out->fd = take_fd(&fd);
	return 0;
}

int listener_open(const char *text, bool may_be_open, struct listener *out, struct error *err)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM }, *found;
	char host[NI_MAXHOST];
	const char *port;
	int ret = split(text, host, &port, err);

	if (ret)
		return ret;
	ret = getaddrinfo(host, port, &hints, &found);
	if (ret)
		return error_set(err, -ENOENT, "cannot listen on %s: %s", text, gai_strerror(ret));
	out->is_loopback = is_loopback(found->ai_addr);
	if (!out->is_loopback && !may_be_open) {
		ret = error_set(
			err, -EINVAL,
			"--listen %s would show profiles to other machines, with no password",
			text);
		error_hint(err, "add --listen-token-file FILE, or --listen-open to allow that");
	} else if ((ret = listen_at(found, out))) {
		ret = error_sys(err, ret, "cannot listen on %s", text);
		error_hint(err, "give another address, or the port 0 for any that is free");
	}
	freeaddrinfo(found);
	return ret;
}
