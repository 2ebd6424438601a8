/* Makes a known number of conditional branches in each stage of a life with a thread, forks, execs and a spawn. */
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STAGE(name, rounds)                                                                                            \
	static __attribute__((noinline)) void name(void)                                                               \
	{                                                                                                              \
		unsigned left = (rounds);                                                                              \
		do {                                                                                                   \
			__asm__ volatile("" : "+r"(left));                                                             \
		} while (--left);                                                                                      \
	}

STAGE(in_thread, 1000)
STAGE(before_fork, 2000)
STAGE(in_child, 3000)
STAGE(before_exec, 4000)
STAGE(between_execs, 5000)
STAGE(after_exec, 6000)
STAGE(before_spawn, 7000)
STAGE(at_end, 8000)

static void *run_thread(void *unused)
{
	in_thread();
	return unused;
}

static int after_an_exec(char **argv)
{
	if (strcmp(argv[1], "again") == 0) {
		between_execs();
		execl(argv[0], argv[0], "last", NULL);
		return 1;
	}
	after_exec();
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	pid_t spawned;

	if (argc > 1)
		return after_an_exec(argv);

	pthread_create(&thread, NULL, run_thread, NULL);
	pthread_join(thread, NULL);
	before_fork();
	if (fork() == 0) {
		in_child();
		_exit(0);
	}
	if (fork() == 0) {
		before_exec();
		execl(argv[0], argv[0], "again", NULL);
		_exit(1);
	}
	before_spawn();
	posix_spawnp(&spawned, argv[0], NULL, NULL, (char *[]){ argv[0], "last", NULL }, environ);
	while (wait(NULL) > 0)
		continue;
	at_end();
	return 3;
}
