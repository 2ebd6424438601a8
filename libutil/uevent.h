/* The kernel's announcements that a device, a CPU or a module has come or gone. */
#pragma once

#include <stdbool.h>

typedef struct {
	bool overrun;    /* some were dropped, so anything may have happened; the strings are then empty */
	char action[16]; /* "add", "offline" */
	char path[240];  /* "/module/ext4", cut short if need be */
} Uevent;

/* A descriptor that never blocks, or -1 with errno set. */
int uevent_open(void);

/* False when none is waiting. */
bool uevent_next(int fd, Uevent *event);
