/* Forks and execs by system call, as Go's runtime does. Each argument is a step:
 *
 *	fork        libc's, of a child that exits
 *	grandchild  libc's, of a child that does the same
 *	raw-fork    the same by system call
 *	raw-exec    of this program, with no steps
 *	stop        stops the parent, so that it lags
 *	resume      lets it go on */
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "stop") == 0 || strcmp(argv[i], "resume") == 0) {
			kill(getppid(), *argv[i] == 's' ? SIGSTOP : SIGCONT);
			continue;
		}
		if (strcmp(argv[i], "raw-exec") == 0)
			return (int)syscall(SYS_execve, argv[0], (char *[]){ argv[0], NULL }, environ);
		if ((strcmp(argv[i], "raw-fork") == 0 ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) == 0) {
			if (strcmp(argv[i], "grandchild") == 0 && fork() > 0)
				wait(NULL);
			_exit(0);
		}
		wait(NULL);
	}
	return 0;
}
