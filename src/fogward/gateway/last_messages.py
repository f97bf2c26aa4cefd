"""Each device's last messages, as they came and as they were read, for whoever sets it up."""

from collections import defaultdict
from datetime import datetime
from itertools import islice
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from fogward.devices import payloads
from fogward.domain.errors import InvalidError
from fogward.domain.measures import ALL_MEASURES
from fogward.domain.recordings import CHANNELS, NO_UNIT, SIGNAL_NAMES, Signal, unit_of
from fogward.domain.time import moment
from fogward.gateway.receipts import Receipt
from fogward.store.waveforms import pack

SHOWN_BYTES = 2048
SHOWN_OBJECTS = 10
_KEPT_WHOLE_BYTES = 64 << 10
"""A larger message is put into words at once, so that its objects need not be kept."""
_REFUSED = ""
"""Stands beside the kinds for the last refusal, which good messages must not push out of sight."""


class ReadAs(Struct, kw_only=True):
    """One object of a message."""

    time: datetime | None = None
    """The time that the device gave."""
    values: list[str]
    """In words, and in our units."""
    refused: str | None = None


class LastMessage(Struct, kw_only=True):
    kind: str
    arrived: datetime
    size: int
    """In bytes, of which `raw` shows the first 2,048."""
    form: Literal["text", "hex"]
    raw: str
    objects: int
    read_as: list[ReadAs]
    """The first 10 objects."""
    stored: int
    duplicates: int
    refused: str | None
    """Why it, or a part of it, was set aside."""


_Heard = tuple[float, str, bytes, list[Any], Receipt, str | None]


class LastMessages:
    """Noting a message only keeps hold of it. It is put into words if someone looks."""

    def __init__(self) -> None:
        self._kept: defaultdict[str, dict[str, _Heard | LastMessage]] = defaultdict(dict)

    def note(self, device_id: str, heard: _Heard) -> None:
        """`heard` is its arrival, kind, bytes, objects, receipt and the cause of any refusal."""
        _, kind, raw, items, _, cause = heard
        kept = heard if len(raw) <= _KEPT_WHOLE_BYTES else _in_words(*heard)
        if items:
            self._kept[device_id][kind] = kept
        if cause:
            self._kept[device_id][_REFUSED] = kept

    def forget(self, device_id: str) -> None:
        self._kept.pop(device_id, None)

    def of(self, device_id: str) -> list[LastMessage]:
        """Return the last of each kind and the last that was refused, newest first."""
        kept = {id(each): each for each in self._kept.get(device_id, {}).values()}.values()
        messages = (each if isinstance(each, LastMessage) else _in_words(*each) for each in kept)
        return sorted(messages, key=lambda message: message.arrived, reverse=True)


def as_hex(raw: bytes) -> str | None:
    """Return the first bytes in hex, unless they are plainly text.

    >>> as_hex(b"\\x10H\\x00\\x04"), as_hex("36.8 °C\\r\\n".encode())
    ('10 48 00 04', None)
    """
    text = raw[:SHOWN_BYTES].decode(errors="surrogateescape")
    if text.isprintable():
        return None
    odd = sum(not (letter.isprintable() or letter in "\t\r\n") for letter in text)
    return raw[:SHOWN_BYTES].hex(" ") if odd > len(text) / 20 else None


def _as_text(raw: bytes) -> str:
    """Spell out what cannot be seen, since a stray byte may be the very fault."""
    text = raw[:SHOWN_BYTES].decode(errors="backslashreplace").replace("\r\n", "\n")
    if text.isprintable():
        return text
    return "".join(
        letter if letter.isprintable() or letter in "\t\n" else ascii(letter)[1:-1]
        for letter in text.replace("\r", "\n")
    )


def _in_words(
    arrived: float, kind: str, raw: bytes, items: list[Any], receipt: Receipt, cause: str | None
) -> LastMessage:
    causes = {each.index: each.cause for each in receipt.rejected[:SHOWN_OBJECTS]}
    in_hex = as_hex(raw)
    return LastMessage(
        kind=kind[:200],
        arrived=moment(arrived),
        size=len(raw),
        form="hex" if in_hex else "text",
        raw=in_hex or _as_text(raw),
        objects=len(items),
        read_as=[_read(kind, item, causes.get(n)) for n, item in enumerate(items[:SHOWN_OBJECTS])],
        stored=receipt.stored,
        duplicates=receipt.duplicates,
        refused=cause,
    )


def _read(kind: str, item: Any, refused: str | None) -> ReadAs:
    try:
        stamp, _, _ = payloads.identity(item)
        values = [_waveform(kind, item)] if kind in CHANNELS else _vitals(item)
    except (InvalidError, OverflowError):
        return ReadAs(values=[], refused=refused)
    return ReadAs(time=None if stamp is None else moment(stamp), values=values, refused=refused)


def _vitals(item: dict[str, Any]) -> list[str]:
    numbers, no_signal, _ = payloads.vitals(item)
    others, unread = payloads.others(item)
    said = []
    for name, number in (numbers | others).items():
        measure = ALL_MEASURES[name]
        value = measure.value(number)
        shown = ("yes" if value else "no") if isinstance(value, bool) else value
        shown = f"{shown:.8g}" if isinstance(shown, float) else shown
        said.append(f"{measure.label} {shown} {measure.unit}".strip())
    said += [f"{ALL_MEASURES[name].label}: no signal" for name in no_signal]
    if numbers or no_signal:  # Beside a vital sign these are passed over, and not refused.
        said += [f"Not read: {cause}" for cause in unread]
    unknown = [f"{name!r:.30}" for name in islice(filter(_is_unknown, item), SHOWN_OBJECTS)]
    return [*said, f"Ignored: {', '.join(unknown)}"] if said and unknown else said


def _is_unknown(name: str) -> bool:
    return name not in ALL_MEASURES and name not in ("time", "boot", "seq")


def _waveform(signal: Signal, item: dict[str, Any]) -> str:
    wave = payloads.waveform(signal, item)
    known = wave.samples[~np.isnan(wave.samples)] * wave.scale
    said = f"{SIGNAL_NAMES[signal]}: {len(wave.samples):,} samples at {wave.fs:g} Hz"
    if known.size:
        unit = unit_of(signal, pack(wave.samples, wave.scale)[1])
        said += f", from {known.min():g} to {known.max():g} {unit.replace(NO_UNIT, 'counts')}"
    missing = wave.samples.size - known.size
    return f"{said}, {missing:,} missing" if missing else said
