"""What a colleague is shown of a patient. It may come from another site, so it is bounded."""

import zlib
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from fogward.domain.errors import InvalidError, TooLargeError
from fogward.domain.examinations import ChestSite, Outcome, Processing
from fogward.domain.heart_sound import RATE
from fogward.domain.records import Sex

LONGEST_S = 60
MOST_PACKED_BYTES = 512 << 10
MOST_LINES = 50
MOST_RUNS = 60
_MOST_BYTES = 2 << 20

Words = Annotated[str, Meta(max_length=4200)]
Moment = Annotated[datetime, Meta(tz=True)]
UnixTime = Annotated[float, Meta(ge=0, le=2**33)]
Offset = Annotated[float, Meta(ge=0, le=LONGEST_S)]
Marks = Annotated[list[Offset], Meta(max_length=600)]


class Span(Struct):
    start: Offset
    end: Offset


class Sound(Struct, kw_only=True, tag="heart_sound", tag_field="kind"):
    site: ChestSite
    time: Moment
    result: Outcome
    reviewed: bool
    """Whether the result is a clinician's, and not only the model's."""
    heart_rate: float | None
    processing: Annotated[tuple[Processing, ...], Meta(max_length=8)]
    whole_s: float
    """The length of the recording from which this was taken."""
    stretch: Span | None
    skipped: Annotated[list[Span], Meta(max_length=600)]
    s1: Marks
    s2: Marks
    samples: Annotated[bytes, Meta(min_length=2, max_length=2 * RATE * LONGEST_S)]
    """16 bits, little-endian."""
    rate: Literal[2000] = 2000


class Beat(Struct):
    time: UnixTime
    type: Literal["N", "S", "V", "F", "Q"]


class Run(Struct, kw_only=True):
    time: UnixTime
    fs: Annotated[float, Meta(ge=1, le=100_000)]
    samples: list[Annotated[float, Meta(ge=-1e12, le=1e12)] | None]
    """In mV. None is a lead off."""
    beats: Annotated[list[Beat], Meta(max_length=600)]
    unreadable: Annotated[list[tuple[UnixTime, UnixTime]], Meta(max_length=100)]


class Ecg(Struct, kw_only=True, tag="ecg", tag_field="kind"):
    since: UnixTime
    seconds: Offset
    runs: Annotated[list[Run], Meta(max_length=MOST_RUNS)]


class Vital(Struct, kw_only=True):
    label: Words
    value: Words | None
    time: Moment | None
    remark: Words | None
    """Such as that it was beyond a limit, or too old to describe the patient."""
    range: Words | None
    """Over the day before."""


class Line(Struct):
    text: Words
    time: Moment | None = None


class Section(Struct):
    title: Words
    lines: Annotated[list[Line], Meta(max_length=MOST_LINES + 1)]


class Case(Struct, kw_only=True, tag="case", tag_field="kind"):
    vitals: Annotated[list[Vital], Meta(max_length=MOST_LINES)]
    sections: Annotated[list[Section], Meta(max_length=10)]


class Snapshot(Struct, kw_only=True):
    taken: Moment
    name: Words | None
    """None where it was left out."""
    age: Annotated[float, Meta(ge=0, le=200)] | None
    sex: Sex | None
    content: Sound | Ecg | Case


def pack(snapshot: Snapshot) -> bytes:
    packed = zlib.compress(msgspec.json.encode(snapshot))
    unpack(packed)  # The sender learns now what the other site would refuse.
    return packed


def unpack(packed: bytes) -> Snapshot:
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(packed, _MOST_BYTES)
        if inflater.unconsumed_tail or len(packed) > MOST_PACKED_BYTES:
            raise TooLargeError(f"a share may be {MOST_PACKED_BYTES >> 10} KB at most, compressed")
        return msgspec.json.decode(data, type=Snapshot)
    except (zlib.error, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidError(f"the share cannot be read: {error!s:.120}") from None
