/* One event on every CPU: what its samples carry, what each weighs, its totals, and its answer to throttling. */
#pragma once

#include <glib.h>

#include "daemon/pipeline/pipeline.h"
#include "daemon/sources/live/channel.h"
#include "events/event.h"

typedef struct sampler Sampler;

typedef struct {
	bool call_graph;
	uint32_t stack_bytes; /* of the user stack to copy; zero to take the kernel's walk of frame pointers */
	bool may_raise;       /* the threshold, when the kernel throttles */
	size_t ring_bytes;
} SamplerOptions;

/* Over all CPUs, since sampling began. */
typedef struct {
	uint64_t samples;
	EventTotals totals;
	double dozed; /* the greatest share of an idle CPU's time for which it was throttled without being too fast */
} SamplerTally;

/* Adds the event to the pipeline. Both must outlive the sampler. */
Sampler *sampler_new(const Event *event, const SamplerOptions *options, Pipeline *pipeline);

/* Accepts NULL. */
void sampler_free(Sampler *sampler);

/* Opens the event at the site, whose CPU must have it, in the group of `leader` unless that is NULL. The channel is the
 * caller's, to be freed only after sampler_forget(). */
Channel *sampler_open(Sampler *sampler, const ChannelSite *site, const Sampler *leader, GError **error);

void sampler_forget(Sampler *sampler, int cpu);

/* Answers any throttling that the records showed. Call it after each round: on members of a group before their leader.
 */
void sampler_end_round(Sampler *sampler);

/* When a round is next needed to find a counter that was throttled on an idle CPU, or UINT64_MAX. */
uint64_t sampler_next_look(Sampler *sampler, uint64_t now);

/* Reads the counters, and gives the pipeline the totals since the last time. */
void sampler_account(Sampler *sampler);

SamplerTally sampler_tally(const Sampler *sampler);
