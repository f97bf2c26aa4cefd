"""Writes a WFDB record as a zip of its two files. A gap is the format's own invalid sample."""

import io
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile
from zoneinfo import ZoneInfo

import numpy as np

from fogward.gateway.exports.tape import Block, Tape, digits


class Pipe(io.RawIOBase):
    """A file that cannot seek, so a zip in it can be sent as it is written."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def drain(self) -> bytes:
        written, self._written = self._written, bytearray()
        return bytes(written)


class Record:
    """Encodes one record. Its header comes last, as it holds the samples' checksum."""

    def __init__(
        self, name: str, fs: float, labels: Sequence[str], unit: str, peak: float, count: float
    ) -> None:
        self._name, self._fs, self._labels, self._unit = name, fs, labels, unit
        self._count = max(count, peak / 2**30)
        self._bits = 16 if round(peak / self._count) < 2**15 else 32
        self._firsts, self._sums = np.zeros((2, len(labels)), np.int64)
        self._length = 0

    def data(self, block: Block) -> bytes:
        """Return the next piece of the `.dat` file."""
        most = 2 ** (self._bits - 1) - 1
        numbers = digits(block, 0, self._count, -most, most, missing=-most - 1)
        if not self._length:
            self._firsts = numbers[0]
        self._length += len(numbers)
        self._sums += numbers.sum(axis=0)
        return numbers.astype(f"<i{self._bits // 8}").tobytes()

    def header(self, start: datetime | None = None, comments: Sequence[str] = ()) -> str:
        name, bits = self._name, self._bits
        when = f" {start.time().isoformat('milliseconds')} {start:%d/%m/%Y}" if start else ""
        gain = np.format_float_positional(1 / self._count, 12, fractional=False, trim="-")
        channels = zip(self._labels, self._firsts, self._sums.astype("i2"), strict=True)
        lines = [f"{name} {len(self._labels)} {self._fs:.12g} {self._length}{when}"]
        lines += [
            f"{name}.dat {bits} {gain}(0)/{self._unit} {bits} 0 {first} {checksum} 0 {label}"
            for label, first, checksum in channels
        ]
        return "\n".join([*lines, *(f"# {each}" for each in comments), ""])


def write(tape: Tape, zone: ZoneInfo, name: str) -> Iterator[bytes]:
    """Give the zip's pieces."""
    peak, pipe = max(map(abs, tape.low + tape.high)), Pipe()
    record = Record(name, tape.fs, tape.labels, tape.unit, peak, tape.count)
    with ZipFile(pipe, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(f"{name}.dat", "w", force_zip64=True) as file:
            for block in tape.blocks():
                file.write(record.data(block))
                yield pipe.drain()
        start = datetime.fromtimestamp(round(tape.start, 3), zone)
        comments = [f"patient: {tape.patient_id}", f"start: {start.isoformat()}"]
        archive.writestr(f"{name}.hea", record.header(start, comments))
    yield pipe.drain()
