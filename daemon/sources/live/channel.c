#include "daemon/sources/live/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "events/counter.h"
#include "libutil/clock.h"
#include "libutil/error.h"
#include "libutil/fd.h"

enum {
	MOST_SHRINKING = 12,
	LARGEST_SAMPLE = 2048, /* but for its stack copy */
};

struct channel {
	Stream stream;
	StreamCounter *counters; /* with the attributes that the kernel accepted */
	int cpu;
	bool cpu_wide;
	bool enabled;
	bool *held;

	size_t task_count;
	int *fds; /* a row of counters for each task; -1 for a task that had gone */
	int ring_fd;
	Ring *ring;
	GHashTable *counter_of_id; /* only where there are several counters */

	uint64_t last_time; /* of the last record delivered */
	uint64_t lost_in_records;
	uint64_t lost_told;
	bool was_full;
	ChannelReading reading;
	bool dead;
};

static size_t fd_count(const Channel *channel)
{
	return channel->task_count * channel->stream.counter_count;
}

static int *row_of(const Channel *channel, size_t task)
{
	return &channel->fds[task * channel->stream.counter_count];
}

/* A ring must hold a few samples, or the kernel drops them all. */
static size_t ring_size(const Stream *stream, unsigned shrink)
{
	size_t wanted = MAX(stream->ring_bytes >> shrink, 2 * (size_t)getpagesize());

	for (size_t i = 0; i < stream->counter_count; i++)
		wanted = MAX(wanted, 4 * (size_t)stream->counters[i].attr.sample_stack_user);
	return (size_t)1 << g_bit_storage(wanted - 1);
}

static void complete_attr(struct perf_event_attr *attr, const Channel *channel, TargetKind kind, size_t wake_bytes)
{
	attr->size = sizeof(*attr);
	attr->disabled = 1;
	attr->inherit = !channel->cpu_wide;
	attr->enable_on_exec = !channel->cpu_wide && kind == TARGET_COMMAND;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->watermark = 1;
	attr->wakeup_watermark = (uint32_t)wake_bytes;
	attr->sample_id_all = 1;
	attr->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	if (channel->stream.counter_count > 1)
		attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
	if (!(attr->sample_type & PERF_SAMPLE_READ))
		attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
}

/* Drops the newest feature that collecting can do without. False when none is left. */
static bool shed_feature(struct perf_event_attr *attr)
{
	if (attr->build_id) {
		attr->build_id = 0;
	} else if (attr->cgroup || (attr->sample_type & PERF_SAMPLE_CGROUP)) {
		attr->cgroup = 0;
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
	} else if (attr->ksymbol) {
		attr->ksymbol = 0;
	} else {
		return false;
	}
	return true;
}

/* Leaves *fd negative, and succeeds, for a task that has gone. */
static bool open_counter(StreamCounter *counter, pid_t task, int cpu, int group_fd, int *fd, GError **error)
{
	for (;;) {
		g_autoptr(GError) refusal = NULL;

		*fd = counter_open(&counter->attr, counter->name, task, cpu, group_fd, &refusal);
		if (*fd >= 0 || errno == ESRCH)
			return true;
		if (errno != EINVAL || !shed_feature(&counter->attr)) {
			g_propagate_error(error, g_steal_pointer(&refusal));
			return false;
		}
	}
}

static bool connect_counter(Channel *channel, size_t index, int fd, size_t ring_bytes, GError **error)
{
	const StreamCounter *counter = &channel->counters[index];
	uint64_t id = 0;

	if (!channel->ring) {
		channel->ring_fd = fd;
		channel->ring = ring_new(fd, ring_bytes, error);
		if (!channel->ring)
			return false;
	} else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->ring_fd) < 0) {
		return fail_errno(error, "cannot direct %s to its buffer", counter->name);
	}
	if (counter->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, counter->filter) < 0)
		return fail_errno(error, "cannot filter %s by '%s'", counter->name, counter->filter);
	if (!channel->counter_of_id)
		return true;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
		return fail_errno(error, "cannot identify the counter of %s", counter->name);
	g_hash_table_insert(channel->counter_of_id, GSIZE_TO_POINTER(id), GSIZE_TO_POINTER(index));
	return true;
}

static bool open_row(Channel *channel, int *row, pid_t task, int group_fd, size_t ring_bytes, GError **error)
{
	for (size_t i = 0; i < channel->stream.counter_count; i++) {
		StreamCounter *counter = &channel->counters[i];

		if (i > 0 && !counter->joins_group)
			group_fd = -1;
		/* A member follows its leader, so that the whole group starts and stops at one moment. */
		if (group_fd >= 0)
			counter->attr.disabled = counter->attr.enable_on_exec = 0;
		if (!open_counter(counter, task, channel->cpu, group_fd, &row[i], error))
			return false;
		if (row[i] < 0)
			return true;
		if (!connect_counter(channel, i, row[i], ring_bytes, error))
			return false;
		if (group_fd < 0)
			group_fd = row[i];
	}
	return true;
}

