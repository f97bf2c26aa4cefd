"""Writes and reads whole columns. Each goes in the shortest of a few forms.

Differences wrap round at 64 bits, so they can be undone whatever the numbers.
"""

import zlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fogward.domain.errors import InvalidError, TooLargeError

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

MAX_BYTES = 64 << 20
"""Of text and blobs in a batch, before compression."""

_SAME, _BITS, _DEFLATED, _STEPS = range(4)
_MOST_DECIMALS = 6
_WORTH_DEFLATING = 12
# UTF-8 uses neither byte.
_NULL, _BETWEEN = b"\xfe", b"\xff"


class Streams:
    """Which entries of a column follow on from each other, such as those of one device."""

    def __init__(self, *keys: Ints) -> None:
        self._keys = keys

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """The entries, one stream after another."""
        return np.lexsort(self._keys[::-1])

    @cached_property
    def first(self) -> NDArray[np.bool_]:
        """In that order, whether an entry begins a stream."""
        return changes(np.array(self._keys)[:, self.order])

    def __len__(self) -> int:
        return len(self._keys[0])

    def only(self, chosen: NDArray[np.bool_]) -> "Streams":
        return self if chosen.all() else Streams(*(key[chosen] for key in self._keys))


def changes(columns: Ints) -> NDArray[np.bool_]:
    """Return whether each row differs from the one before. The first does."""
    changed = np.ones(columns.shape[1], np.bool_)
    changed[1:] = (columns[:, 1:] != columns[:, :-1]).any(axis=0)
    return changed


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"A batch holds up to {MAX_BYTES >> 20} MiB of text and samples.")


def malformed(cause: str) -> InvalidError:
    return InvalidError(f"The batch cannot be read: {cause}.")


def number(value: int) -> bytes:
    """Seven bits a byte, lowest first."""
    written = bytearray()
    while value > 127:
        written.append(value & 127 | 128)
        value >>= 7
    written.append(value)
    return bytes(written)


def blob(data: bytes, primer: bytes = b"") -> bytes:
    """Bytes, deflated if that is shorter. They may refer back to a primer that both ends have."""
    if len(data) >= _WORTH_DEFLATING:
        deflater = zlib.compressobj(5, wbits=-15, zdict=primer)
        deflated = deflater.compress(data) + deflater.flush()
        if len(deflated) < len(data):
            return number(len(deflated) << 1 | 1) + deflated
    return number(len(data) << 1) + data


def texts(values: Sequence[str | None], primer: bytes = b"") -> bytes:
    joined = _BETWEEN.join([_NULL if value is None else value.encode() for value in values])
    check_size(len(joined))
    return blob(joined, primer)


def ints(values: Ints) -> bytes:
    """Whole numbers, or the first and the steps from each to the next."""
    if not len(values):
        return b""
    whole = _spread(values)
    if len(whole) <= 3 or whole[0] & 3 == _SAME:
        return whole
    return min(whole, _head(_STEPS, int(values[0])) + _spread(values[1:] - values[:-1]), key=len)


def series(values: Ints, streams: Streams) -> bytes:
    """Whole numbers that may be near the last of their own stream."""
    whole = ints(values)
    if not whole or whole[0] & 3 == _SAME or streams.first.all():
        return whole
    ordered, first = values[streams.order], streams.first
    steps = (ordered[1:] - ordered[:-1])[~first[1:]]
    return min(whole, _BY_STREAM + ints(ordered[first]) + ints(steps), key=len)


def floats(values: Floats, streams: Streams) -> bytes:
    """As decimals if they all are, and otherwise as places in a list of their bit patterns."""
    bits = values.view(np.int64)
    if np.abs(values).max() < 1e9:
        for decimals in range(_MOST_DECIMALS + 1):
            whole = np.rint(values * 10**decimals).astype(np.int64)
            if ((whole / 10**decimals).view(np.int64) == bits).all():
                return number(decimals) + series(whole, streams)
    patterns, places = np.unique(bits, return_inverse=True)
    return number(_MOST_DECIMALS + len(patterns)) + ints(patterns) + series(places, streams)


def _head(form: int, base: int) -> bytes:
    return number((base << 1 ^ base >> 63) << 2 | form)


_BY_STREAM = _head(_STEPS, 0) * 2
"""Marks a column that goes stream by stream. No other begins with steps of steps."""


