#include "daemon/sources/live/drain.h"

#include <limits.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libutil/clock.h"
#include "libutil/error.h"
#include "libutil/fd.h"

#define TICK_NS NS_PER_SECOND
/* A record is written a moment after its time was taken; a long moment, if a hypervisor steps in. */
#define WRITING_NS (20 * NS_PER_MS)
/* Side-band records wait a little, so that one wake-up serves many; not long, since the pipeline opens files while
 * their process lives. */
#define SIDE_BAND_DELAY_NS (10 * NS_PER_MS)
#define PROMPT_BURST 50
#define DRAINING_NICENESS (-15)
#define LARGEST_SIDE_BAND_RECORD (PATH_MAX + 256)

/* One thread's share of the sample rings. The first also keeps time and watches the side-band rings. */
typedef struct {
	Drain *drain;
	GThread *thread;
	int epoll_fd;
	GPtrArray *channels;
	GMutex taking;    /* guards its rings, and keeps its rounds in order */
	uint64_t settled; /* guarded by the drain's lock */
} Shard;

struct drain {
	DrainOptions options;
	int ready_fd;
	int quit_fd;
	int side_band_epoll_fd;
	bool frequent;
	Shard *shards; /* NULL while stopped */

	GMutex lock; /* guards the side-band rings and the queue */
	GPtrArray *side_band;
	GQueue rounds;
	size_t queued_bytes;
};

typedef enum {
	SIDE_BAND_QUIET,
	SIDE_BAND_BUSY,
	SIDE_BAND_FLOODED,
} SideBandFlow;

void round_free(Round *round)
{
	g_ptr_array_unref(round->side_band);
	g_ptr_array_unref(round->samples);
	g_free(round);
}

static Round *round_new(bool tick)
{
	Round *round = g_new0(Round, 1);

	round->side_band = g_ptr_array_new_with_free_func(g_free);
	round->samples = g_ptr_array_new_with_free_func(g_free);
	round->tick = tick;
	round->bytes = sizeof(*round);
	return round;
}

static Chunk *take_chunk(Round *round, GPtrArray *chunks, Channel *channel, size_t size)
{
	Chunk *chunk = g_malloc(sizeof(*chunk) + size);

	chunk->channel = channel;
	chunk->crowded = false;
	chunk->size = size;
	channel_take(channel, chunk->bytes, size);
	g_ptr_array_add(chunks, chunk);
	round->bytes += sizeof(*chunk) + size;
	return chunk;
}

static void take_samples(Shard *shard, Round *round)
{
	for (unsigned i = 0; i < shard->channels->len; i++) {
		Channel *channel = shard->channels->pdata[i];
		size_t waiting = ring_waiting(channel_ring(channel));

		if (waiting > 0)
			take_chunk(round, round->samples, channel, waiting);
	}
}

/* Rings are read one after another, so a record that is written meanwhile is left for the next round: its cause, such
 * as the fork before an exec, may have gone into a ring that was read already. */
static SideBandFlow take_side_band(Drain *drain, Round *round)
{
	uint64_t began = clock_ns(CLOCK_MONOTONIC);
	SideBandFlow flow = SIDE_BAND_QUIET;

	for (unsigned i = 0; i < drain->side_band->len; i++) {
		Channel *channel = drain->side_band->pdata[i];
		const Ring *ring = channel_ring(channel);
		size_t waiting = ring_waiting(ring);

		if (waiting == 0)
			continue;

		size_t size = ring_bytes_before(ring, waiting, began, clock_ns(CLOCK_MONOTONIC));
		take_chunk(round, round->side_band, channel, size)->crowded =
			waiting + LARGEST_SIDE_BAND_RECORD > ring_capacity(ring);
		flow = MAX(flow, waiting > ring_capacity(ring) / 4 ? SIDE_BAND_FLOODED : SIDE_BAND_BUSY);
	}
	return flow;
}

static uint64_t settled_time(const Drain *drain)
{
	uint64_t settled = UINT64_MAX;

	for (unsigned i = 0; i < drain->options.threads; i++)
		settled = MIN(settled, drain->shards[i].settled);
	return settled;
}

