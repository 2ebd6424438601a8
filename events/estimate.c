/* A formula's value and its 95% interval.
 *
 * The logarithm of each sampled count is close to normal, with a known standard error. The interval's ends are the
 * formula's values at the two points that lie 1.96 standard errors from the observed counts, along the direction in
 * which the formula changes fastest. For A/B that is the usual interval of a ratio of two Poisson counts. */
#include <math.h>

#include "events/expression.h"

#define Z_95 1.959964
#define MOST_UNSEEN 3.689 /* the Poisson mean that gives no sample one time in 40 */
#define SLOPE_STEP 0.01   /* in standard errors */

typedef struct {
	double value;
	uint64_t divisor_signs; /* a bit for each division: there are fewer than half as many as steps */
} Outcome;

static double apply(StepKind kind, double left, double right)
{
	switch (kind) {
	case STEP_ADD:
		return left + right;
	case STEP_SUBTRACT:
		return left - right;
	case STEP_MULTIPLY:
		return left * right;
	default:
		return right == 0 ? NAN : left / right;
	}
}

static double constant(const Step *step, const FormulaFacts *facts)
{
	if (step->kind == STEP_NUMBER)
		return step->number;

	double fact = !facts ? 0 : step->kind == STEP_SECONDS ? facts->seconds : facts->line_size;
	return fact > 0 ? fact : NAN;
}

static Outcome run(const Formula *formula, const double *counts, const FormulaFacts *facts)
{
	double stack[FORMULA_MAX_STEPS];
	size_t depth = 0;
	Outcome outcome = { 0 };

	for (const Step *step = formula->steps; step < formula->steps + formula->step_count; step++) {
		if (step->kind < STEP_NEGATE) {
			stack[depth++] = outcome.value;
			outcome.value = step->kind == STEP_EVENT ? counts[step->input] : constant(step, facts);
		} else if (step->kind == STEP_NEGATE) {
			outcome.value = -outcome.value;
		} else if (depth > 0) {
			if (step->kind == STEP_DIVIDE)
				outcome.divisor_signs = outcome.divisor_signs << 1 | (outcome.value < 0);
			outcome.value = apply(step->kind, stack[--depth], outcome.value);
		}
	}
	return outcome;
}

/* The standard error of the count's logarithm. Uneven periods are worth fewer samples, and a few of them tend to
 * understate their own spread, which the last factor makes up for. It is 1 for equal periods. */
static double relative_error(const Tally *tally)
{
	if (tally->exact)
		return 0;

	double samples = (double)tally->samples;
	double worth = MIN(samples, tally->count * tally->count / tally->squares);
	return sqrt((1 + 4 * (1 / worth - 1 / samples)) / worth);
}

static Estimate no_number(EstimateState state)
{
	return (Estimate){ state, NAN, NAN, NAN };
}

/* Where thresholds differed, a row may by chance have none of the samples that stand for most events, and then its own
 * periods cannot show how much higher its count may be. */
static double upward_error(const Tally *tally)
{
	if (tally->exact)
		return 0;

	double unmet = fmax(tally->longest - tally->squares / tally->count, 0);
	return hypot(relative_error(tally), log1p(MOST_UNSEEN * unmet / tally->count) / Z_95);
}

/* Fills `direction` with the move of each count's logarithm that makes up one standard error of the formula: upwards
 * if `side` is 1, and downwards if it is -1. */
static void find_direction(const Formula *formula, const Tally *tallies, double *counts, const FormulaFacts *facts,
			   int side, double *direction)
{
	double length = 0;

	for (size_t i = 0; i < formula->input_count; i++) {
		const Tally *tally = &tallies[formula->inputs[i]];
		double observed = counts[i];
		double error = relative_error(tally);
		counts[i] = observed * exp(SLOPE_STEP * error);
		double slope = side * run(formula, counts, facts).value;
		counts[i] = observed * exp(-SLOPE_STEP * error);
		slope -= side * run(formula, counts, facts).value;
		counts[i] = observed;
		if (slope > 0) {
			slope *= upward_error(tally) / error;
			error = upward_error(tally);
		}
		direction[i] = slope * error;
		length = hypot(length, slope);
	}
	for (size_t i = 0; i < formula->input_count; i++)
		direction[i] = length == 0 ? 0 : direction[i] / length;
}

static Outcome run_end(const Formula *formula, const Tally *tallies, double *counts, const FormulaFacts *facts,
		       int side)
{
	double direction[FORMULA_MAX_INPUTS] = { 0 };
	double moved[FORMULA_MAX_INPUTS] = { 0 };

	find_direction(formula, tallies, counts, facts, side, direction);
	for (size_t i = 0; i < formula->input_count; i++)
		moved[i] = counts[i] * exp(Z_95 * direction[i]);
	return run(formula, moved, facts);
}

Estimate formula_evaluate(const Formula *formula, const Tally *tallies, const FormulaFacts *facts)
{
	double counts[FORMULA_MAX_INPUTS] = { 0 };

	for (size_t i = 0; i < formula->input_count; i++) {
		const Tally *tally = &tallies[formula->inputs[i]];
		if (!tally->exact && (tally->samples < FORMULA_MIN_SAMPLES || tally->count <= 0))
			return no_number(ESTIMATE_TOO_FEW);
		counts[i] = tally->count;
	}
	Outcome middle = run(formula, counts, facts);
	if (!isfinite(middle.value))
		return no_number(ESTIMATE_UNDEFINED);

	Outcome low = run_end(formula, tallies, counts, facts, -1);
	Outcome high = run_end(formula, tallies, counts, facts, 1);

	/* A divisor that could be zero, as in A/(B-C), leaves the interval without bounds. */
	if (!isfinite(low.value + high.value) || low.divisor_signs != middle.divisor_signs ||
	    high.divisor_signs != middle.divisor_signs)
		return no_number(ESTIMATE_TOO_FEW);
	return (Estimate){ ESTIMATE_OK, middle.value, fmin(middle.value, fmin(low.value, high.value)),
			   fmax(middle.value, fmax(low.value, high.value)) };
}

GArray *formula_postfix(const Formula *formula, const FormulaFacts *facts)
{
	GArray *terms = g_array_new(FALSE, FALSE, sizeof(FormulaTerm));

	for (const Step *step = formula->steps; step < formula->steps + formula->step_count; step++) {
		FormulaTerm term = { .event = -1 };
		if (step->kind == STEP_EVENT) {
			term.event = (int)formula->inputs[step->input];
		} else if (step->kind < STEP_NEGATE) {
			term.constant = constant(step, facts);
		} else if (step->kind == STEP_NEGATE) {
			g_array_append_vals(terms, &(FormulaTerm){ .event = -1, .constant = -1 }, 1);
			term.op = '*';
		} else {
			term.op = "+-*/"[step->kind - STEP_ADD];
		}
		g_array_append_val(terms, term);
	}
	return terms;
}
