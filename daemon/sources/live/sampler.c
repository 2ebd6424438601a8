#include "daemon/sources/live/sampler.h"

#include "daemon/sources/live/doze.h"
#include "daemon/sources/live/pace.h"
#include "events/machine.h"
#include "libutil/clock.h"
#include "symbols/unwind.h"

enum {
	DEFAULT_MAX_RATE = 100000,
	PLAIN_SAMPLE_BYTES = 40,
	THROTTLE_CHECKS_A_SECOND = 50,
};

/* The event on one CPU. */
typedef struct counter {
	Sampler *sampler;
	Channel *channel;
	int cpu;
	struct counter *leader;

	Pace pace;
	uint64_t throttled_at; /* zero while it runs */
	uint64_t throttles;    /* these two are in doubt until its pace shows that it was too fast */
	uint64_t throttled_ns;
	bool excused; /* a member of its group was too fast, which explains them */
	Doze doze;
	bool revived;      /* since it was last throttled */
	uint64_t dozed_ns; /* throttled without having been too fast, in all */

	ChannelReading accounted;
	EventTotals increment;
} Counter;

/* A threshold that held until some time. Software events go on reporting their first, whatever is in force. */
typedef struct {
	uint64_t threshold;
	uint64_t until;
} PastThreshold;

struct sampler {
	const Event *event;
	SamplerOptions options;
	Pipeline *pipeline;
	unsigned index;
	bool per_task;
	GPtrArray *counters;

	uint64_t tick_ns;
	uint64_t max_rate;
	bool max_rate_doubted; /* the kernel lowers it by itself, and a throttle may be the first sign */
	uint64_t threshold;
	uint64_t raised_at;
	GArray *past; /* of PastThreshold, oldest first */
	SamplerTally tally;
};

static uint64_t read_max_rate(void)
{
	int64_t rate = machine_setting(NULL, "perf_event_max_sample_rate", DEFAULT_MAX_RATE);

	return (uint64_t)MAX(rate, 1);
}

Sampler *sampler_new(const Event *event, const SamplerOptions *options, Pipeline *pipeline)
{
	const SessionEvent described = {
		.name = event->name,
		.programmed = event->programmed,
		.description = event->description,
		.nearest = event->nearest,
		.source = event->hardware ? SOURCE_HARDWARE : SOURCE_SOFTWARE,
		.threshold = event->threshold,
		.frequency = event->frequency,
		.unit_mask = event->unit_mask,
		.unit_mask_name = event->unit_mask_name,
		.kernel = event->kernel,
		.user = event->user,
		.is_time = event->is_time,
	};
	Sampler *sampler = g_new0(Sampler, 1);

	sampler->event = event;
	sampler->options = *options;
	sampler->pipeline = pipeline;
	sampler->index = pipeline_add_event(pipeline, &described);
	sampler->counters = g_ptr_array_new_with_free_func(g_free);
	sampler->tick_ns = clock_tick_ns();
	sampler->max_rate = read_max_rate();
	sampler->threshold = event->threshold;
	sampler->past = g_array_new(false, false, sizeof(PastThreshold));
	return sampler;
}

void sampler_free(Sampler *sampler)
{
	if (!sampler)
		return;
	g_ptr_array_unref(sampler->counters);
	g_array_unref(sampler->past);
	g_free(sampler);
}

static uint64_t threshold_at(const Sampler *sampler, uint64_t time)
{
	if (G_LIKELY(time >= sampler->raised_at))
		return sampler->threshold;

	const PastThreshold *past = (const PastThreshold *)sampler->past->data;
	while (time >= past->until)
		past++;
	return past->threshold;
}

static void on_sample(Counter *counter, Record *record)
{
	Sampler *sampler = counter->sampler;

	if (record->sample.period == 0)
		record->sample.period = threshold_at(sampler, record->time);
	if (record->time >= sampler->raised_at)
		pace_add(&counter->pace, record->time);
	doze_add(&counter->doze, record->time, record->pid != 0);
	sampler->tally.samples++;
	pipeline_sample(sampler->pipeline, sampler->index, record);
}

