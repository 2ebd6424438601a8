/* generator WAY SECONDS: makes three functions at run time, as a JIT compiler would, and runs them as shares.c does.
 * It removes the files that name them before it exits.
 *
 *   map      they are named in /tmp/perf-PID.map
 *   dual     the same, but written through one mapping of a memfd and run through another
 *   dump     they are named in a jitdump, and each takes the address of the one before
 *   moved    as map, in memory that mremap has moved
 *   silent   nothing names them */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "pages.h"

#define SLOT_SIZE 256

static const char *const names[] = { "share_60", "share_30", "share_10" };
static const int shares[] = { 60, 30, 10 };

__attribute__((section("template"), used)) static void model(volatile char *pages, size_t size, size_t step)
{
	for (size_t at = 0; at < size; at += step)
		pages[at] = 1;
}
extern const char __start_template[], __stop_template[];

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void generate(char *writable, char *executable)
{
	memcpy(writable, __start_template, (size_t)(__stop_template - __start_template));
	__builtin___clear_cache(executable, executable + SLOT_SIZE);
}

static void run(char *code, int percent, double seconds)
{
	size_t size = share_size(percent);

	((void (*)(volatile char *, size_t, size_t))code)(fresh_pages(), size, (size_t)getpagesize());
	usleep((useconds_t)(seconds * 1e4 * percent));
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
		run(executable + i * SLOT_SIZE, shares[i], seconds);
	}
	unlink(path);
}

static void with_jitdump(char *code, double seconds)
{
	const uint64_t pid = (uint64_t)getpid();
	const uint64_t header[] = { 0x14a695444, 40, pid << 32, now(), 0 };
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");
	fwrite(header, sizeof(header), 1, dump);
	fflush(dump);
	map_page(PROT_READ | PROT_EXEC, fileno(dump)); /* which is how a profiler learns of the file */
	for (uint64_t i = 0; i < 3; i++) {
		const uint64_t size = 56 + strlen(names[i]) + 1 + SLOT_SIZE;
		const uint64_t load[] = { size << 32, now(), pid << 32 | pid, (uintptr_t)code, (uintptr_t)code,
					  SLOT_SIZE,  i };

		generate(code, code);
		fwrite(load, sizeof(load), 1, dump);
		fwrite(names[i], strlen(names[i]) + 1, 1, dump);
		fwrite(code, SLOT_SIZE, 1, dump);
		fflush(dump);
		run(code, shares[i], seconds);
	}
	unlink(path);
}

/* The kernel does not report this. */
static char *move(char *page)
{
	char *moved = mremap(page, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, map_page(PROT_NONE, -1));

	if (moved == MAP_FAILED)
		err(1, "mremap");
	return moved;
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
		page = move(page);
		with_perf_map(page, page, seconds);
	} else {
		generate(page, page);
		run(page, 100, seconds);
	}
	return 0;
}
