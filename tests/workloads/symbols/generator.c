/* generator WAY SECONDS: makes three functions at run time, as a JIT compiler would, and spends 60%, 30% and 10% of
 * SECONDS in share_60, share_30 and share_10. It removes the files that name them before it exits.
 *
 *   map      they are named in /tmp/perf-PID.map
 *   dual     the same, but written through one mapping of a memfd and run through another
 *   dump     they are named in a jitdump, and each takes the address of the one before
 *   silent   nothing names them
 *   moved    nothing names them, and mremap puts them where a library was: the one named after SECONDS */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SLOT_SIZE 256

static const char *const names[] = { "share_60", "share_30", "share_10" };
static const double shares[] = { 0.6, 0.3, 0.1 };

__attribute__((section("template"), used)) static void template(void)
{
	for (int i = 0; i < 200000; i++)
		__asm__ volatile("" : "+r"(i));
}
extern const char __start_template[], __stop_template[];

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void generate(char *writable, char *executable)
{
	memcpy(writable, __start_template, (size_t)(__stop_template - __start_template));
	__builtin___clear_cache(executable, executable + SLOT_SIZE);
}

static void run(char *code, double seconds)
{
	for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)(seconds * 1e9);
	     now(CLOCK_THREAD_CPUTIME_ID) < end;)
		((void (*)(void))code)();
}

static char *map_page(int protection, int fd)
{
	char *page = mmap(NULL, 4096, protection, fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	return page;
}

static void with_perf_map(char *writable, char *executable, double seconds)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	for (int i = 0; i < 3; i++) {
		generate(writable + i * SLOT_SIZE, executable + i * SLOT_SIZE);
		fprintf(map, "%lx %x %s\n", (unsigned long)(executable + i * SLOT_SIZE), SLOT_SIZE, names[i]);
		fflush(map);
		run(executable + i * SLOT_SIZE, shares[i] * seconds);
	}
	unlink(path);
}

static void with_jitdump(char *code, double seconds)
{
	const uint64_t pid = (uint64_t)getpid();
	const uint64_t header[] = { 0x14a695444, 40, pid << 32, now(CLOCK_MONOTONIC), 0 };
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");
	fwrite(header, sizeof(header), 1, dump);
	fflush(dump);
	map_page(PROT_READ | PROT_EXEC, fileno(dump)); /* which is how a profiler learns of the file */
	for (uint64_t i = 0; i < 3; i++) {
		const uint64_t size = 56 + strlen(names[i]) + 1 + SLOT_SIZE;
		const uint64_t load[] = {
			size << 32, now(CLOCK_MONOTONIC), pid << 32 | pid, (uintptr_t)code, (uintptr_t)code, SLOT_SIZE,
			i
		};

		generate(code, code);
		fwrite(load, sizeof(load), 1, dump);
		fwrite(names[i], strlen(names[i]) + 1, 1, dump);
		fwrite(code, SLOT_SIZE, 1, dump);
		fflush(dump);
		run(code, shares[i] * seconds);
	}
	unlink(path);
}

/* The kernel reports neither the library's going nor the page's coming. */
static char *move_over_library(char *page, const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	if (!library)
		errx(1, "%s", dlerror());
	uintptr_t entry = (uintptr_t)dlsym(library, "run");

	dlclose(library);
	generate(page + entry % 4096, page + entry % 4096);
	if (mremap(page, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, entry - entry % 4096) == MAP_FAILED)
		err(1, "mremap");
	return (char *)entry;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: generator WAY SECONDS");
	double seconds = atof(argv[2]);
	char *page = map_page(PROT_READ | PROT_WRITE | PROT_EXEC, -1);

	if (strcmp(argv[1], "map") == 0) {
		with_perf_map(page, page, seconds);
	} else if (strcmp(argv[1], "dual") == 0) {
		int fd = memfd_create("doublemapper", 0);
		if (ftruncate(fd, 4096) != 0)
			err(1, "ftruncate");
		with_perf_map(map_page(PROT_READ | PROT_WRITE, fd), map_page(PROT_READ | PROT_EXEC, fd), seconds);
	} else if (strcmp(argv[1], "dump") == 0) {
		with_jitdump(page, seconds);
	} else if (strcmp(argv[1], "moved") == 0) {
		run(move_over_library(page, argv[3]), seconds);
	} else {
		generate(page, page);
		run(page, seconds);
	}
	return 0;
}