static void on_record(void *data, size_t index G_GNUC_UNUSED, Record *record)
{
	Counter *counter = data;
	/* What was throttled under an earlier threshold is known to have been too fast. */
	bool earlier = counter->throttled_at < counter->sampler->raised_at;

	if (G_LIKELY(record->type == RECORD_SAMPLE)) {
		on_sample(counter, record);
	} else if (record->type == RECORD_THROTTLE) {
		counter->throttled_at = record->time;
		counter->revived = false;
		counter->throttles++;
		counter->sampler->max_rate_doubted = true;
	} else if (record->type == RECORD_UNTHROTTLE && counter->throttled_at > 0) {
		uint64_t length = record->time - MIN(counter->throttled_at, record->time);

		*(earlier ? &counter->increment.throttled_ns : &counter->throttled_ns) += length;
		counter->throttled_at = 0;
		doze_resume(&counter->doze, record->time);
	}
}

static void on_lost(void *data, int cpu G_GNUC_UNUSED, uint64_t since G_GNUC_UNUSED, uint64_t until G_GNUC_UNUSED,
		    uint64_t count)
{
	Counter *counter = data;

	counter->increment.lost += count;
	counter->throttled_at = 0;
}

static void ask_for_call_graph(struct perf_event_attr *attr, uint32_t stack_bytes)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (stack_bytes == 0 || unwind_sample_regs_mask() == 0)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = unwind_sample_regs_mask();
	attr->sample_stack_user = stack_bytes;
	attr->exclude_callchain_user = 1;
	/* A precise address is an earlier one than the stack copy belongs to. */
	attr->precise_ip = 0;
}

static struct perf_event_attr sample_attr(const Sampler *sampler, int cpu)
{
	struct perf_event_attr attr = event_encoding_on(sampler->event, cpu)->attr;

	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CGROUP;
	if (event_wants_period(sampler->event))
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	if (!attr.freq)
		attr.sample_period = sampler->threshold;
	if (sampler->options.call_graph)
		ask_for_call_graph(&attr, sampler->options.stack_bytes);
	return attr;
}

static Counter *counter_on(const Sampler *sampler, int cpu)
{
	for (unsigned i = sampler->counters->len; i-- > 0;) {
		Counter *counter = sampler->counters->pdata[i];
		if (counter->cpu == cpu)
			return counter;
	}
	return NULL;
}

/* However low the kernel's limit is, a counter that runs into it is seen soon. A clock that is well under the limit can
 * neither do that nor come in bursts, so it may fill more of its ring, unless its samples hold copies of stacks. */
static size_t watermark(const Sampler *sampler, const struct perf_event_attr *attr)
{
	const Event *event = sampler->event;
	uint64_t rate = event->frequency ?: NS_PER_SECOND / sampler->threshold;
	size_t samples = MAX(sampler->max_rate / THROTTLE_CHECKS_A_SECOND, 16);

	if (event->is_time && !attr->sample_stack_user && rate <= sampler->max_rate / 2)
		return WAKE_WHEN_HALF_FULL;
	return samples * (PLAIN_SAMPLE_BYTES + attr->sample_stack_user);
}

Channel *sampler_open(Sampler *sampler, const ChannelSite *site, const Sampler *leader, GError **error)
{
	g_autofree Counter *counter = g_new0(Counter, 1);
	const StreamCounter wish = { .name = sampler->event->name, .attr = sample_attr(sampler, site->cpu) };
	const Stream stream = {
		.counters = &wish,
		.counter_count = 1,
		.ring_bytes = sampler->options.ring_bytes,
		.record = on_record,
		.lost = on_lost,
		.data = counter,
	};
	size_t wake_bytes = watermark(sampler, &wish.attr);

	counter->sampler = sampler;
	counter->cpu = site->cpu;
	counter->leader = leader ? counter_on(leader, site->cpu) : NULL;
	counter->channel = channel_open(&stream, site, leader ? counter->leader->channel : NULL, wake_bytes, error);
	if (!counter->channel)
		return NULL;

	Channel *channel = counter->channel;
	sampler->per_task = site->kind != TARGET_SYSTEM;
	g_ptr_array_add(sampler->counters, g_steal_pointer(&counter));
	return channel;
}

