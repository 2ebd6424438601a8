/* A table as columns of varints or bytes, each compressed by itself: the payload of the blocks that hold bulk. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "libutil/cursor.h"

#define COLUMNS_MAX 16
#define COLUMN_MAX_SIZE (16U << 20)

typedef enum {
	PACK_NONE,     /* for the journal, which must cost little */
	PACK_NOISE,    /* values that are skewed but seldom repeat in runs, such as distances between samples */
	PACK_REPEATS,  /* text, and values that repeat in runs */
	PACK_THOROUGH, /* the same, where there is time to look harder */
} ColumnPacking;

typedef struct {
	uint8_t *data;
	size_t size;
	size_t capacity;
} Column;

/* Start from all zeros. It can be used again after columns_write(). */
typedef struct {
	Column column[COLUMNS_MAX];
	void *compressor;
} ColumnWriter;

void column_writer_clear(ColumnWriter *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ColumnWriter, column_writer_clear)

void column_reserve(Column *column, size_t more);
void column_put_bytes(Column *column, const void *bytes, size_t size);

static inline void column_put(Column *column, uint64_t value)
{
	if (G_UNLIKELY(column->capacity - column->size < 10))
		column_reserve(column, 10);

	uint8_t *at = column->data + column->size;
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	column->size = (size_t)(at - column->data);
}

void column_put_zeros(Column *column, size_t count);

/* For a column that is mostly all zeros: those cost nothing until another value follows. `row` counts from zero. */
static inline void column_put_rare(Column *column, size_t row, uint64_t value)
{
	if (G_LIKELY(!(value | column->size)))
		return;
	if (!column->size)
		column_put_zeros(column, row);
	column_put(column, value);
}

/* Appends the first `count` columns to out and empties them. Each must be within COLUMN_MAX_SIZE. */
void columns_write(ColumnWriter *writer, unsigned count, ColumnPacking packing, GByteArray *out);

/* Start from all zeros. It can be used again, which ends the life of the cursors before. */
typedef struct {
	Cursor column[COLUMNS_MAX];
	Column unpacked;
	void *decompressor;
} ColumnReader;

void column_reader_clear(ColumnReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ColumnReader, column_reader_clear)

/* Takes what columns_write() wrote off payload, whose bytes must stay. False if it is malformed. */
bool columns_read(ColumnReader *reader, Cursor *payload);

/* Whether any column was read past its end. */
bool columns_failed(const ColumnReader *reader);

/* The next varint. A column that was all zeros, or that its writer did not know of, takes no room and gives zeros:
 * so a later version can add columns. Read a column of bytes with the cursor's own functions, and never let it be
 * all zeros. */
static inline uint64_t column_get(Cursor *column)
{
	if (!column->end)
		return 0;
	if (G_LIKELY(column->at < column->end && *column->at < 0x80))
		return *column->at++;
	return cursor_varint(column);
}

/* A difference that may be negative, as a small unsigned number, and back. */
static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ (0 - (value & 1));
}