/* Side-band records go on being taken for a while after samples no longer fit, since losing one costs much more. */
static SideBandFlow take_round(Shard *shard, bool tick, bool whatever_the_bound)
{
	Drain *drain = shard->drain;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) taking = g_mutex_locker_new(&shard->taking);
	size_t queued = whatever_the_bound ? 0 : __atomic_load_n(&drain->queued_bytes, __ATOMIC_RELAXED);
	bool samples_fit = queued < drain->options.queue_bytes;
	uint64_t began = clock_ns(CLOCK_MONOTONIC);

	if (queued >= 2 * drain->options.queue_bytes)
		return SIDE_BAND_BUSY;

	Round *round = round_new(tick);
	if (samples_fit)
		take_samples(shard, round);

	g_mutex_lock(&drain->lock);
	SideBandFlow flow = take_side_band(drain, round);
	if (samples_fit)
		shard->settled = MAX(shard->settled, began - (whatever_the_bound ? 0 : WRITING_NS));
	round->settled = settled_time(drain);

	bool news = tick || drain->frequent || whatever_the_bound || round->samples->len > 0 || flow != SIDE_BAND_QUIET;
	if (news) {
		__atomic_add_fetch(&drain->queued_bytes, round->bytes, __ATOMIC_RELAXED);
		g_queue_push_tail(&drain->rounds, round);
	}
	g_mutex_unlock(&drain->lock);

	if (news)
		eventfd_write(drain->ready_fd, 1);
	else
		round_free(round);
	/* A full ring never wakes its reader again, so come back to it soon. */
	return samples_fit ? flow : SIDE_BAND_BUSY;
}

typedef enum {
	WOKEN_TO_QUIT,
	WOKEN_BY_SIDE_BAND,
	WOKEN_TO_TAKE,
} Waking;

static void forget_events(int epoll_fd)
{
	struct epoll_event events[64];

	while (epoll_wait(epoll_fd, events, G_N_ELEMENTS(events), 0) == G_N_ELEMENTS(events))
		continue;
}

static Waking sleep_until(const Shard *shard, uint64_t deadline, bool watch_side_band)
{
	struct pollfd fds[] = {
		{ .fd = shard->drain->quit_fd, .events = POLLIN },
		{ .fd = shard->epoll_fd, .events = POLLIN },
		{ .fd = watch_side_band ? shard->drain->side_band_epoll_fd : -1, .events = POLLIN },
	};
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	uint64_t left = deadline > now ? deadline - now : 0;
	struct timespec timeout = { .tv_sec = (time_t)(left / NS_PER_SECOND), .tv_nsec = (long)(left % NS_PER_SECOND) };

	ppoll(fds, G_N_ELEMENTS(fds), &timeout, NULL);
	if (fds[0].revents)
		return WOKEN_TO_QUIT;
	for (size_t i = 1; i < G_N_ELEMENTS(fds); i++)
		if (fds[i].revents)
			forget_events(fds[i].fd);
	return fds[2].revents && !fds[1].revents ? WOKEN_BY_SIDE_BAND : WOKEN_TO_TAKE;
}

/* Where processes start all the time, prompt rounds would be most of the recorder's cost. So it earns one a second,
 * and saves up a burst of them. */
static uint64_t side_band_delay(const Drain *drain, uint64_t *spent_until)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (*spent_until > now + PROMPT_BURST * NS_PER_SECOND)
		return drain->options.patience_ns;
	*spent_until = MAX(*spent_until, now) + NS_PER_SECOND;
	return SIDE_BAND_DELAY_NS;
}

/* While side-band records keep coming, their rings are emptied by the clock and not at every record. */
static void *run_shard(void *data)
{
	Shard *shard = data;
	bool first = shard == shard->drain->shards;
	uint64_t next_tick = clock_ns(CLOCK_MONOTONIC) + TICK_NS;
	SideBandFlow flow = SIDE_BAND_QUIET;
	uint64_t spent_until = 0;

	/* Where that is allowed: it does little, and must not queue behind the load that fills the rings. */
	setpriority(PRIO_PROCESS, (id_t)gettid(), DRAINING_NICENESS);
	for (;;) {
		bool by_clock = flow == SIDE_BAND_BUSY;
		uint64_t pause = by_clock ? side_band_delay(shard->drain, &spent_until) : UINT64_MAX;
		pause = MIN(pause, shard->drain->frequent ? TICK_NS / 10 : TICK_NS);
		Waking waking =
			sleep_until(shard, MIN(clock_ns(CLOCK_MONOTONIC) + pause, next_tick), first && !by_clock);

		if (waking == WOKEN_TO_QUIT)
			return NULL;
		if (waking == WOKEN_BY_SIDE_BAND && flow == SIDE_BAND_QUIET) {
			flow = SIDE_BAND_BUSY;
			continue;
		}

		uint64_t now = clock_ns(CLOCK_MONOTONIC);
		bool tick = now >= next_tick;
		if (tick)
			next_tick = now + TICK_NS;
		flow = take_round(shard, tick && first, false);
	}
}

