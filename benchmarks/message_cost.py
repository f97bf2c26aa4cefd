"""Measures the intake's processor time for one message: `python -m benchmarks.message_cost`."""

import asyncio
import json
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import numpy as np

from fogward.domain.time import Clock
from fogward.gateway.gateway import Gateway, Site
from fogward.signals.ecg.synthetic import SyntheticEcg

FS, ROUNDS, BYTES_A_ROUND = 250, 9, 200_000


def messages() -> dict[str, tuple[str, object]]:
    counts = np.rint(SyntheticEcg(FS, 1).next(60, 70) / 0.005).astype(int).tolist()
    found: dict[str, tuple[str, object]] = {"2 vitals": ("vitals", {"spo2": 97, "pulse_rate": 70})}
    for seconds in (0.04, 0.2, 1, 60):
        samples = counts[: round(seconds * FS)]
        found[f"{seconds:g} s of ECG"] = "ecg", {"fs": FS, "scale": 0.005, "samples": samples}
    found["2,500 objects of vitals"] = "vitals", [{"spo2": 97, "pulse_rate": 70}] * 2500
    return found


def microseconds(action: Callable[..., object], count: int, *arguments: object) -> float:
    started = time.process_time()
    for _ in range(count):
        action(*arguments)
    return (time.process_time() - started) / count * 1e6


async def measure(gateway: Gateway) -> None:
    """Decode, check and pack, but neither commit nor analyse. The best round counts."""
    intake = gateway.intake
    device = gateway.registry.add_device(name="A", patient_id=None, since=None, interval_s=1, by="")
    print("| Message | Intake | Of which keeping it as the last |\n|---|---|---|")
    for name, (kind, message) in messages().items():
        raw, whole, noting = json.dumps(message).encode(), [], []
        count, items = BYTES_A_ROUND // len(raw), message if type(message) is list else [message]
        heard = (0.0, kind, raw, items, intake.from_device(device.id, kind, raw), None)
        for _ in range(ROUNDS):
            whole.append(microseconds(intake.from_device, count, device.id, kind, raw))
            noting.append(microseconds(intake.last.note, count, device.id, heard))
            await gateway.store.log.saved()
        print(f"| {name} | {min(whole):,.1f} µs | {min(noting) / min(whole):.1%} |")


async def main() -> None:
    with TemporaryDirectory() as folder:
        gateway = Gateway(Site(Path(folder), ZoneInfo("UTC")), Clock())
        async with gateway.running(watching=False):
            await measure(gateway)


if __name__ == "__main__":
    asyncio.run(main())
