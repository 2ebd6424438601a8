/* Two threads that pass a byte back and forth through pipes.
 *
 *	pingpong MESSAGES [WORK]    each answer takes WORK turns of a loop
 *
 * Prints how often each thread blocked by the kernel's own count, then the nanoseconds that it all took, and the
 * number of switches. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static long messages;
static long work;
static int there[2], back[2];

static struct player {
	const char *name;
	int *in, *out;
	long blocked, switches;
} players[] = { { .name = "ping", back, there }, { .name = "pong", there, back } };

static __attribute__((noinline, noclone)) void send_message(int fd)
{
	unsigned long value = 1;

	for (long i = 0; i < work; i++) {
		value = value * 6364136223846793005UL + 1;
		__asm__ volatile("" : "+r"(value));
	}
	if (write(fd, "x", 1) != 1)
		exit(1);
}

static __attribute__((noinline, noclone)) void receive_message(int fd)
{
	if (read(fd, &(char){ 0 }, 1) != 1)
		exit(1);
}

static void *play(void *data)
{
	struct player *player = data;
	struct rusage before, after;

	pthread_setname_np(pthread_self(), player->name);
	getrusage(RUSAGE_THREAD, &before);
	for (long i = 0; i < messages; i++)
		if (i % 2 == player - players)
			send_message(player->out[1]);
		else
			receive_message(player->in[0]);
	getrusage(RUSAGE_THREAD, &after);
	player->blocked = after.ru_nvcsw - before.ru_nvcsw;
	player->switches = player->blocked + after.ru_nivcsw - before.ru_nivcsw;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];
	struct timespec start, end;

	if (argc < 2 || pipe(there) != 0 || pipe(back) != 0)
		return 2;
	messages = atol(argv[1]);
	work = argc > 2 ? atol(argv[2]) : 0;
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, play, &players[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%ld %ld %ld %ld\n", players[0].blocked, players[1].blocked,
	       (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec,
	       players[0].switches + players[1].switches);
	return 0;
}