def _spread(values: Ints) -> bytes:
    """The least of the numbers, and how far each is above it."""
    least = int(values.min())
    width = (int(values.max()) - least).bit_length()
    if not width:
        return _head(_SAME, least)
    above = (values - least).astype("<i8", copy=False).view(np.uint8).reshape(-1, 8)
    packed_size = (len(values) * width + 7) // 8
    if packed_size > _WORTH_DEFLATING:
        planes = blob(above[:, : (width + 7) // 8].T.tobytes())
        if len(planes) < packed_size:
            return _head(_DEFLATED, least) + number(width) + planes
    bits = np.unpackbits(above, axis=1, count=width, bitorder="little")
    return _head(_BITS, least) + number(width) + np.packbits(bits, bitorder="little").tobytes()


class Reader:
    """Undoes the functions above, by the same names, and trusts nothing that it reads."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def take(self, size: int) -> bytes:
        self._at += size
        if self._at > len(self._data):
            raise malformed("it is cut short")
        return self._data[self._at - size : self._at]

    def finish(self) -> None:
        if self._at < len(self._data):
            raise malformed("it goes on after its last row")

    def number(self, most: int = 2**66 - 1) -> int:
        value = 0
        for shift in range(0, 70, 7):
            (byte,) = self.take(1)
            value |= (byte & 127) << shift
            if byte < 128:
                break
        if byte > 127 or value > most:
            raise malformed("a number is out of range")
        return value

    def blob(self, most: int = MAX_BYTES, primer: bytes = b"") -> bytes:
        size, deflated = divmod(self.number(), 2)
        data = self.take(size)
        inflated = inflate(data, most, primer) if deflated else data
        if inflated is None or len(inflated) > most:
            raise malformed(f"a part is damaged, or holds over {most:,} bytes")
        return inflated

    def texts(self, count: int, primer: bytes = b"") -> list[str | None]:
        parts = self.blob(primer=primer).split(_BETWEEN, count)
        if len(parts) != count:
            raise malformed("it has too many texts or too few")
        try:
            return [None if part == _NULL else part.decode() for part in parts]
        except UnicodeDecodeError:
            raise malformed("a text is not UTF-8") from None

    def ints(self, count: int) -> Ints:
        if not count:
            return np.zeros(0, np.int64)
        form, base = self._head()
        if form != _STEPS:
            return self._spread(count, form, base)
        return np.append(base, self._spread(count - 1, *self._head())).cumsum()

    def series(self, streams: Streams) -> Ints:
        if not len(streams) or not self._data.startswith(_BY_STREAM, self._at):
            return self.ints(len(streams))
        self.take(len(_BY_STREAM))
        first, steps = streams.first, np.zeros(len(streams), np.int64)
        starts = self.ints(int(first.sum()))
        steps[~first] = self.ints(len(streams) - len(starts))
        sums = steps.cumsum()
        values = np.empty_like(sums)
        values[streams.order] = sums + (starts - sums[first])[first.cumsum() - 1]
        return values

    def floats(self, streams: Streams) -> Floats:
        decimals = self.number(_MOST_DECIMALS + len(streams))
        if decimals <= _MOST_DECIMALS:
            return self.series(streams) / float(10**decimals)
        patterns = self.ints(decimals - _MOST_DECIMALS).view(np.float64)
        if np.isnan(patterns).any():
            raise malformed("a value is not a number")
        return patterns[within(self.series(streams), 0, len(patterns) - 1)]

    def _head(self) -> tuple[int, int]:
        folded, form = divmod(self.number(), 4)
        return form, folded >> 1 ^ -(folded & 1)

    def _spread(self, count: int, form: int, least: int) -> Ints:
        if form == _SAME:
            return np.full(count, least, np.int64)
        width = self.number(64)
        above, size = np.zeros((count, 8), np.uint8), (width + 7) // 8
        if form == _BITS:
            packed = np.frombuffer(self.take((count * width + 7) // 8), np.uint8)
            bits = np.unpackbits(packed, count=count * width, bitorder="little")
            above[:, :size] = np.packbits(bits.reshape(count, width), axis=1, bitorder="little")
        elif form == _DEFLATED and len(planes := self.blob(count * size)) == count * size:
            above[:, :size] = np.frombuffer(planes, np.uint8).reshape(size, count).T
        else:
            raise malformed("a column is damaged")
        values: Ints = above.view("<i8").ravel() + least
        return values


def within(values: Ints, least: int, most: int) -> Ints:
    if len(values) and not least <= values.min() <= values.max() <= most:
        raise malformed("a number is out of range")
    return values


def inflate(data: bytes, most: int, primer: bytes = b"") -> bytes | None:
    """Return what a deflate stream holds, unless it is damaged or holds over `most` bytes."""
    inflater = zlib.decompressobj(-15, primer)
    try:
        inflated = inflater.decompress(data, most + 1)
    except zlib.error:
        return None
    whole = inflater.eof and not inflater.unused_data
    return inflated if whole and len(inflated) <= most else None
