/* Two wakeups that come within milliseconds of the waker's start: the main thread wakes "first" from wake_first(), and
 * with an argument "first" then wakes "second". */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct waiter {
	const char *name;
	int pipe[2];
	_Atomic pid_t tid;
	struct waiter *next;
} first = { .name = "first" }, second = { .name = "second" };

static void await_sleep(const struct waiter *waiter)
{
	char path[64], status[256] = "";

	while (!strstr(status, ") S ")) {
		usleep(200);
		snprintf(path, sizeof(path), "/proc/self/task/%d/stat", waiter->tid);
		int fd = open(path, O_RDONLY);
		if (fd >= 0 && (read(fd, status, sizeof(status) - 1) < 0 || close(fd) != 0))
			exit(1);
	}
	usleep(1000);
}

static __attribute__((noinline, noclone)) void wake_first(void)
{
	if (write(first.pipe[1], "x", 1) != 1)
		exit(1);
}

static void *wait_for_byte(void *data)
{
	struct waiter *waiter = data;

	pthread_setname_np(pthread_self(), waiter->name);
	waiter->tid = gettid();
	if (read(waiter->pipe[0], &(char){ 0 }, 1) != 1 || (waiter->next && write(waiter->next->pipe[1], "x", 1) != 1))
		exit(1);
	return NULL;
}

static pthread_t start(struct waiter *waiter)
{
	pthread_t thread;

	if (pipe(waiter->pipe) != 0 || pthread_create(&thread, NULL, wait_for_byte, waiter) != 0)
		exit(1);
	await_sleep(waiter);
	return thread;
}

int main(int argc, char **argv __attribute__((unused)))
{
	first.next = argc > 1 ? &second : NULL;

	pthread_t last = first.next ? start(&second) : 0;
	pthread_t thread = start(&first);
	wake_first();
	pthread_join(thread, NULL);
	if (first.next)
		pthread_join(last, NULL);
	return 0;
}
