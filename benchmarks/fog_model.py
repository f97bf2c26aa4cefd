"""A queueing model of one ward, fitted to measured runs, and of many that share a centre."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from benchmarks.fog_link import Shape
from benchmarks.fog_runs import Place, Step

CENTRE_CORES = 16
_REDRAW_MS = 200
"""While alarms come and go, a screen is sent the whole ward this often."""


class Forecast(NamedTuple):
    alarm_ms: float
    """The mean. Infinite where a queue would grow without end."""
    far_cores: float
    link_mbit_s: float
    """Both ways together."""
    far_mb: float

    @classmethod
    def measured(cls, step: Step) -> "Forecast":
        mbit_s = (step.up_kb_s + step.down_kb_s) * 8 / 1000
        return cls(step.alarm_ms, step.far_cores, mbit_s, step.far_mb)


class Model:
    def __init__(self, place: Place, steps: Sequence[Step], shape: Shape) -> None:
        self._place, self._steps, self._shape = place, steps, shape
        self._base_ms, self._queue_ms = nnls(
            np.array([[1, self._crowding(step.nodes)] for step in steps]),
            np.array([step.alarm_ms - self._behind_tiles_ms(step.nodes) for step in steps]),
        )[0]

    def forecast(self, nodes: int, wards: int = 1) -> Forecast:
        """For so many wards of so many nodes, each with a link of its own to the centre."""
        cores = wards * self._line("far_cores", nodes)
        alarm_ms = self._base_ms + self._behind_tiles_ms(nodes)
        if self._line(self._analyser, nodes) >= 1:
            alarm_ms = math.inf
        else:
            alarm_ms += self._queue_ms * self._crowding(nodes)
        if self._place == "cloud" and wards > CENTRE_CORES:
            # A job for the cores is one ward's work between two redraws.
            job_ms = self._line("far_cores", nodes) * _REDRAW_MS
            alarm_ms += job_ms * waiting_ratio(CENTRE_CORES, cores)
        kb_s = self._line("up_kb_s", nodes) + self._line("down_kb_s", nodes)
        return Forecast(
            alarm_ms, cores, wards * kb_s * 8 / 1000, wards * self._line("far_mb", nodes)
        )

    @property
    def _analyser(self) -> str:
        return "far_cores" if self._place == "cloud" else "near_cores"

    def _line(self, name: str, nodes: int) -> float:
        terms = np.array([[1.0, step.nodes] for step in self._steps])
        values = np.array([getattr(step, name) for step in self._steps], float)
        return float(nnls(terms, values)[0] @ [1, nodes])

    def _crowding(self, nodes: int) -> float:
        """Pollaczek and Khinchine's wait, but for a factor. The longest job grows with the ward."""
        return (nodes / 1000) ** 2 / max(0.01, 1 - self._line(self._analyser, nodes))

    def _behind_tiles_ms(self, nodes: int) -> float:
        """The mean wait for the rest of a redraw to clear the link. Nothing in it is fitted."""
        if self._place == "fog":
            return 0.0
        busy = self._line("down_kb_s", nodes) * 8 / 1000 / self._shape.mbit_s
        return busy**2 * _REDRAW_MS / 2


def waiting_ratio(servers: int, load: float) -> float:
    """Return the mean wait of an M/M/c queue, in service times, by Erlang's formulas."""
    if load >= servers:
        return math.inf
    blocked = 1.0
    for count in range(1, servers + 1):
        blocked = load * blocked / (count + load * blocked)
    return blocked / (1 - load / servers * (1 - blocked)) / (servers - load)
