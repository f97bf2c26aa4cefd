"""Fuzzes the sync codec: `python -m fuzz.wire -max_total_time=60`. It needs atheris.

The kernels are compiled with bounds checks, so a stray index is an IndexError.
"""

import os
import sys
import tempfile
import zlib
from pathlib import Path

os.environ["NUMBA_BOUNDSCHECK"] = "1"
# Numba's cache does not tell checked code from unchecked.
os.environ["NUMBA_CACHE_DIR"] = str(Path(tempfile.gettempdir(), f"fogward-fuzz-{os.getuid()}"))

import atheris
import numpy as np

from fogward.domain.errors import InvalidError
from fogward.store import waveforms

with atheris.instrument_imports(include=["fogward.store.wire"]):
    from fogward.store import wire

TABLES = ("events", "readings", "chunks")


def rows_from(table: str, data: bytes) -> list[wire.Row]:
    """Make rows of the bytes: as text, as values, as samples of three widths, and as a blob."""
    if table == "events":
        words = data.decode("latin-1").split()
        return [
            (n, n * n, "Alarm", word, "raised", None, word, "{}") for n, word in enumerate(words)
        ]
    heads = [(n, n % 3, 7, 1000 * n, byte, n, 0, "boot", n) for n, byte in enumerate(data[:40])]
    if table == "readings":
        return [(*head, head[0] % 2, head[4] / 10) for head in heads]
    whole = data.ljust(4, b"\0")
    waves = [np.frombuffer(whole, f"<i{size}", len(whole) // size) for size in (1, 2, 4)]
    blobs = [waveforms.pack(wave.astype(float), 1)[0] for wave in waves] + [data]
    return [
        (*head, waveforms.ECG, zlib.crc32(blob), 250.0, 0.005, blob)
        for head, blob in zip(heads, blobs, strict=False)
    ]


def comes_back(table: str, rows: list[wire.Row]) -> bytes:
    batch = wire.encode(table, rows)
    assert repr(wire.decode(table, batch)) == repr(rows)
    return batch


def try_one(data: bytes) -> None:
    """Decode the bytes as they are, and a true batch that they have altered."""
    if len(data) < 6:
        return
    table = TABLES[data[0] % 3]
    altered = bytearray(comes_back(table, rows_from(table, data[6:])))
    altered[data[1] % len(altered)] ^= data[2]
    altered[(data[3] << 8 | data[4]) % len(altered)] ^= data[5]
    for batch in altered[:1] + data[1:], altered:
        try:
            rows = wire.decode(table, batch)
        except InvalidError:
            continue
        comes_back(table, rows[:100])


if __name__ == "__main__":
    wire.warm_up()
    atheris.Setup(sys.argv, try_one)
    atheris.Fuzz()
