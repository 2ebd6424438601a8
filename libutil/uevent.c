#include "libutil/uevent.h"

#include <errno.h>
#include <glib.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>

#include "libutil/fd.h"

int uevent_open(void)
{
	const struct sockaddr_nl from_kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	auto_fd int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&from_kernel, sizeof(from_kernel)) < 0)
		return -1;
	return fd_steal(&fd);
}

/* A message starts with the string ACTION@PATH. */
bool uevent_next(int fd, Uevent *event)
{
	char message[sizeof(event->action) + sizeof(event->path)] = "";
	ssize_t size = recv(fd, message, sizeof(message) - 1, 0);

	*event = (Uevent){ .overrun = size < 0 && errno == ENOBUFS };
	if (size < 0)
		return event->overrun;

	char *at = strchr(message, '@');
	if (at) {
		*at = '\0';
		g_strlcpy(event->action, message, sizeof(event->action));
		g_strlcpy(event->path, at + 1, sizeof(event->path));
	}
	return true;
}
