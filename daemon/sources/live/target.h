/* Whom to watch. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef enum {
	TARGET_SYSTEM,  /* every CPU */
	TARGET_COMMAND, /* a child that has not called exec yet, from its exec on, with its children */
	TARGET_PROCESS, /* every thread of a running process, with the children that it makes from now on */
} TargetKind;

typedef struct {
	TargetKind kind;
	pid_t pid;
} Target;
