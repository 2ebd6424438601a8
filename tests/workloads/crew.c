/* crew: says "ready" once it has two threads, and waits for a line. Then the main thread exits, early_thread takes
 * 20,000 page faults, and a thread that it starts only then takes 10,000 in late_thread. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static sem_t go;

static inline __attribute__((always_inline)) void take_faults(int count)
{
	long size = sysconf(_SC_PAGESIZE);
	volatile char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < count; i++) {
		*page = 1;
		madvise((void *)page, size, MADV_DONTNEED);
	}
}

static void *late_thread(void *unused)
{
	take_faults(10000);
	return unused;
}

static void *early_thread(void *unused)
{
	pthread_t thread;

	sem_wait(&go);
	take_faults(20000);
	pthread_create(&thread, NULL, late_thread, NULL);
	pthread_join(thread, NULL);
	return unused;
}

int main(void)
{
	pthread_t thread;

	sem_init(&go, 0, 0);
	pthread_create(&thread, NULL, early_thread, NULL);
	puts("ready");
	fflush(stdout);
	getchar();
	sem_post(&go);
	pthread_exit(NULL);
}
