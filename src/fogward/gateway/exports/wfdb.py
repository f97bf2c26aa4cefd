"""Writes a WFDB record as a zip of its two files. A gap is the format's own invalid sample."""

import io
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile
from zoneinfo import ZoneInfo

import numpy as np

from fogward.gateway.exports.tape import Tape, digits


class _Pipe(io.RawIOBase):
    """A file that cannot seek, so a zip in it can be sent as it is written."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def drain(self) -> bytes:
        written, self._written = self._written, bytearray()
        return bytes(written)


def write(tape: Tape, zone: ZoneInfo, name: str) -> Iterator[bytes]:
    """Give the zip's pieces. The header comes last, as it holds the samples' checksum."""
    peak = max(map(abs, tape.low + tape.high))
    count = max(tape.count, peak / 2**30)
    bits = 16 if round(peak / count) < 2**15 else 32
    most, pipe = 2 ** (bits - 1) - 1, _Pipe()
    firsts, sums = None, np.zeros(len(tape.labels), np.int64)
    with ZipFile(pipe, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(f"{name}.dat", "w", force_zip64=True) as file:
            for block in tape.blocks():
                numbers = digits(block, 0, count, -most, most, missing=-most - 1)
                firsts = numbers[0] if firsts is None else firsts
                sums += numbers.sum(axis=0)
                file.write(numbers.astype(f"<i{bits // 8}").tobytes())
                yield pipe.drain()
        assert firsts is not None  # A tape has a sample at least.
        start = datetime.fromtimestamp(round(tape.start, 3), zone)
        clock = start.time().isoformat("milliseconds")
        gain = np.format_float_positional(1 / count, 12, fractional=False, trim="-")
        lines = [f"{name} {len(sums)} {tape.fs:.12g} {tape.length} {clock} {start:%d/%m/%Y}"]
        lines += [
            f"{name}.dat {bits} {gain}(0)/{tape.unit} {bits} 0 {first} {checksum} 0 {label}"
            for label, first, checksum in zip(tape.labels, firsts, sums.astype("i2"), strict=True)
        ]
        lines += [f"# patient: {tape.patient_id}", f"# start: {start.isoformat()}", ""]
        archive.writestr(f"{name}.hea", "\n".join(lines))
    yield pipe.drain()
