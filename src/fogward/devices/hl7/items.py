"""Turns a report into objects of our own JSON, and keeps a repeated cuff result one reading."""

from typing import Any

from fogward.devices.clocks import RIGHT_S
from fogward.devices.hl7.oru import Observation, Report
from fogward.domain.measures import PULSES

Item = dict[str, Any]

FASTEST_CUFF_S = 60.0
"""From a sender this frequent, the same pressures again with no time of their own are a repeat."""

_STREAMED = frozenset({*PULSES, "resp_rate", "spo2"})


def untimed_cuff(report: Report) -> dict[str, float]:
    """Return the cuff result, if it bears only the time of the message."""
    return {
        each.measure: each.number
        for each in report.observations
        if each.cuff and each.number is not None and each.time == report.time
    }


def items(report: Report, *, continuous: bool, repeat: bool) -> tuple[list[Item], list[Item]]:
    """Return what is measured now and then, and what streams: each oldest first.

    With `repeat`, the untimed cuff result is left out.
    """
    observations = report.observations
    # The intake follows a monitor's pulse as a stream, and would miss a cuff's between inflations.
    pulsing = continuous and any(
        each.measure in PULSES and each.number and not each.cuff for each in observations
    )
    by_time: dict[float | None, Item] = {}
    streaming = set()
    for measure, number, time, cuff, _, _ in sorted(observations, key=_preference):
        if not cuff:
            if measure in _STREAMED:
                streaming.add(time)
        elif number is None or (repeat and time == report.time) or (pulsing and measure in PULSES):
            continue
        if time not in by_time:
            by_time[time] = {"time": time}
        by_time[time].setdefault(measure, number)
    ordered = sorted(by_time.values(), key=lambda item: item["time"] or 0)
    return (
        [item for item in ordered if item["time"] not in streaming],
        [item for item in ordered if item["time"] in streaming],
    )


def clock_reading(report: Report, occasional: Item) -> list[Item]:
    """Return "no new value now", if an old result would alone speak for the monitor's clock."""
    if None in (report.time, occasional["time"]) or report.time - occasional["time"] <= RIGHT_S:
        return []
    return [dict.fromkeys(occasional) | {"time": report.time}]


def _preference(observation: Observation) -> tuple[bool, int]:
    return observation.number is None, observation.rank
