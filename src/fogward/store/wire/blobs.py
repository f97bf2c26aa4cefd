"""Sends packed samples recoded where they will come back byte for byte, and otherwise as is."""

import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fogward.domain.errors import InvalidError, TooLargeError
from fogward.store.wire import columns
from fogward.store.wire.columns import MAX_BYTES, Ints, Reader, Streams, malformed, within

MAX_SAMPLES = 1 << 23
"""Recoded in one batch. Any more go as they are stored."""
_MAX_IN_CHUNK = 1 << 18


class MismatchError(InvalidError):
    """The samples did not come back as they were sent. Ask for them in a plain batch."""


def write(samples: Sequence[bytes], streams: Streams, plain: bool) -> bytes:
    columns.check_size(sum(map(len, samples)))
    ordered = [samples[at] for at in streams.order.tolist()]
    as_stored = _write(ordered, [b""] * len(ordered), streams)
    if plain:
        return as_stored
    return min(as_stored, _write(ordered, _recodable(ordered), streams), key=len)


def _write(samples: list[bytes], planes: list[bytes], streams: Streams) -> bytes:
    """Recode the blobs whose inflated form is given, and keep the others."""
    counts = _sizes(planes) // 4
    kept = [packed for packed, recoded in zip(samples, planes, strict=True) if not recoded]
    parts = [columns.ints(counts), columns.ints(_sizes(kept)), *kept]
    if counts.any():
        from fogward.store.wire import samples as coder

        units, coded = coder.encode(b"".join(planes), counts, streams.first)
        parts += columns.ints(units), columns.number(len(coded)), coded, _check(samples)
    return b"".join(parts)


def read(reader: Reader, streams: Streams) -> list[bytes]:
    counts = within(reader.ints(len(streams)), 0, _MAX_IN_CHUNK)
    if counts.sum() > MAX_SAMPLES:
        raise TooLargeError(f"A batch holds up to {MAX_SAMPLES:,} recoded samples.")
    sizes = within(reader.ints(int((counts == 0).sum())), 0, MAX_BYTES)
    columns.check_size(int(sizes.sum()))
    ordered = _split(reader.take(int(sizes.sum())), sizes)
    if counts.any():
        from fogward.store.wire import samples as coder

        units = within(reader.ints(int(streams.first.sum())), 1, 2**31 - 1)
        coded, check = reader.take(reader.number()), reader.take(4)
        planes = coder.decode(coded, counts, streams.first, units)
        if planes is None:
            raise malformed("its samples are damaged")
        kept, rebuilt = iter(ordered), _deflated(planes, counts * 4)
        ordered = [packed or next(kept) for packed in rebuilt]
        columns.check_size(sum(map(len, ordered)))
        if _check(ordered) != check:
            raise MismatchError("The batch's samples do not match their checksum.")
    return [ordered[at] for at in streams.order.argsort().tolist()]


def _recodable(samples: list[bytes]) -> list[bytes]:
    """Return each blob inflated, or nothing if the other end would not rebuild the same blob."""
    planes, room = [], 4 * MAX_SAMPLES
    for packed in samples:
        inflated = columns.inflate(packed, min(room, 4 * _MAX_IN_CHUNK))
        planes.append(inflated if inflated and len(inflated) % 4 == 0 else b"")
        room -= len(planes[-1])
    rebuilt = _deflated(b"".join(planes), _sizes(planes))
    return [
        inflated if ours == packed else b""
        for inflated, ours, packed in zip(planes, rebuilt, samples, strict=True)
    ]


def _deflated(planes: bytes, sizes: Ints) -> list[bytes]:
    from fogward.store.wire.deflate import deflate_each

    deflated, deflated_sizes = deflate_each(np.frombuffer(planes, np.uint8), sizes)
    return _split(deflated.tobytes(), deflated_sizes)


def _sizes(parts: list[bytes]) -> Ints:
    return np.fromiter(map(len, parts), np.int64, len(parts))


def _split(joined: bytes, sizes: Ints) -> list[bytes]:
    return [joined[start:end] for start, end in pairwise([0, *sizes.cumsum().tolist()])]


def _check(samples: list[bytes]) -> bytes:
    return zlib.crc32(b"".join(samples)).to_bytes(4, "little")
