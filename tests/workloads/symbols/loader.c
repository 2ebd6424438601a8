/* loader WAY SECONDS FILE...: brings each FILE's code into memory in an unusual way, and runs it for SECONDS.
 * A FILE is shares.c as a library with -Dmain=run, except for the ways that exec it. */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int Entry(int argc, char **argv);

static char *arguments[] = { "shares", NULL, NULL };

static Entry *load(const char *path, void **library)
{
	*library = dlopen(path, RTLD_NOW);
	if (!*library)
		errx(1, "%s", dlerror());
	return (Entry *)dlsym(*library, "run");
}

/* Prints where it was, so that a test can see that addresses were reused. */
static void by_dlopen(const char *path)
{
	void *library;
	Entry *run = load(path, &library);

	printf("%p\n", (void *)run);
	run(2, arguments);
	dlclose(library);
}

static int copy_to(int fd, const char *path)
{
	int source = open(path, O_RDONLY);

	if (fd < 0 || source < 0 || sendfile(fd, source, NULL, 1 << 30) <= 0)
		err(1, "%s", path);
	close(source);
	return fd;
}

static void dlopen_descriptor(int fd)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	by_dlopen(path);
	close(fd);
}

static void by_memfd_dlopen(const char *path)
{
	dlopen_descriptor(copy_to(memfd_create("payload", MFD_CLOEXEC), path));
}

static void by_unnamed_file(const char *path)
{
	dlopen_descriptor(copy_to(open(".", O_TMPFILE | O_RDWR, 0700), path));
}

static void by_memfd_exec(const char *path)
{
	fexecve(copy_to(memfd_create("payload", MFD_CLOEXEC), path), arguments, environ);
	err(1, "fexecve");
}

/* As a runtime does that unpacks a library, loads it and removes it at once. */
static void by_unlinking(const char *path)
{
	void *library;
	Entry *run = load(path, &library);

	unlink(path);
	run(2, arguments);
}

/* Each library in turn is written over the same file, which keeps its inode. */
static void by_overwriting(const char *path)
{
	close(copy_to(open("plugin.so", O_WRONLY | O_CREAT | O_TRUNC, 0700), path));
	by_dlopen("./plugin.so");
}

static void *page_of(Entry *run)
{
	return (void *)((uintptr_t)run & -(uintptr_t)getpagesize());
}

/* As a hot patcher does, which splits the mapping and announces it again. */
static void by_mprotect(const char *path)
{
	void *library;
	Entry *run = load(path, &library);

	if (mprotect(page_of(run), 1, PROT_READ | PROT_WRITE) || mprotect(page_of(run), 1, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	run(2, arguments);
}

static void by_fork(const char *path)
{
	void *library;
	Entry *run = load(path, &library);

	if (fork() == 0)
		_exit(run(2, arguments));
	dlclose(library);
	wait(NULL);
}

static pthread_t main_thread;

static void *load_late(void *path)
{
	pthread_join(main_thread, NULL);
	by_dlopen(path);
	return NULL;
}

static void after_the_main_thread(const char *path)
{
	pthread_t thread;

	main_thread = pthread_self();
	pthread_create(&thread, NULL, load_late, (void *)path);
	pthread_exit(NULL);
}

/* Says when the library is in memory, and runs it once a line arrives. */
static void when_told(const char *path)
{
	void *library;
	Entry *run = load(path, &library);

	puts("loaded");
	fflush(stdout);
	getchar();
	run(2, arguments);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(const char *path);
	} ways[] = {
		{ "dlopen", by_dlopen },
		{ "memfd-dlopen", by_memfd_dlopen },
		{ "memfd-exec", by_memfd_exec },
		{ "tmpfile", by_unnamed_file },
		{ "unlink", by_unlinking },
		{ "overwrite", by_overwriting },
		{ "mprotect", by_mprotect },
		{ "fork", by_fork },
		{ "orphan-thread", after_the_main_thread },
		{ "when-told", when_told },
	};

	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways) && argc > 3; i++) {
		if (strcmp(argv[1], ways[i].name) != 0)
			continue;
		arguments[1] = argv[2];
		for (int file = 3; file < argc; file++)
			ways[i].run(argv[file]);
		return 0;
	}
	errx(2, "usage: loader WAY SECONDS FILE...");
}
