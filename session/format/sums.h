/* SampleSums as three columns, which are all zeros for single samples of the usual period. These run for every row. */
#pragma once

#include <math.h>

#include "session/format/columns.h"
#include "session/model.h"

#define SUMS_COLUMNS 3

/* The summed squares if every sample had the same period. It is mostly the usual one, which spares a division. */
static inline double sums_even_squares(const SampleSums *sums, uint64_t usual)
{
	if (G_LIKELY(sums->period == sums->samples * usual))
		return (double)sums->period * (double)usual;
	return sums->samples ? (double)sums->period * (double)sums->period / (double)sums->samples : 0;
}

static inline void sums_put(Column columns[static SUMS_COLUMNS], size_t row, const SampleSums *sums, uint64_t usual)
{
	double even = sums_even_squares(sums, usual);
	uint64_t bits;

	memcpy(&bits, &sums->period_squares, sizeof(bits));
	column_put(&columns[0], sums->samples - 1);
	column_put_rare(&columns[1], row, zigzag(sums->period - sums->samples * usual));
	/* Reversed, because the double of a whole number ends in zeros. */
	column_put_rare(&columns[2], row,
			fabs(sums->period_squares - even) <= even * 1e-9 ? 0 : GUINT64_SWAP_LE_BE(bits) + 1);
}

static inline uint64_t sums_get_samples(Cursor columns[static SUMS_COLUMNS])
{
	return column_get(&columns[0]) + 1;
}

static inline SampleSums sums_get(Cursor columns[static SUMS_COLUMNS], uint64_t usual)
{
	uint64_t samples = sums_get_samples(columns);
	SampleSums sums = { samples, samples * usual + unzigzag(column_get(&columns[1])), -1 };
	uint64_t stored = column_get(&columns[2]);

	if (stored) {
		uint64_t bits = GUINT64_SWAP_LE_BE(stored - 1);
		memcpy(&sums.period_squares, &bits, sizeof(bits));
	}
	if (!(sums.period_squares >= 0 && isfinite(sums.period_squares)))
		sums.period_squares = sums_even_squares(&sums, usual);
	return sums;
}
