"""Blood pressure from a cuff that is pumped up by hand and let down slowly.

The pulse in the cuff is largest at the mean pressure. Systolic and diastolic are where it is fixed
shares of that. Those shares are the textbook's, and have not been tried on people with this node.
"""

from array import array

from sampler import CUFF_HZ

SYSTOLIC_SHARE, DIASTOLIC_SHARE = 0.55, 0.75
EMPTY_MMHG, LEAST_TOP_MMHG = 25, 70
LONGEST_S, SETTLING_S, LEAST_SPAN_S = 120, 2, 5
LEAST_PULSE_MMHG = 0.15
FALL_MMHG_PER_S, DUMPING_MMHG_PER_S = (1, 6), 12


class Cuff:
    def __init__(self):
        self._fall = array("f")
        """The pressures since the highest."""

    def add(self, mmhg):
        """Take the next pressure. Return a measurement as one ends, and None otherwise."""
        fall = self._fall
        if mmhg < EMPTY_MMHG:
            if not fall:
                return None
            self._fall = array("f")
            return measure(fall) if fall[0] >= LEAST_TOP_MMHG else None
        if not fall or mmhg > fall[0]:
            self._fall = array("f", [mmhg])
        elif len(fall) < LONGEST_S * CUFF_HZ:
            fall.append(mmhg)
        return None


def measure(pressures):
    """Return systolic, diastolic and mean, or None unless the pulse clearly rose and fell once."""
    pressures = _until_dumped(pressures[SETTLING_S * CUFF_HZ :])
    trend = _mean(pressures, CUFF_HZ)
    power = array("f", ((pressures[i + CUFF_HZ] - trend[i]) ** 2 for i in range(len(trend))))
    power = _mean(_mean(power, CUFF_HZ), CUFF_HZ // 2)
    if not power or max(power) < LEAST_PULSE_MMHG**2:
        return None
    top, lag = max(power), CUFF_HZ + CUFF_HZ // 2
    peak = first = last = next(i for i in range(len(power)) if power[i] == top)
    while first >= 0 and power[first] > top * SYSTOLIC_SHARE**2:
        first -= 1
    while last < len(power) and power[last] > top * DIASTOLIC_SHARE**2:
        last += 1
    seconds = (last - first) / CUFF_HZ
    if first < 0 or last == len(power) or seconds < LEAST_SPAN_S:
        return None
    outside = power[: max(0, first - CUFF_HZ)] + power[last + 2 * CUFF_HZ :]
    systolic, diastolic = trend[first + lag], trend[last + lag]
    steady = FALL_MMHG_PER_S[0] <= (systolic - diastolic) / seconds <= FALL_MMHG_PER_S[1]
    if not steady or (outside and max(outside) > top * DIASTOLIC_SHARE**2):
        return None
    return {
        "systolic": round(systolic),
        "diastolic": round(diastolic),
        "mean_pressure": round(trend[peak + lag]),
    }


def _until_dumped(pressures):
    """Leave out the end, if the valve was opened wide."""
    for i in range(len(pressures) - CUFF_HZ):
        if pressures[i] - pressures[i + CUFF_HZ] > DUMPING_MMHG_PER_S:
            return pressures[:i]
    return pressures


def _mean(values, half):
    """Return the moving mean, which is `half` shorter at each end."""
    width, means = 2 * half + 1, array("f")
    total = sum(values[: width - 1])
    for i in range(width - 1, len(values)):
        total += values[i]
        means.append(total / width)
        total -= values[i - width + 1]
    return means
