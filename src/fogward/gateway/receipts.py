"""Puts readings in the log once, and counts what became of them."""

from msgspec import Struct

from fogward.devices import payloads
from fogward.store import waveforms
from fogward.store.log import Log
from fogward.store.rows import Envelope


class Rejection(Struct):
    index: int
    """The object's position in the message."""
    cause: str


class Receipt(Struct):
    """What became of a message. Vitals are counted by the number, and waveforms by the object."""

    stored: int
    duplicates: int
    rejected: list[Rejection]


def store_vitals(log: Log, message: Envelope, numbers: dict[str, float], receipt: Receipt) -> bool:
    stored = 0 if log.is_repeat(message) else log.add_readings(message, numbers)
    receipt.stored += stored
    receipt.duplicates += len(numbers) - stored
    return stored > 0


def store_waveform(
    log: Log, parts: list[tuple[Envelope, payloads.Waveform]], receipt: Receipt
) -> bool:
    (first, wave), stored = parts[0], False
    code = waveforms.CODES[wave.signal, wave.samples[0].size]
    if not log.is_repeat(first, code):
        for message, wave in parts:
            packed, scale = waveforms.pack(wave.samples, wave.scale)
            stored |= log.add_chunk(message, wave.fs, scale, packed, code)
    receipt.stored += stored
    receipt.duplicates += not stored
    return stored
