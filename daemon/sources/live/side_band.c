#include "daemon/sources/live/side_band.h"

#include "daemon/sources/live/drain.h"

enum {
	RING_BYTES = 256 * 1024,
};

struct side_band {
	Pipeline *pipeline;
	const char *name;
	GArray *records; /* those of the round in hand */
	uint64_t lost;
	uint64_t lost_since;
};

SideBand *side_band_new(Pipeline *pipeline, const char *name)
{
	SideBand *side_band = g_new0(SideBand, 1);

	side_band->pipeline = pipeline;
	side_band->name = name;
	side_band->records = g_array_new(false, false, sizeof(Record));
	return side_band;
}

void side_band_free(SideBand *side_band)
{
	if (!side_band)
		return;
	g_array_unref(side_band->records);
	g_free(side_band);
}

static void on_record(void *data, size_t counter G_GNUC_UNUSED, Record *record)
{
	SideBand *side_band = data;

	g_array_append_vals(side_band->records, record, 1);
}

static void on_lost(void *data, int cpu G_GNUC_UNUSED, uint64_t since, uint64_t until G_GNUC_UNUSED, uint64_t count)
{
	SideBand *side_band = data;

	side_band->lost_since = side_band->lost ? MIN(since, side_band->lost_since) : since;
	side_band->lost += count;
}

Channel *side_band_open(SideBand *side_band, const ChannelSite *site, GError **error)
{
	const StreamCounter counter = {
		.name = side_band->name,
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .sample_period = 1,
			  .exclude_kernel = 1,
			  .exclude_hv = 1,
			  .mmap = 1,
			  .mmap2 = 1,
			  .build_id = 1,
			  .comm = 1,
			  .comm_exec = 1,
			  .task = 1,
			  .ksymbol = 1,
			  .cgroup = 1 },
	};
	const Stream stream = {
		.counters = &counter,
		.counter_count = 1,
		.ring_bytes = RING_BYTES,
		.record = on_record,
		.lost = on_lost,
		.data = side_band,
	};

	ChannelSite spared = *site;

	/* Under a locked-memory limit, samples give way first. */
	spared.shrink /= 2;
	return channel_open(&stream, &spared, NULL, 1, error);
}

static int compare_times(const void *a, const void *b)
{
	uint64_t first = ((const Record *)a)->time;
	uint64_t second = ((const Record *)b)->time;

	return (first > second) - (first < second);
}

void side_band_apply(SideBand *side_band, const GPtrArray *chunks)
{
	for (unsigned i = 0; i < chunks->len; i++) {
		const Chunk *chunk = chunks->pdata[i];

		channel_deliver(chunk->channel, chunk->bytes, chunk->size);
		if (chunk->crowded)
			channel_read(chunk->channel);
	}
	if (chunks->len > 1)
		g_array_sort(side_band->records, compare_times);
	for (unsigned i = 0; i < side_band->records->len; i++)
		pipeline_side_band(side_band->pipeline, &g_array_index(side_band->records, Record, i));
	g_array_set_size(side_band->records, 0);

	if (side_band->lost > 0)
		pipeline_side_band_lost(side_band->pipeline, side_band->lost_since, side_band->lost);
	side_band->lost = 0;
}
