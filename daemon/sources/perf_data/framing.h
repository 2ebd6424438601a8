/* Splits the bytes of a recording into records, and unpacks those that `perf record -z` compressed. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
	PERF_RECORDS_WHOLE,
	PERF_RECORDS_CUT,     /* they ended inside a record */
	PERF_RECORDS_DAMAGED, /* from some record on, it cannot be told where the next begins */
} PerfRecordsEnd;

/* The record, header included, is borrowed and not aligned. */
typedef bool (*PerfRecordFunc)(void *data, uint32_t type, const void *record, size_t size, GError **error);

/* Reads `size` bytes from fd, or for UINT64_MAX to its end. Fails if a read or on_record does. */
bool perf_framing_read(int fd, uint64_t size, PerfRecordFunc on_record, void *data, PerfRecordsEnd *end,
		       GError **error);