static Channel *channel_new(const Stream *stream, const ChannelSite *site)
{
	Channel *channel = g_new0(Channel, 1);

	channel->stream = *stream;
	channel->counters = g_memdup2(stream->counters, stream->counter_count * sizeof(StreamCounter));
	channel->stream.counters = channel->counters;
	channel->held = g_new0(bool, stream->counter_count);
	channel->cpu = site->cpu;
	channel->cpu_wide = stream->cpu_wide || site->kind == TARGET_SYSTEM;
	channel->task_count = channel->cpu_wide ? 1 : site->tasks->len;
	channel->fds = g_new(int, fd_count(channel));
	memset(channel->fds, -1, fd_count(channel) * sizeof(int));
	if (stream->counter_count > 1)
		channel->counter_of_id = g_hash_table_new(NULL, NULL);
	channel->last_time = clock_ns(CLOCK_MONOTONIC);
	return channel;
}

Channel *channel_open(const Stream *stream, const ChannelSite *site, const Channel *leader, size_t wake_bytes,
		      GError **error)
{
	g_autoptr(Channel) channel = channel_new(stream, site);
	size_t ring_bytes = ring_size(stream, site->shrink);
	bool roomy = wake_bytes == WAKE_WHEN_HALF_FULL && site->shrink == 0;
	size_t watermark = MIN(wake_bytes, ring_bytes / (roomy ? 2 : 4));

	for (size_t i = 0; i < stream->counter_count; i++)
		complete_attr(&channel->counters[i].attr, channel, site->kind, watermark);

	for (size_t i = 0; i < channel->task_count; i++) {
		pid_t task = channel->cpu_wide ? -1 : g_array_index(site->tasks, pid_t, i);

		if (!open_row(channel, row_of(channel, i), task, leader ? *row_of(leader, i) : -1, ring_bytes, error))
			return NULL;
	}
	if (!channel->ring) {
		error_set(error, THRESH_ERROR_FAILED, "the process ended before it could be sampled");
		return NULL;
	}
	return g_steal_pointer(&channel);
}

bool channel_try_smaller(unsigned *shrink, GError **refusal, GError **error)
{
	if ((*refusal)->domain != RING_NO_ROOM || *shrink == MOST_SHRINKING) {
		g_propagate_error(error, g_steal_pointer(refusal));
		return false;
	}
	g_clear_error(refusal);
	++*shrink;
	return true;
}

void channel_free(Channel *channel)
{
	if (!channel)
		return;
	ring_free(channel->ring);
	for (size_t i = fd_count(channel); i-- > 0;)
		fd_clear(&channel->fds[i]);
	g_clear_pointer(&channel->counter_of_id, g_hash_table_unref);
	g_free(channel->held);
	g_free(channel->fds);
	g_free(channel->counters);
	g_free(channel);
}

int channel_cpu(const Channel *channel)
{
	return channel->cpu;
}

Ring *channel_ring(const Channel *channel)
{
	return channel->ring;
}

void channel_take(Channel *channel, void *out, size_t size)
{
	const struct perf_event_attr *attr = &channel->counters[0].attr;
	const uint64_t up_to_stack = (PERF_SAMPLE_STACK_USER << 1) - 1;
	size_t after = attr->sample_type & PERF_SAMPLE_CGROUP ? sizeof(uint64_t) : 0;

	if (channel->stream.counter_count == 1 && attr->sample_stack_user >= LARGEST_SAMPLE &&
	    !(attr->sample_type & ~(up_to_stack | PERF_SAMPLE_CGROUP)))
		ring_take_stacks(channel->ring, out, size, attr->sample_stack_user, after);
	else
		ring_take(channel->ring, out, size);
}

int channel_fd(const Channel *channel)
{
	return channel->ring_fd;
}

