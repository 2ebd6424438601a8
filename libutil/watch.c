#include "libutil/watch.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libutil/clock.h"
#include "libutil/error.h"
#include "libutil/fd.h"

#define POLL_NS (100 * NS_PER_MS) /* for a task that has no pidfd */

struct watch {
	sigset_t signals;
	sigset_t outer_mask;
	int signal_fd;
	pid_t command; /* zero if there is none, or no longer */
	bool passed_on;
	int status;
	bool interrupted;
	GArray *tasks; /* the pid_ts not yet seen to end; only the last is looked at */
	int task_fd;
};

Watch *watch_new(GError **error)
{
	g_autoptr(Watch) watch = g_new0(Watch, 1);
	struct sigaction hangup;

	watch->tasks = g_array_new(FALSE, FALSE, sizeof(pid_t));
	watch->task_fd = -1;

	/* Under nohup, SIGHUP stays ignored. A shell ignores SIGINT for any background job, though, and scripts end
	 * a run with it all the same. */
	sigemptyset(&watch->signals);
	sigaddset(&watch->signals, SIGCHLD);
	sigaddset(&watch->signals, SIGINT);
	sigaddset(&watch->signals, SIGQUIT);
	sigaddset(&watch->signals, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&watch->signals, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	pthread_sigmask(SIG_BLOCK, &watch->signals, &watch->outer_mask);

	watch->signal_fd = signalfd(-1, &watch->signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (watch->signal_fd >= 0)
		return g_steal_pointer(&watch);
	error_set_errno(error, "cannot wait for signals (see 'ulimit -n')");
	return NULL;
}

void watch_free(Watch *watch)
{
	if (!watch)
		return;
	if (watch->command && !watch->passed_on)
		kill(watch->command, SIGTERM);
	/* A second Ctrl-C, while the results were being written, has nothing left to end. */
	while (sigtimedwait(&watch->signals, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	pthread_sigmask(SIG_SETMASK, &watch->outer_mask, NULL);
	fd_clear(&watch->signal_fd);
	fd_clear(&watch->task_fd);
	g_array_unref(watch->tasks);
	g_free(watch);
}

const sigset_t *watch_outer_mask(const Watch *watch)
{
	return &watch->outer_mask;
}

void watch_command(Watch *watch, pid_t pid)
{
	watch->command = pid;
}

static pid_t last_task(const Watch *watch)
{
	return g_array_index(watch->tasks, pid_t, watch->tasks->len - 1);
}

static void open_last_task(Watch *watch)
{
	fd_clear(&watch->task_fd);
	if (watch->tasks->len)
		watch->task_fd = (int)syscall(SYS_pidfd_open, last_task(watch), 0);
}

void watch_task(Watch *watch, pid_t pid)
{
	g_array_append_val(watch->tasks, pid);
	open_last_task(watch);
}

static bool tasks_have_ended(Watch *watch)
{
	while (watch->tasks->len) {
		struct pollfd ended = { .fd = watch->task_fd, .events = POLLIN };
		if (ended.fd >= 0 ? poll(&ended, 1, 0) <= 0 : kill(last_task(watch), 0) == 0 || errno != ESRCH)
			return false;
		g_array_set_size(watch->tasks, watch->tasks->len - 1);
		open_last_task(watch);
	}
	return true;
}

static bool signal_ends_run(Watch *watch)
{
	struct signalfd_siginfo received;

	if (read(watch->signal_fd, &received, sizeof(received)) != sizeof(received))
		return false;
	if (received.ssi_signo == SIGCHLD) {
		if (!watch->command || waitpid(watch->command, &watch->status, WNOHANG) == 0)
			return false;
		watch->command = 0;
		return true;
	}

	watch->interrupted = true;
	if (!watch->command || watch->passed_on)
		return true;
	/* What comes from the terminal has reached the command too. */
	if (received.ssi_code != SI_KERNEL) {
		kill(watch->command, (int)received.ssi_signo);
		watch->passed_on = true;
	}
	return false;
}

bool watch_wait(Watch *watch, int fd, uint64_t deadline_ns)
{
	for (uint64_t now; (now = clock_ns(CLOCK_MONOTONIC)) < deadline_ns;) {
		struct pollfd fds[] = {
			{ .fd = watch->signal_fd, .events = POLLIN },
			{ .fd = fd, .events = POLLIN },
			{ .fd = watch->task_fd, .events = POLLIN },
		};
		uint64_t wait = MIN(deadline_ns - now,
				    watch->tasks->len && watch->task_fd < 0 ? POLL_NS : 3600 * NS_PER_SECOND);
		struct timespec timeout = timespec_of_ns(wait);

		ppoll(fds, G_N_ELEMENTS(fds), &timeout, NULL);
		if ((fds[0].revents && signal_ends_run(watch)) || (watch->tasks->len && tasks_have_ended(watch)))
			return true;
		if (fds[1].revents)
			break;
	}
	return false;
}

int watch_status(const Watch *watch)
{
	return watch->status;
}

bool watch_interrupted(const Watch *watch)
{
	return watch->interrupted;
}
