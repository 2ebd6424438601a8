/* The numbers of the perf.data format that are perf's own and not the kernel's. */
#pragma once

#define PERF_MAGIC "PERFILE2"
#define PERF_MAGIC_BIG_ENDIAN "2ELIFREP"
#define PERF_MAGIC_VERSION_1 "PERFFILE"

enum {
	PERF_MAGIC_SIZE = 8,
	PERF_RECORD_HEADER_SIZE = 8,
};

/* Record types. Those below PERF_TOOL_FIRST are the kernel's. */
enum {
	PERF_TOOL_FIRST = 64,
	PERF_TOOL_ATTR = 64,
	PERF_TOOL_TRACING_DATA = 66,
	PERF_TOOL_BUILD_ID = 67,
	PERF_TOOL_FINISHED_ROUND = 68,
	PERF_TOOL_AUXTRACE = 71,
	PERF_TOOL_EVENT_UPDATE = 78,
	PERF_TOOL_FEATURE = 80,
	PERF_TOOL_COMPRESSED = 81,
	PERF_TOOL_COMPRESSED_PADDED = 83,
};

/* Features describe the recording. A file has them after its records, and a pipe as records of their own. */
enum {
	PERF_FEATURE_BUILD_IDS = 2,
	PERF_FEATURE_HOST = 3,
	PERF_FEATURE_KERNEL_RELEASE = 4,
	PERF_FEATURE_ARCH = 6,
	PERF_FEATURE_CPU_MODEL = 8,
	PERF_FEATURE_COMMAND = 11,
	PERF_FEATURE_EVENT_NAMES = 12,
	PERF_FEATURE_NUMA = 14,
	PERF_FEATURE_CACHES = 20,
	PERF_FEATURE_CLOCK = 29,
	PERF_FEATURE_LIMIT = 256,
};