static void switch_counter(const Channel *channel, size_t counter, bool on)
{
	for (size_t task = 0; task < channel->task_count; task++)
		if (row_of(channel, task)[counter] >= 0)
			ioctl(row_of(channel, task)[counter], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void channel_enable(Channel *channel, bool enable)
{
	channel->enabled = enable;
	for (size_t i = 0; i < channel->stream.counter_count; i++) {
		const struct perf_event_attr *attr = &channel->counters[i].attr;

		if (attr->disabled && !(enable && (attr->enable_on_exec || channel->held[i])))
			switch_counter(channel, i, enable);
	}
}

void channel_hold(Channel *channel, size_t counter, bool held)
{
	channel->held[counter] = held;
	if (channel->enabled || !channel->counters[counter].attr.disabled)
		switch_counter(channel, counter, !held);
}

uint64_t channel_count(const Channel *channel, size_t counter)
{
	uint64_t count = 0;

	for (size_t task = 0; task < channel->task_count; task++) {
		uint64_t values[5]; /* the count comes first, whatever the format */

		if (row_of(channel, task)[counter] >= 0 &&
		    read(row_of(channel, task)[counter], values, sizeof(values)) > 0)
			count += values[0];
	}
	return count;
}

bool channel_set_period(Channel *channel, uint64_t period)
{
	return ioctl(channel->ring_fd, PERF_EVENT_IOC_PERIOD, &period) == 0;
}

/* Records and readings tell of the same losses, so only what exceeds both is news. */
static void tell_losses(Channel *channel, uint64_t total, uint64_t until)
{
	if (total <= channel->lost_told)
		return;

	uint64_t count = total - channel->lost_told;
	channel->lost_told = total;
	channel->stream.lost(channel->stream.data, channel->cpu, channel->last_time, until, count);
}

/* `record` is the one before. Streams of several counters tell them apart by an id, so their samples are never plain.
 */
static void deliver_record(Channel *channel, const uint8_t *bytes, size_t size, Record *record)
{
	size_t counter = 0;

	if (channel->counter_of_id) {
		uint64_t id = record_peek_id(&channel->counters[0].attr, bytes, size);
		counter = GPOINTER_TO_SIZE(g_hash_table_lookup(channel->counter_of_id, GSIZE_TO_POINTER(id)));
	}
	if (!record_decode_next(&channel->counters[counter].attr, bytes, size, record)) {
		channel->stream.lost(channel->stream.data, channel->cpu, channel->last_time, channel->last_time, 1);
		return;
	}
	if (record->type == RECORD_LOST) {
		channel->lost_in_records += record->lost.count;
		tell_losses(channel, channel->lost_in_records, record->time);
		return;
	}
	channel->last_time = record->time;
	record->cpu = channel->cpu;
	channel->stream.record(channel->stream.data, counter, record);
}

void channel_deliver(Channel *channel, const uint8_t *bytes, size_t size)
{
	struct perf_event_header header;
	Record record = { 0 };

	channel->was_full |=
		size + LARGEST_SAMPLE + channel->counters[0].attr.sample_stack_user > ring_capacity(channel->ring);
	for (; size >= sizeof(header); bytes += header.size, size -= header.size) {
		memcpy(&header, bytes, sizeof(header));
		if (header.size < sizeof(header) || header.size > size)
			return;
		deliver_record(channel, bytes, header.size, &record);
	}
}

/* At periods of tens of microseconds, some kernels add to a clock's count of lost samples while its ring has room, and
 * write no record of it. No reader could have had those samples: they show as unsampled, in the counter's total. */
static bool reading_tells_of_losses(const Channel *channel)
{
	const struct perf_event_attr *attr = &channel->counters[0].attr;
	bool is_clock = attr->type == PERF_TYPE_SOFTWARE &&
			(attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);

	return !is_clock || channel->was_full;
}

ChannelReading channel_read(Channel *channel)
{
	ChannelReading sum = { 0 };
	uint64_t lost = 0;

	for (size_t i = 0; i < fd_count(channel); i++) {
		size_t index = i % channel->stream.counter_count;
		struct {
			ChannelReading reading;
			uint64_t lost; /* stays zero before Linux 6.0 */
		} values = { 0 };

		if (channel->fds[i] < 0 || (channel->counters[index].attr.sample_type & PERF_SAMPLE_READ))
			continue;
		if (read(channel->fds[i], &values, sizeof(values)) < (ssize_t)sizeof(values.reading))
			return channel->reading;
		lost += values.lost;
		if (index == 0) {
			sum.count += values.reading.count;
			sum.enabled_ns += values.reading.enabled_ns;
			sum.running_ns += values.reading.running_ns;
		}
	}
	if (reading_tells_of_losses(channel))
		tell_losses(channel, lost, clock_ns(CLOCK_MONOTONIC));
	channel->dead = channel->cpu_wide && sum.enabled_ns > 0 && sum.enabled_ns == channel->reading.enabled_ns;
	channel->reading = sum;
	return sum;
}

bool channel_is_dead(const Channel *channel)
{
	return channel->dead;
}