void sampler_forget(Sampler *sampler, int cpu)
{
	g_ptr_array_remove(sampler->counters, counter_on(sampler, cpu));
}

/* On every CPU, so that a sample means the same on each. */
static bool raise_threshold(Sampler *sampler, uint64_t threshold)
{
	bool raised = false;

	for (unsigned i = 0; i < sampler->counters->len; i++) {
		Counter *counter = sampler->counters->pdata[i];

		if (channel_set_period(counter->channel, threshold)) {
			counter->increment.raised_threshold = threshold;
			raised = true;
		}
		counter->pace = (Pace){ 0 };
	}
	if (!raised)
		return false;

	PastThreshold past = { .threshold = sampler->threshold, .until = clock_ns(CLOCK_MONOTONIC) };
	g_array_append_val(sampler->past, past);
	sampler->raised_at = past.until;
	sampler->threshold = threshold;
	return true;
}

/* Counts its throttles if it was too fast, and then returns a threshold that would do. Since Linux 6.16 the kernel
 * throttles a whole group, and tells only the leader. */
static uint64_t judge_throttles(Sampler *sampler, Counter *counter)
{
	Counter *told = counter->throttles == 0 && counter->leader ? counter->leader : counter;

	if (told->throttles == 0)
		return 0;

	uint64_t sound = pace_sound_threshold(&counter->pace, sampler->threshold, sampler->max_rate);
	if (sound > 0) {
		counter->increment.throttles += told->throttles;
		counter->increment.throttled_ns += told->throttled_ns;
		counter->pace = (Pace){ 0 };
		told->excused = true;
	}
	if (counter->excused || sound > 0)
		counter->throttles = counter->throttled_ns = 0;
	counter->excused = false;
	return sound;
}

/* What PERF_EVENT_IOC_PERIOD takes to change nothing. The kernel turns a clock's frequency into a fixed period. */
static uint64_t setting_in_force(const Sampler *sampler)
{
	const Event *event = sampler->event;

	if (event->frequency == 0)
		return sampler->threshold;
	return event->is_time ? NS_PER_SECOND / event->frequency : event->frequency;
}

/* Setting the period ends throttling, for which an idle CPU would wait until its next tick. */
static void revive(Sampler *sampler, Counter *counter)
{
	if (sampler->per_task || counter->throttles == 0 || counter->throttled_at == 0 || counter->revived)
		return;
	counter->revived = channel_set_period(counter->channel, setting_in_force(sampler));
	doze_resume(&counter->doze, clock_ns(CLOCK_MONOTONIC));
}

void sampler_end_round(Sampler *sampler)
{
	Counter *fastest = NULL;
	uint64_t needed = 0;

	if (sampler->max_rate_doubted)
		sampler->max_rate = read_max_rate();
	sampler->max_rate_doubted = false;

	for (unsigned i = 0; i < sampler->counters->len; i++) {
		uint64_t sound = judge_throttles(sampler, sampler->counters->pdata[i]);

		if (sound == 0)
			revive(sampler, sampler->counters->pdata[i]);
		if (sound > needed) {
			needed = sound;
			fastest = sampler->counters->pdata[i];
		}
	}
	/* In frequency mode the kernel adjusts the period itself. */
	if (!fastest || sampler->event->frequency > 0)
		return;
	if (!sampler->options.may_raise || !raise_threshold(sampler, needed))
		fastest->increment.sound_threshold = MAX(fastest->increment.sound_threshold, needed);
}

