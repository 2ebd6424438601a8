/* Waits for whatever ends a run: the end of our command or of other processes, or a signal to us.
 * While a watch lives those signals are blocked in its thread, so make it before starting others. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct watch Watch;

Watch *watch_new(GError **error);

/* Accepts NULL. A command that still runs is asked to end. */
void watch_free(Watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_free)

/* The signal mask from before the watch, for a command to run with. */
const sigset_t *watch_outer_mask(const Watch *watch);

/* Our child, whose end ends the run. It decides for itself what a signal means, unless it is sent a second. */
void watch_command(Watch *watch, pid_t pid);

/* A process or thread that is not our child. The run ends when all of these have. */
void watch_task(Watch *watch, pid_t pid);

/* True once the run is over. False at the deadline, on CLOCK_MONOTONIC, or when fd can be read; fd may be -1. */
bool watch_wait(Watch *watch, int fd, uint64_t deadline_ns);

/* The command's, as waitpid gives it; zero if it has not ended. */
int watch_status(const Watch *watch);

/* Whether a signal asked us to stop. */
bool watch_interrupted(const Watch *watch);
