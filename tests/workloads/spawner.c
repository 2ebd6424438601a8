/* spawner COUNT: runs itself COUNT times, one after another. Each run does a little work and exits. */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char *again[] = { argv[0], NULL };

	if (argc == 1) {
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("" : "+r"(i));
		return 0;
	}
	for (int left = atoi(argv[1]); left > 0; left--) {
		pid_t pid;

		if (posix_spawn(&pid, argv[0], NULL, NULL, again, environ) != 0 || waitpid(pid, NULL, 0) < 0)
			return 1;
	}
	return 0;
}
