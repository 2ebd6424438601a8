// Ratios of frames, which the page has to work out itself since it is the page that merges stacks into frames.
'use strict';

/** Three samples or fewer mean fewer than so many expected, with 97.5% confidence. */
const FEW_SAMPLES_BOUND = 9;

/**
 * @param {Ratio} ratio
 * @param {number[]} counts
 * @returns {number | null} null for a division by zero
 */
function evaluateRatio({formula}, counts) {
  /** @type {number[]} */
  const values = [];
  for (const step of formula) {
    if (typeof step === 'string') {
      const [a, b] = values.splice(-2);
      values.push(Number({'+': a + b, '-': a - b, '*': a * b, '/': b ? a / b : NaN}[step]));
    } else {
      values.push(step === null ? NaN : typeof step === 'number' ? step : counts[step.event]);
    }
  }
  return Number.isFinite(values[0]) ? values[0] : null;
}

/**
 * The events of which the frame has too few samples for the ratio.
 * @param {Ratio} ratio
 * @param {CallNode} node
 */
function scarceEvents({needs}, {samples}) {
  return [...needs.keys()].filter((event) => samples[event] < needs[event]);
}

/**
 * @param {Ratio} ratio
 * @param {CallNode} node
 */
function describeRatio(ratio, node) {
  if (scarceEvents(ratio, node).length) {
    return `${ratio.name} has too few samples`;
  }
  const value = evaluateRatio(ratio, node.counts);
  return `${ratio.name} ${value === null ? 'has no value' : formatReal(value, 3)}`;
}

/**
 * The value to colour by, or null. A wide frame with next to no misses has too few for a value, yet is surely below
 * the overall one: it gets the nearest to that of the values that it could have.
 * @param {Ratio} ratio
 * @param {CallNode} node
 * @param {Cost} total
 * @param {number} overall
 */
function cautiousRatio(ratio, node, total, overall) {
  const [scarce, ...others] = scarceEvents(ratio, node);
  if (scarce === undefined) {
    return evaluateRatio(ratio, node.counts);
  }
  const period = total.counts[scarce] / total.samples[scarce];
  const [least, most] = [1e-6, FEW_SAMPLES_BOUND].map((samples) =>
    evaluateRatio(ratio, node.counts.map((count, event) => event === scarce ? samples * period : count)));
  if (others.length || least === null || most === null || (least < overall) !== (most < overall)) {
    return null;
  }
  return Math.abs(least - overall) < Math.abs(most - overall) ? least : most;
}
