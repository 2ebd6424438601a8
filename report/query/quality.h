/* How far a profile can be trusted: what share of it has a name, and why the rest has none. */
#pragma once

#include "report/query/profile.h"

typedef enum {
	GAP_LOST,
	GAP_THROTTLED,
	GAP_UNSAMPLED,
	GAP_NO_MAPPING,
	GAP_NOT_KEPT,
	GAP_NO_SYMBOLS,
} GapReason;

typedef struct {
	GapReason reason;
	const char *label;   /* "lost", "no mapping" and so on */
	const char *subject; /* the event or the image */
	uint64_t samples;    /* for the first three reasons, how many more there would have been */
	const char *cause;   /* a clause, or NULL */
	const char *remedy;  /* a clause */
} QualityGap;

/* In samples, over all events. */
typedef struct {
	uint64_t samples;
	uint64_t named;
	uint64_t complete_stacks;
	uint64_t cut_stacks;
	size_t gap_count;
	const QualityGap *gaps; /* by reason, and then largest first */
} Quality;

const char *gap_reason_name(GapReason reason);

/* Resolves every sample, unless a table by symbol has done so already. */
const Quality *profile_quality(Profile *profile, GError **error);
