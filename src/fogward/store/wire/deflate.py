"""A deflater (RFC 1951) that gives the bytes that zlib gives `waveforms.pack`.

Deflate leaves an encoder choices, and another build of zlib may make others. So both ends
rebuild blobs with this one, which is part of the format: the sender, to see which it may recode.
It makes zlib's choices for runs only: the size of a block, and how ties in a code are broken.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogward.signals.kernels import kernel, step
from fogward.store.wire.columns import Ints

Bytes = NDArray[np.uint8]

_BLOCK_TOKENS = 2047
_END, _SYMBOLS, _LONGEST_RUN = 256, 286, 258
_NODES = 2 * _SYMBOLS + 2
_HEADER_ORDER = np.array([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15])
_FIXED_LENGTHS = np.repeat([8, 9, 7, 8], [144, 112, 24, 8])
_REVERSED = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)])


def _run_tokens() -> Ints:
    """A token is a symbol, the count of its extra bits << 9, and those bits << 12."""
    widths = [0] * 4 + [width for width in range(6) for _ in range(4)]
    tokens = [
        _END + 1 + symbol | width << 9 | extra << 12
        for symbol, width in enumerate(widths)
        for extra in range(1 << width)
    ]
    return np.array([0, 0, 0, *tokens[:-1], _SYMBOLS - 1])


_RUN_TOKENS = _run_tokens()


@step
def _sink(heap: Ints, size: int, at: int, entry: int) -> None:
    """An entry is weight << 20 | depth << 10 | node. The node takes no part in the order."""
    while 2 * at <= size:
        child = 2 * at
        child += (child < size) & (heap[child + 1] >> 10 <= heap[child] >> 10)
        if entry >> 10 <= heap[child] >> 10:
            break
        heap[at], at = heap[child], child
    heap[at] = entry


@kernel
def _huffman(counts: Ints, longest: int, lengths: Ints, work: Ints) -> None:
    """Set the length of each symbol's code."""
    heap, parents, taken, depths, tally = work[0], work[1], work[2], work[3], work[4]
    size = 0
    for symbol in range(len(counts)):
        heap[size + 1], lengths[symbol] = counts[symbol] << 20 | symbol, 0
        size += counts[symbol] > 0
    for at in range(size // 2, 0, -1):
        _sink(heap, size, at, heap[at])
    node, done = len(counts), 0
    while size > 1:
        least = heap[1]
        size -= 1
        _sink(heap, size, 1, heap[size + 1])
        second = heap[1]
        taken[done], taken[done + 1] = least & 1023, second & 1023
        parents[least & 1023] = parents[second & 1023] = node
        depth = max(least >> 10 & 1023, second >> 10 & 1023) + 1
        _sink(heap, size, 1, (least >> 20) + (second >> 20) << 20 | depth << 10 | node)
        node, done = node + 1, done + 2

    depths[node - 1] = too_deep = 0
    for length in range(16):
        tally[length] = 0
    for at in range(done - 1, -1, -1):
        node = taken[at]
        depth = depths[parents[node]] + 1
        too_deep += depth > longest
        depths[node] = depth = min(depth, longest)
        if node < len(counts):
            lengths[node] = depth
            tally[depth] += 1
    if not too_deep:
        return
    for _ in range(0, too_deep, 2):
        length = longest - 1
        while not tally[length]:
            length -= 1
        tally[length] -= 1
        tally[length + 1] += 2
        tally[longest] -= 1
    length = longest
    for at in range(done):
        if taken[at] < len(counts):
            while not tally[length]:
                length -= 1
            lengths[taken[at]] = length
            tally[length] -= 1


@step
def _assign(lengths: Ints, codes: Ints, following: Ints) -> None:
    """Set the codes that the lengths imply, reversed as they are written."""
    for length in range(16):
        following[length] = 0
    for length in lengths:
        if length:
            following[length] += 1
    code = 0
    for length in range(1, 16):
        following[length], code = code, code + following[length] << 1
    for symbol in range(len(lengths)):
        length = lengths[symbol]
        if length:
            code = following[length]
            following[length] += 1
            codes[symbol] = (_REVERSED[code & 255] << 8 | _REVERSED[code >> 8]) >> 16 - length


@step
def _describe(lengths: Ints, tokens: Ints) -> int:
    """Turn code lengths into the header's tokens, and return how many they are."""
    count = at = 0
    previous = -1
    while at < len(lengths):
        length, run = lengths[at], 1
        most, least = (138, 3) if not length else (6, 3) if length == previous else (7, 4)
        while run < most and at + run < len(lengths) and lengths[at + run] == length:
            run += 1
        if run < least:
            for _ in range(run):
                tokens[count], count = length, count + 1
        elif length:
            if length != previous:
                tokens[count], count = length, count + 1
            tokens[count], count = 16 | 2 << 9 | run - least << 12, count + 1
        else:
            zeros = 17 | 3 << 9 | run - 3 << 12 if run <= 10 else 18 | 7 << 9 | run - 11 << 12
            tokens[count], count = zeros, count + 1
        at, previous = at + run, length
    # Two distance codes of one bit each, though only a distance of 1 is used.
    tokens[count] = tokens[count + 1] = 1
    return count + 2


@step
def _put(out: Bytes, bit: int, value: int, width: int) -> int:
    """Write up to 24 bits at a bit's position, and return the next position."""
    at = np.uint64(bit >> 3)
    value = out[at] & (1 << (bit & 7)) - 1 | value << (bit & 7)
    for byte in range(4):
        out[at + np.uint64(byte)] = value >> 8 * byte & 255
    return bit + width


@step
def _put_tokens(out: Bytes, bit: int, tokens: Ints, lengths: Ints, codes: Ints, gap: int) -> int:
    """After a run come `gap` zeros: the code of its distance."""
    for token in tokens:
        symbol = np.uint64(token & 511)
        length = lengths[symbol]
        width = length + (token >> 9 & 7) + gap * (token & 511 > _END)
        bit = _put(out, bit, codes[symbol] | token >> 12 << length, width)
    return bit


@kernel
def _put_block(out: Bytes, bit: int, tokens: Ints, last: bool, work: Ints) -> int:
    counts, lengths, codes = work[5, :_SYMBOLS], work[6, :_SYMBOLS], work[7]
    header, header_counts, header_lengths = work[8], work[9, :19], work[10, :19]
    for symbol in range(_SYMBOLS):
        counts[symbol] = 0
    for token in tokens:
        counts[token & 511] += 1
    _huffman(counts, 15, lengths, work)
    used = _SYMBOLS
    while not counts[used - 1]:
        used -= 1
    header = header[: _describe(lengths[:used], header)]
    for symbol in range(19):
        header_counts[symbol] = 0
    for token in header:
        header_counts[token & 511] += 1
    _huffman(header_counts, 7, header_lengths, work)
    listed = 19
    while listed > 4 and not header_lengths[_HEADER_ORDER[listed - 1]]:
        listed -= 1

    own, fixed = 14 + 3 * listed, 0
    for token in header:
        own += header_lengths[token & 511] + (token >> 9 & 7)
    for symbol in range(used):
        own += counts[symbol] * (lengths[symbol] + (symbol > _END))
        fixed += counts[symbol] * (_FIXED_LENGTHS[symbol] + 5 * (symbol > _END))
    extra = 0
    for token in tokens:
        extra += token >> 9 & 7
    if fixed + extra + 10 >> 3 <= own + extra + 10 >> 3:
        _assign(_FIXED_LENGTHS, codes, work[4])
        return _put_tokens(out, _put(out, bit, last | 2, 3), tokens, _FIXED_LENGTHS, codes, 5)
    bit = _put(out, bit, last | 4 | used - 257 << 3 | 1 << 8 | listed - 4 << 13, 17)
    for at in range(listed):
        bit = _put(out, bit, header_lengths[_HEADER_ORDER[at]], 3)
    _assign(header_lengths, codes, work[4])
    bit = _put_tokens(out, bit, header, header_lengths, codes, 0)
    _assign(lengths, codes, work[4])
    return _put_tokens(out, bit, tokens, lengths, codes, 1)


@kernel
def deflate_each(data: Bytes, sizes: Ints) -> tuple[Any, Ints]:
    """Deflate each part of the data. Return them end to end, and their sizes. Empty stays empty."""
    # No block is longer than with the fixed code, which takes at most 9 bits a byte.
    out = np.empty(len(data) + len(data) // 4 + 8 * len(sizes) + 8, np.uint8)
    out_sizes = np.empty(len(sizes), np.int64)
    tokens, work = np.empty(_BLOCK_TOKENS + 1, np.int64), np.zeros((11, _NODES), np.int64)
    start = written = 0
    for index in range(len(sizes)):
        part, bit, at = data[start : start + sizes[index]], 8 * written, 0
        last, previous = len(part) == 0, -1
        while not last:
            count = 0
            while at < len(part) and count < _BLOCK_TOKENS:
                byte, run = part[at], 1
                tokens[count] = byte
                if at + 2 < len(part) and (
                    (byte == previous) & (byte == part[at + 1]) & (byte == part[at + 2])
                ):
                    run, most = 3, min(_LONGEST_RUN, len(part) - at)
                    while run < most and part[np.uint64(at + run)] == byte:
                        run += 1
                    tokens[count] = _RUN_TOKENS[run]
                at, count, previous = at + run, count + 1, byte
            tokens[count], last = _END, count < _BLOCK_TOKENS
            bit = _put_block(out, bit, tokens[: count + 1], last, work)
        out_sizes[index] = (bit + 7 >> 3) - written
        start, written = start + len(part), written + out_sizes[index]
    return out[:written], out_sizes
