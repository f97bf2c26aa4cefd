"""Runs the two networks that type beats. `lab/ecg/train_beat_types.py` has their training form.

The glance sees one beat's wave alone. The judge is recurrent, and sees how each beat compares
with the patient's others.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogward.models import packages
from fogward.signals.kernels import MIX_LANES, Floats, Row, Rows, mix, step

KIND = "beat-types"
SHIPPED = {"default": KIND}
ORIGINS = 6
CONDUCTED, ATRIAL, VENTRICULAR, FUSED, PACED, ARTEFACT = range(ORIGINS)
"""The classes of both networks."""

GLANCED = 96
EVIDENCE = 160
MEMORY = MIX_LANES
_WIDE = 2 * MIX_LANES

GLANCE = {"look": (GLANCED, _WIDE), "think": (_WIDE, MEMORY), "guess": (MEMORY, ORIGINS)}
JUDGE = {
    "weigh": (EVIDENCE, _WIDE),
    "news": (_WIDE, 3 * MEMORY),
    "recall": (MEMORY, 3 * MEMORY),
    "join": (_WIDE + MEMORY, MEMORY),
    "verdict": (MEMORY, ORIGINS),
}
"""Each layer's inputs and outputs."""

NETWORKS = np.dtype(
    [
        (name, "f4", (inputs + 1) * max(outputs, MIX_LANES))
        for name, (inputs, outputs) in (GLANCE | JUDGE).items()
    ]
)
"""A layer is a row of weights for each input, and then one of biases."""

WORK = np.dtype(
    [
        ("hidden", "f4", _WIDE + MEMORY),
        ("news", "f4", 3 * MEMORY),
        ("recall", "f4", 3 * MEMORY),
        ("last", "f4", MEMORY),
        ("odds", "f4", MIX_LANES),
    ]
)
_CACHE_LINE = 64


def pack(weights: Mapping[str, NDArray[Any]]) -> Rows:
    """Lay layers out for the kernels, on a cache line. Those not given are zero."""
    memory = np.zeros(NETWORKS.itemsize + _CACHE_LINE, np.uint8)
    networks = memory[-memory.ctypes.data % _CACHE_LINE :][: NETWORKS.itemsize].view(NETWORKS)
    for name, (inputs, outputs) in (GLANCE | JUDGE).items():
        if f"{name}.w" in weights:
            layer = networks[name].reshape(inputs + 1, -1)
            layer[:-1, :outputs], layer[-1, :outputs] = weights[f"{name}.w"], weights[f"{name}.b"]
    return networks


def load(choice: packages.Choice = "default") -> tuple[str, Rows]:
    """Return a model's version, and its networks."""
    return _packed(packages.choose(choice, SHIPPED, KIND))


@lru_cache(8)
def _packed(package: packages.Package) -> tuple[str, Rows]:
    for name, shape in (GLANCE | JUDGE).items():
        if np.shape(package.arrays.get(f"{name}.w", ())) != shape:
            raise package.damaged(f"it has no layer {name} of shape {shape}")
    return package.version, pack(package.arrays)


@step
def glance(networks: Row, wave: Floats, work: Row) -> Floats:
    """Return each origin's probability, which is good until `work` is next used."""
    hidden = work.hidden[:_WIDE]
    _dense(networks.look, wave, hidden, 0.0)
    _dense(networks.think, hidden, work.last, 0.0)
    return _probabilities(networks.guess, work)


@step
def judge(networks: Row, evidence: Floats, memory: Floats, work: Row) -> Floats:
    """Return each origin's probability likewise, and move `memory` on by a beat."""
    hidden, news, recall = work.hidden[:_WIDE], work.news, work.recall
    _dense(networks.weigh, evidence, hidden, 0.0)
    _dense(networks.news, hidden, news, -np.inf)
    _dense(networks.recall, memory, recall, -np.inf)
    half = np.float32(0.5)
    for unit in range(MEMORY):
        heed = half + half * _squash(news[unit] + recall[unit])
        renew = half + half * _squash(news[MEMORY + unit] + recall[MEMORY + unit])
        fresh = _squash(news[2 * MEMORY + unit] + heed * recall[2 * MEMORY + unit])
        memory[unit] += renew * (fresh - memory[unit])
        work.hidden[_WIDE + unit] = memory[unit]
    _dense(networks.join, work.hidden, work.last, 0.0)
    return _probabilities(networks.verdict, work)


@step
def _squash(value: np.float32) -> np.float32:
    """Stand in for tanh, which Numba does not vectorise."""
    squashed: np.float32 = value / np.sqrt(np.float32(1) + value * value)
    return squashed


@step
def _dense(layer: Floats, inputs: Floats, out: Floats, floor: float) -> None:
    for start in range(0, len(out), MIX_LANES):
        mix(out[start:], inputs, layer[start:], len(out))
    biases = layer[len(inputs) * len(out) :]
    for unit in range(len(out)):
        out[unit] = max(out[unit] + biases[unit], np.float32(floor))


@step
def _probabilities(layer: Floats, work: Row) -> Floats:
    _dense(layer, work.last, work.odds, -np.inf)
    odds: Floats = work.odds[:ORIGINS]
    highest, total = odds[0], np.float32(0)
    for origin in range(ORIGINS):
        highest = max(highest, odds[origin])
    for origin in range(ORIGINS):
        odds[origin] = np.exp(odds[origin] - highest)
        total += odds[origin]
    for origin in range(ORIGINS):
        odds[origin] /= total
    return odds