uint64_t sampler_next_look(Sampler *sampler, uint64_t now)
{
	uint64_t next = UINT64_MAX;

	for (unsigned i = 0; !sampler->per_task && i < sampler->counters->len; i++) {
		Counter *counter = sampler->counters->pdata[i];
		uint64_t look = doze_next_look(&counter->doze, now, sampler->max_rate, sampler->tick_ns);

		next = MIN(next, look);
	}
	return next;
}

static void read_increment(Counter *counter)
{
	ChannelReading now = channel_read(counter->channel);
	ChannelReading *before = &counter->accounted;

	counter->increment.count = now.count - MIN(before->count, now.count);
	counter->increment.enabled_ns = now.enabled_ns - MIN(before->enabled_ns, now.enabled_ns);
	counter->increment.running_ns = now.running_ns - MIN(before->running_ns, now.running_ns);
	before->count += counter->increment.count;
	before->enabled_ns += counter->increment.enabled_ns;
	before->running_ns += counter->increment.running_ns;
	/* A clock stands still while it is throttled. The time that passed meanwhile must show as unsampled. */
	if (counter->sampler->event->is_time && !counter->sampler->per_task)
		counter->increment.count = counter->increment.running_ns;
}

/* A task's counter for one CPU is "enabled" while the task runs on any, which would look like multiplexing. Share
 * that time among the CPUs in proportion to how long each counter ran. */
static void share_enabled_time(Sampler *sampler)
{
	uint64_t enabled = UINT64_MAX;
	uint64_t running = 0;

	for (unsigned i = 0; i < sampler->counters->len; i++) {
		const Counter *counter = sampler->counters->pdata[i];

		enabled = MIN(enabled, counter->increment.enabled_ns);
		running += counter->increment.running_ns;
	}
	/* The counters are not read at one instant. */
	bool multiplexed = sampler->event->hardware && enabled > running + running / 100;
	for (unsigned i = 0; i < sampler->counters->len; i++) {
		EventTotals *increment = &((Counter *)sampler->counters->pdata[i])->increment;
		double share = running ? (double)increment->running_ns / (double)running : 1.0 / sampler->counters->len;

		increment->enabled_ns = multiplexed ? (uint64_t)(share * (double)enabled) : increment->running_ns;
	}
}

static void add_totals(EventTotals *sum, const EventTotals *increment)
{
	sum->count += increment->count;
	sum->enabled_ns += increment->enabled_ns;
	sum->running_ns += increment->running_ns;
	sum->lost += increment->lost;
	sum->throttles += increment->throttles;
	sum->throttled_ns += increment->throttled_ns;
	sum->raised_threshold = MAX(sum->raised_threshold, increment->raised_threshold);
	sum->sound_threshold = MAX(sum->sound_threshold, increment->sound_threshold);
}

void sampler_account(Sampler *sampler)
{
	for (unsigned i = 0; i < sampler->counters->len; i++)
		read_increment(sampler->counters->pdata[i]);
	if (sampler->per_task)
		share_enabled_time(sampler);

	sampler->tally.dozed = 0;
	for (unsigned i = 0; i < sampler->counters->len; i++) {
		Counter *counter = sampler->counters->pdata[i];

		/* Said each time, since the session may have changed. */
		if (sampler->raised_at > 0)
			counter->increment.raised_threshold = sampler->threshold;
		pipeline_add_totals(sampler->pipeline, sampler->index, counter->cpu, &counter->increment);
		add_totals(&sampler->tally.totals, &counter->increment);
		counter->increment = (EventTotals){ 0 };
		counter->dozed_ns += counter->throttled_ns;
		if (!sampler->per_task && counter->accounted.enabled_ns > 0)
			sampler->tally.dozed = MAX(sampler->tally.dozed,
						   (double)counter->dozed_ns / (double)counter->accounted.enabled_ns);
		counter->throttles = counter->throttled_ns = 0;
		counter->pace = (Pace){ 0 };
	}
}

SamplerTally sampler_tally(const Sampler *sampler)
{
	return sampler->tally;
}
