/* The rows that wait for the next flush. */
#pragma once

#include "session/format/samples.h"

/* Start from all zeros. */
typedef struct {
	SampleRow *rows;
	size_t count;
	size_t capacity;
} RowBuffer;

void row_buffer_clear(RowBuffer *buffer);

static inline void row_buffer_add(RowBuffer *buffer, const SampleRow *row)
{
	if (G_UNLIKELY(buffer->count == buffer->capacity)) {
		buffer->capacity = MAX(2 * buffer->capacity, 1024);
		buffer->rows = g_renew(SampleRow, buffer->rows, buffer->capacity);
	}
	buffer->rows[buffer->count++] = *row;
}

/* Appends blocks of the rows, sorted, and keeps them. */
void row_buffer_write(const RowBuffer *buffer, GByteArray *out);

/* Adds up the rows that have one key. */
void row_buffer_compact(RowBuffer *buffer);
