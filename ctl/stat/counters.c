#include "ctl/stat/counters.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "events/counter.h"
#include "events/event.h"
#include "events/machine.h"
#include "libutil/error.h"
#include "libutil/order.h"

typedef struct {
	uint64_t value;
	uint64_t enabled;
	uint64_t running;
} Raw;

typedef struct {
	int fd;
	guint event;
	int row; /* its CPU, node or thread, and then the index of that */
	/* A task's counters on several CPUs take turns with one another, so they are scaled as one. This is set on the
	 * first of each such run, and on every other counter. */
	bool starts_run;
	bool scalable;
	Raw total;
	Raw recent;
} Counter;

struct counters {
	const GPtrArray *events;
	GArray *all;
	GArray *rows;
	bool on_exec;
};

typedef struct {
	Counters *counters;
	const CounterScope *scope;
	const Machine *machine;
	GError **error;
} Opening;

static int row_of(const Opening *opening, pid_t task, int cpu)
{
	switch (opening->scope->split) {
	case SPLIT_CPU:
		return cpu;
	case SPLIT_NODE:
		return (size_t)cpu < opening->machine->cpu_count ? opening->machine->cpu_nodes[cpu] : -1;
	case SPLIT_THREAD:
		return task;
	default:
		return -1;
	}
}

static bool open_one(const Opening *opening, Counter counter, const EventEncoding *encoding, pid_t task, int cpu)
{
	const Event *event = opening->counters->events->pdata[counter.event];
	struct perf_event_attr attr = encoding->attr;
	g_autoptr(GError) cause = NULL;

	attr.disabled = true;
	attr.inherit = opening->scope->inherit;
	attr.enable_on_exec = opening->scope->on_exec;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	counter.row = row_of(opening, task, cpu);
	counter.fd = counter_open(&attr, event->name, task, cpu, -1, &cause);
	if (counter.fd >= 0)
		g_array_append_val(opening->counters->all, counter);
	else if (errno != ESRCH || opening->scope->tasks->len == 1) /* one thread of many may just have ended */
		return fail(opening->error, "%s", cause->message);
	return true;
}

static bool open_uncore(const Opening *opening, guint index, const Event *event)
{
	if (opening->scope->tasks)
		return fail_usage(opening->error, "%s counts for the whole machine; use -a", event->name);
	for (size_t i = 0; i < event->encoding_count; i++) {
		const EventEncoding *encoding = &event->encodings[i];
		for (guint j = 0; encoding->cpus && j < encoding->cpus->len; j++)
			if (!open_one(opening, (Counter){ .event = index, .starts_run = true, .scalable = true },
				      encoding, -1, g_array_index(encoding->cpus, int, j)))
				return false;
	}
	return true;
}

/* task is -1 for whole CPUs. */
static bool open_on_cpus(const Opening *opening, guint index, const Event *event, pid_t task)
{
	const GArray *cpus = opening->scope->cpus;
	guint first = opening->counters->all->len;
	Counter counter = { .event = index, .scalable = event->hardware };

	/* A task's time on cores that lack the event cannot be told from time lost to other events. */
	for (guint i = 0; task != -1 && i < cpus->len; i++)
		counter.scalable &= event_encoding_on(event, g_array_index(cpus, int, i)) != NULL;

	for (guint i = 0; i < cpus->len; i++) {
		int cpu = g_array_index(cpus, int, i);
		const EventEncoding *encoding = event_encoding_on(event, cpu);
		counter.starts_run = task == -1 || opening->counters->all->len == first;
		if (encoding && !open_one(opening, counter, encoding, task, cpu))
			return false;
	}
	return true;
}

static bool open_event(const Opening *opening, guint index)
{
	const Event *event = opening->counters->events->pdata[index];
	const CounterScope *scope = opening->scope;
	bool by_cpu = scope->split == SPLIT_CPU || scope->split == SPLIT_NODE || event->encodings[0].cpus;

	if (event->machine_wide)
		return open_uncore(opening, index, event);
	if (!scope->tasks)
		return open_on_cpus(opening, index, event, -1);
	for (guint i = 0; i < scope->tasks->len; i++) {
		pid_t task = g_array_index(scope->tasks, pid_t, i);
		Counter counter = { .event = index, .starts_run = true, .scalable = event->hardware };
		if (by_cpu ? !open_on_cpus(opening, index, event, task)
			   : !open_one(opening, counter, event->encodings, task, -1))
			return false;
	}
	return true;
}

