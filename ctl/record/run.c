#include "ctl/record/run.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctl/record/handover.h"
#include "daemon/collector.h"
#include "libutil/child.h"
#include "libutil/cli.h"
#include "libutil/clock.h"
#include "libutil/error.h"
#include "libutil/fd.h"
#include "session/folder.h"

enum {
	CHECK_MS = 1000, /* how often to look for a full disk and, with no pidfd, for the end of the process */
};

/* What can end a run. */
typedef struct {
	int signal_fd;
	int process_fd; /* of -p, or -1 */
	pid_t process;
	pid_t child; /* zero if there is none, or no longer */
	uint64_t deadline;
	bool passed_on; /* the child has been asked to end */
	RunResult result;
} Watch;

/* Returns whether the run is over. A command decides for itself what a signal means, unless it is asked twice. */
static bool take_signal(Watch *watch)
{
	struct signalfd_siginfo received;

	if (read(watch->signal_fd, &received, sizeof(received)) != sizeof(received))
		return false;
	if (received.ssi_signo == SIGCHLD) {
		if (!watch->child || waitpid(watch->child, &watch->result.wait_status, WNOHANG) == 0)
			return false;
		watch->child = 0;
		return true;
	}

	watch->result.interrupted = true;
	if (!watch->child || watch->passed_on)
		return true;
	/* What comes from the terminal has reached the command too. */
	if (received.ssi_code != SI_KERNEL) {
		kill(watch->child, (int)received.ssi_signo);
		watch->passed_on = true;
	}
	return false;
}

static bool wait_a_while(Watch *watch)
{
	struct pollfd fds[] = {
		{ .fd = watch->signal_fd, .events = POLLIN },
		{ .fd = watch->process_fd, .events = POLLIN },
	};
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (now >= watch->deadline || (watch->process && kill(watch->process, 0) < 0 && errno == ESRCH))
		return true;
	poll(fds, G_N_ELEMENTS(fds), (int)MIN((watch->deadline - now) / NS_PER_MS + 1, CHECK_MS));
	return fds[1].revents || (fds[0].revents && take_signal(watch));
}

static void wait_for_end(Watch *watch, Collector *collector)
{
	bool failing = false;

	while (!wait_a_while(watch)) {
		g_auto(CollectorStatus) status = collector_status(collector);

		if (status.write_error && !failing)
			cli_warn("%s; still sampling, and trying again each second", status.write_error);
		failing = status.write_error != NULL;
	}
}

static bool watch_process(Watch *watch, pid_t pid, GError **error)
{
	watch->process = pid;
	watch->process_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (watch->process_fd < 0 && (errno == EINVAL || errno == ENOENT))
		return fail(error, "%d is a thread; give its process, which is the Tgid in /proc/%d/status", pid, pid);
	return true;
}

static Collector *start_collector(const Run *run, const Child *child, const char *shown, GError **error)
{
	CollectorOptions options = { run->dir, run->session, run->settings, run->events, { TARGET_SYSTEM, 0 }, shown };

	if (run->pid)
		options.target = (Target){ TARGET_PROCESS, run->pid };
	else if (!run->system_wide)
		options.target = (Target){ TARGET_COMMAND, child_pid(child) };
	return collector_start(&options, error);
}

/* On success the command is running. On failure every session is as it was. */
static Collector *begin(const Run *run, Child *child, const char *shown, GError **error)
{
	bool takes_current = !run->append && strcmp(run->session, SESSION_CURRENT) == 0;
	g_autoptr(Handover) handover = takes_current ? handover_begin(run->dir, error) : NULL;

	if (takes_current && !handover)
		return NULL;

	Collector *collector = start_collector(run, child, shown, error);
	if (!collector)
		return NULL;
	if (run->started)
		fprintf(stderr, "%s\n", run->started);
	if (child && !child_release(child, error)) {
		collector_free(collector);
		if (!run->append)
			folder_remove(run->dir, run->session, NULL);
		return NULL;
	}
	handover_commit(handover);
	return collector;
}

static bool record(const Run *run, Watch *watch, const sigset_t *child_mask, GError **error)
{
	g_autofree char *shown = run->command ? g_strjoinv(" ", (char **)run->command) : NULL;
	g_autoptr(Child) child = run->command ? child_new(run->command, child_mask, error) : NULL;

	if (run->command && !child)
		return false;

	g_autoptr(Collector) collector = begin(run, child, shown, error);
	if (!collector)
		return false;
	watch->child = child ? child_pid(child) : 0;
	watch->deadline = run->duration_ns ? clock_ns(CLOCK_MONOTONIC) + run->duration_ns : UINT64_MAX;
	wait_for_end(watch, collector);

	bool stopped = collector_stop(collector, error);
	if (watch->child && !watch->passed_on) {
		kill(watch->child, SIGTERM);
		waitpid(watch->child, NULL, WNOHANG);
	}
	return stopped;
}

/* Under nohup, say, a signal is to stay ignored. A shell ignores SIGINT for any background job, though, and scripts
 * end a recording with it all the same. */
static sigset_t ending_signals(void)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	sigaddset(&signals, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	return signals;
}

bool run_record(const Run *run, RunResult *result, GError **error)
{
	const sigset_t signals = ending_signals();
	Watch watch = { .process_fd = -1 };
	sigset_t before;

	if (run->command && !child_check_program(run->command[0], error))
		return false;
	signal(SIGCHLD, SIG_DFL);
	pthread_sigmask(SIG_BLOCK, &signals, &before);
	watch.signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

	bool done = watch.signal_fd >= 0 || fail_errno(error, "cannot wait for signals (see `ulimit -n`)");
	done = done && (!run->pid || watch_process(&watch, run->pid, error)) && record(run, &watch, &before, error);

	/* A second Ctrl-C, while the session was being finished, has nothing left to end. */
	while (sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	fd_clear(&watch.signal_fd);
	fd_clear(&watch.process_fd);
	*result = watch.result;
	return done;
}