Drain *drain_new(const DrainOptions *options, GError **error)
{
	Drain *drain = g_new0(Drain, 1);

	drain->options = *options;
	drain->side_band_epoll_fd = -1;
	drain->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	drain->quit_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	g_mutex_init(&drain->lock);
	if (drain->ready_fd < 0 || drain->quit_fd < 0) {
		error_set_errno(error, "cannot start draining samples (see `ulimit -n`)");
		g_clear_pointer(&drain, drain_free);
	}
	return drain;
}

void drain_free(Drain *drain)
{
	if (!drain)
		return;
	drain_stop(drain);
	g_queue_clear_full(&drain->rounds, (GDestroyNotify)round_free);
	fd_clear(&drain->ready_fd);
	fd_clear(&drain->quit_fd);
	g_mutex_clear(&drain->lock);
	g_free(drain);
}

/* Edge-triggered, since the counter of a thread that has exited is hung up for good while its ring lives on. */
static bool watch_channels(const GPtrArray *channels, int *epoll_fd, GError **error)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	*epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (*epoll_fd < 0)
		return fail_errno(error, "cannot start draining samples (see `ulimit -n`)");
	for (unsigned i = 0; i < channels->len; i++)
		if (epoll_ctl(*epoll_fd, EPOLL_CTL_ADD, channel_fd(channels->pdata[i]), &event) < 0)
			return fail_errno(error, "cannot watch a sample buffer");
	return true;
}

static void make_shards(Drain *drain, const GPtrArray *samples)
{
	size_t count = drain->options.threads;

	drain->shards = g_new0(Shard, count);
	for (size_t i = 0; i < count; i++) {
		Shard *shard = &drain->shards[i];

		*shard = (Shard){ .drain = drain, .epoll_fd = -1, .channels = g_ptr_array_new() };
		g_mutex_init(&shard->taking);
		for (size_t j = i * samples->len / count; j < (i + 1) * samples->len / count; j++)
			g_ptr_array_add(shard->channels, samples->pdata[j]);
	}
}

bool drain_start(Drain *drain, const GPtrArray *side_band, const GPtrArray *samples, bool frequent, GError **error)
{
	drain->frequent = frequent;
	drain->side_band = g_ptr_array_new();
	g_ptr_array_extend(drain->side_band, (GPtrArray *)side_band, NULL, NULL);
	make_shards(drain, samples);
	if (!watch_channels(side_band, &drain->side_band_epoll_fd, error))
		return false;

	for (unsigned i = 0; i < drain->options.threads; i++) {
		Shard *shard = &drain->shards[i];

		if (!watch_channels(shard->channels, &shard->epoll_fd, error))
			return false;
		shard->thread = g_thread_try_new("thresh-drain", run_shard, shard, error);
		if (!shard->thread)
			return false;
	}
	return true;
}

void drain_look(Drain *drain)
{
	for (unsigned i = 0; drain->shards && i < drain->options.threads; i++)
		take_round(&drain->shards[i], false, false);
}

void drain_now(Drain *drain)
{
	for (unsigned i = 0; drain->shards && i < drain->options.threads; i++)
		take_round(&drain->shards[i], false, true);
}

void drain_stop(Drain *drain)
{
	eventfd_t count;

	if (!drain->shards)
		return;
	eventfd_write(drain->quit_fd, 1);
	for (unsigned i = 0; i < drain->options.threads; i++)
		g_clear_pointer(&drain->shards[i].thread, g_thread_join);
	eventfd_read(drain->quit_fd, &count);

	drain_now(drain);
	for (unsigned i = 0; i < drain->options.threads; i++) {
		fd_clear(&drain->shards[i].epoll_fd);
		g_ptr_array_unref(drain->shards[i].channels);
		g_mutex_clear(&drain->shards[i].taking);
	}
	fd_clear(&drain->side_band_epoll_fd);
	g_clear_pointer(&drain->shards, g_free);
	g_clear_pointer(&drain->side_band, g_ptr_array_unref);
}

int drain_fd(const Drain *drain)
{
	return drain->ready_fd;
}

void drain_take(Drain *drain, GQueue *rounds)
{
	eventfd_t count;

	eventfd_read(drain->ready_fd, &count);
	g_mutex_lock(&drain->lock);
	for (GList *link; (link = g_queue_pop_head_link(&drain->rounds));)
		g_queue_push_tail_link(rounds, link);
	g_mutex_unlock(&drain->lock);
}

void drain_release(Drain *drain, Round *round)
{
	__atomic_sub_fetch(&drain->queued_bytes, round->bytes, __ATOMIC_RELAXED);
	round_free(round);
}
