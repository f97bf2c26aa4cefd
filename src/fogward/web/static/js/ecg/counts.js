// Tells an ECG in a converter's counts, whose gain is not known, from one in mV.

/** No heart makes this many millivolts. */
export const MOST_MV = 30;
/** About a millivolt on a hobby board. It only keeps noise small, and is never shown as a unit. */
export const COUNTS_PER_MV = 100;

/** Counts are whole and stand far from 0, even when the line is flat. */
export function inCounts(runs) {
  const whole = ({ samples }) => samples.every((each) => each === null || Number.isInteger(each));
  const large = ({ samples }) => samples.some((each) => Math.abs(each) >= MOST_MV);
  return runs.every(whole) && runs.some(large);
}