static void number_rows(Counters *counters)
{
	Counter *all = (Counter *)counters->all->data;
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < counters->all->len; i++)
		if (g_hash_table_add(seen, GINT_TO_POINTER(all[i].row)))
			g_array_append_val(counters->rows, all[i].row);
	g_array_sort(counters->rows, order_ints);
	for (guint i = 0, row = 0; i < counters->all->len; i++) {
		g_array_binary_search(counters->rows, &all[i].row, order_ints, &row);
		all[i].row = (int)row;
	}
}

Counters *counters_open(const GPtrArray *events, const CounterScope *scope, GError **error)
{
	g_autoptr(Counters) counters = g_new(Counters, 1);
	g_autoptr(Machine) machine = scope->split == SPLIT_NODE ? machine_new(NULL) : NULL;
	const Opening opening = { counters, scope, machine, error };

	*counters = (Counters){ events, g_array_new(FALSE, FALSE, sizeof(Counter)),
				g_array_new(FALSE, FALSE, sizeof(int)), scope->on_exec };
	for (guint i = 0; i < events->len; i++)
		if (!open_event(&opening, i))
			return NULL;
	if (counters->all->len == 0) {
		error_set(error, THRESH_ERROR_FAILED,
			  "there is nothing to count: the tasks have ended, or the CPUs lack the events");
		return NULL;
	}
	number_rows(counters);
	return g_steal_pointer(&counters);
}

void counters_free(Counters *counters)
{
	if (!counters)
		return;
	for (guint i = 0; i < counters->all->len; i++)
		close(g_array_index(counters->all, Counter, i).fd);
	g_array_unref(counters->all);
	g_array_unref(counters->rows);
	g_free(counters);
}

void counters_start(Counters *counters)
{
	for (guint i = 0; !counters->on_exec && i < counters->all->len; i++)
		ioctl(g_array_index(counters->all, Counter, i).fd, PERF_EVENT_IOC_ENABLE, 0);
}

const GArray *counters_rows(const Counters *counters)
{
	return counters->rows;
}

static void read_one(Counter *counter)
{
	Raw now;

	if (read(counter->fd, &now, sizeof(now)) != sizeof(now))
		now = counter->total;
	counter->recent = (Raw){ now.value - counter->total.value, now.enabled - counter->total.enabled,
				 now.running - counter->total.running };
	counter->total = now;
}

static void add_run(const Counters *counters, const Counter *run, size_t length, Reading *readings)
{
	const Event *event = counters->events->pdata[run->event];
	double enabled = 0;
	double running = 0;

	for (size_t i = 0; i < length; i++) {
		enabled = MAX(enabled, (double)run[i].recent.enabled);
		running += (double)run[i].recent.running;
	}
	if (!run->scalable || running > enabled)
		enabled = running;

	for (size_t i = 0; i < length; i++) {
		double share = running > 0 ? (double)run[i].recent.running / running : 1;
		double count = running > 0 ? (double)run[i].recent.value * (enabled / running) : 0;
		const Reading reading = { true, count * event->scale, enabled * share, running * share };
		reading_add(&readings[(size_t)run[i].row * counters->events->len + run->event], &reading);
	}
}

void counters_read(Counters *counters, Reading *readings)
{
	Counter *all = (Counter *)counters->all->data;
	guint count = counters->all->len;

	memset(readings, 0, sizeof(Reading) * counters->rows->len * counters->events->len);
	for (guint i = 0; i < count; i++)
		read_one(&all[i]);
	for (guint start = 0, end = 1; start < count; start = end++) {
		while (end < count && !all[end].starts_run)
			end++;
		add_run(counters, all + start, end - start, readings);
	}
}

double reading_share(const Reading *reading)
{
	return reading->enabled_ns > 0 ? reading->running_ns / reading->enabled_ns : 1;
}

bool reading_has_count(const Reading *reading)
{
	return reading->present && reading_share(reading) > 0;
}

void reading_add(Reading *sum, const Reading *more)
{
	sum->present |= more->present;
	sum->count += more->count;
	sum->enabled_ns += more->enabled_ns;
	sum->running_ns += more->running_ns;
}
