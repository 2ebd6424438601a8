#include "report/diff/significance.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "libutil/order.h"

enum {
	MOST_DEGREES = 300, /* more are treated as this many, which errs towards noise */
	BISECTIONS = 30,
};

void series_add(Series *series, double value, double sampling_variance)
{
	double distance = value - series->mean;

	series->mean += distance / ++series->runs;
	series->squares += distance * (value - series->mean);
	series->sampling += sampling_variance;
}

/* For whole degrees of freedom the distribution is a finite series in the angle whose tangent is t / sqrt(degrees). */
double student_p_value(double t, unsigned degrees)
{
	if (!degrees)
		return erfc(fabs(t) / M_SQRT2);

	double angle = atan(fabs(t) / sqrt(degrees));
	double cosine = cos(angle);
	bool odd = degrees % 2;
	double term = odd ? cosine : 1, sum = 0;
	for (unsigned k = odd ? 3 : 2; k <= degrees; k += 2) {
		sum += term;
		term *= cosine * cosine * (k - 1) / k;
	}
	return fmax(1 - (odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum), 0);
}

static double critical_t(unsigned degrees)
{
	double low = 1.9, high = 12.8; /* the values for infinitely many degrees, and for one */

	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;
		*(student_p_value(middle, degrees) > 0.05 ? &low : &high) = middle;
	}
	return high;
}

/* From the spread of all the runs together, or if that is NAN, from its side's own. */
static double variance_of_mean(const Series *series, double pooled)
{
	double own = series->runs > 1 ? series->squares / (series->runs - 1) : 0;

	return fmax(isnan(pooled) ? own : pooled, series->sampling / series->runs) / series->runs;
}

Comparison series_compare(const Series *before, const Series *after)
{
	unsigned degrees = before->runs + after->runs - 2;
	double pooled = degrees ? (before->squares + after->squares) / degrees : 0;
	/* Pooling alone is too bold where the side with fewer runs is the more variable. */
	double error = sqrt(fmax(variance_of_mean(before, pooled) + variance_of_mean(after, pooled),
				 variance_of_mean(before, NAN) + variance_of_mean(after, NAN)));

	if (error == 0)
		return (Comparison){ .p_value = before->mean == after->mean };
	degrees = MIN(degrees, MOST_DEGREES);
	return (Comparison){ student_p_value((after->mean - before->mean) / error, degrees),
			     critical_t(degrees) * error };
}

static int compare_p_values(const void *a, const void *b)
{
	double first = **(double *const *)a, second = **(double *const *)b;

	return ORDER(first, second);
}

void holm_correct(double **p_values, size_t count)
{
	double least = 0;

	if (count)
		qsort(p_values, count, sizeof(*p_values), compare_p_values);
	for (size_t i = 0; i < count; i++)
		least = *p_values[i] = fmax(least, fmin(*p_values[i] * (double)(count - i), 1));
}
