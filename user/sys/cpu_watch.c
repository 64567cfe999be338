// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/cpu_watch.h"

#include <errno.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/cleanup.h"

#define KERNEL_EVENTS 1

int cpu_watch_open(void)
{
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				   NETLINK_KOBJECT_UEVENT);
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_EVENTS };

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		return -errno;
	return take_fd(&fd);
}

int cpu_watch_next(int fd)
{
	char message[256];
	ssize_t size;
	int cpu;

	while ((size = recv(fd, message, sizeof(message) - 1, 0)) > 0) {
		message[size] = '\0';
		if (sscanf(message, "online@/devices/system/cpu/cpu%d", &cpu) == 1 && cpu >= 0)
			return cpu;
	}
	return -1;
}
