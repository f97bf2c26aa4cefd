"""How each table's columns are laid out in a batch."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fogward.store.wire import blobs, columns
from fogward.store.wire.columns import Ints, Reader, Streams, malformed, within

Columns = Sequence[Sequence[Any]]

_EVENT_TEXTS = 6
_MOST_MEASURES = 64
_ENVELOPE = slice(1, 9)
"""From `source` to `counter`: what the readings of one message share."""

_PRIMER = (
    b'Finding\xff\xfffound\xff\xfe\xff\xfe\xff{"id":"","start":"20Z","end":"20Z","beats":,'
    b'"analyser":"ecg/2 beat-types@ rhythm@ ventricular@"}Heart rate bpm is above the limit of '
    b'heart_rate_high spo2 NEWS2 "priority":"high","state":"active","technical":true,"holds":true,'
    b'Alarm\xff\xffraised\xff\xfe\xff\xfe\xff{"id":"","patient_id":"","device_id":"","kind":"_low",'
    b'"priority":"medium","state":"closed","started":"20000Z","reason":" /min is below the limit '
    b'of .","evidence":{"time":"20000Z","measure":"","value":,"unit":"","limit":null},"severity":'
    b',"technical":false,"group":"","ward":null,"bed":null,"latching":false,"holds":false,'
    b'"happened":null,"paused_until":null,"acknowledged":null,"acknowledged_by":null,'
    b'"answered":null,"retracted":false,"closed":null,"closed_by":null}'
)
"""Alarms go one at a time, with nothing else to be deflated against. It is part of the format."""


def write_events(table: Columns) -> Iterator[bytes]:
    yield columns.ints(_ints(table[0]))
    yield columns.ints(_ints(table[1]))
    # Row by row, since a body repeats its record's id.
    yield columns.texts([text for row in zip(*table[2:], strict=True) for text in row], _PRIMER)


def read_events(reader: Reader, count: int) -> Columns:
    ids, times = reader.ints(count).tolist(), reader.ints(count).tolist()
    texts = reader.texts(count * _EVENT_TEXTS, _PRIMER)
    kind, record, action, actor, note, body = (
        texts[column::_EVENT_TEXTS] for column in range(_EVENT_TEXTS)
    )
    if any(None in column for column in (kind, record, action, body)):
        raise malformed("an event lacks a text")
    return ids, times, kind, record, action, actor, note, body


def write_readings(table: Columns) -> Iterator[bytes]:
    boots, envelopes = _as_numbers(table[_ENVELOPE])
    ids, measures, values = _ints(table[0]), _ints(table[9]), np.array(table[10], np.float64)
    begins = columns.changes(envelopes)
    starts = np.flatnonzero(begins)
    yield columns.number(len(starts))
    yield columns.ints(np.diff(starts))
    yield columns.ints(ids)
    yield from _write_envelopes(boots, envelopes[:, begins])
    yield columns.ints(measures)
    for chosen in _each_measure(measures):
        yield columns.floats(values[chosen], Streams(envelopes[0, chosen]))


def read_readings(reader: Reader, count: int) -> Columns:
    messages = reader.number(count)
    sizes = reader.ints(max(0, messages - 1))
    sizes = within(np.append(sizes, count - sizes.sum()), 1, count)
    if len(sizes) != messages:
        raise malformed("its readings belong to no message")
    ids = reader.ints(count)
    boots, envelopes = _read_envelopes(reader, messages)
    envelopes = envelopes.repeat(sizes, axis=1)
    measures, values = reader.ints(count), np.empty(count)
    for chosen in _each_measure(measures):
        values[chosen] = reader.floats(Streams(envelopes[0, chosen]))
    return ids.tolist(), *_as_columns(boots, envelopes), measures.tolist(), values.tolist()


def write_chunks(table: Columns, plain: bool) -> Iterator[bytes]:
    boots, envelopes = _as_numbers(table[_ENVELOPE])
    signals, digests, fs, scales, samples = table[9:]
    yield columns.ints(_ints(table[0]))
    yield from _write_envelopes(boots, envelopes)
    yield columns.series(codes := _ints(signals), Streams(envelopes[0]))
    streams = Streams(envelopes[0], codes)
    yield columns.floats(np.array(fs, np.float64), streams)
    yield columns.floats(np.array(scales, np.float64), streams)
    yield blobs.write(samples, streams, plain)
    yield columns.ints(_ints(digests) ^ _digests(samples))


def read_chunks(reader: Reader, count: int) -> Columns:
    ids = reader.ints(count)
    boots, envelopes = _read_envelopes(reader, count)
    signals = reader.series(Streams(envelopes[0]))
    streams = Streams(envelopes[0], signals)
    fs, scales = reader.floats(streams), reader.floats(streams)
    samples = blobs.read(reader, streams)
    digests = reader.ints(count) ^ _digests(samples)
    numbers = (column.tolist() for column in (signals, digests, fs, scales))
    return ids.tolist(), *_as_columns(boots, envelopes), *numbers, samples


def _ints(values: Sequence[int]) -> Ints:
    return np.fromiter(values, np.int64, len(values))


def _digests(samples: Sequence[bytes]) -> Ints:
    return _ints(list(map(zlib.crc32, samples)))


def _each_measure(measures: Ints) -> list[Any]:
    """Return the rows of each measure. Past any real number of measures, the rest go as one."""
    streams = Streams(measures)
    return np.split(streams.order, np.flatnonzero(streams.first)[1:_MOST_MEASURES])


def _as_numbers(envelope: Columns) -> tuple[list[str], Ints]:
    """Return the boots that are named, and the envelopes as ten rows of whole numbers.

    They are source, patient, time, delay, flags and the boot's place; then for each of skew and
    counter, whether it is known and what it is.
    """
    *always, skew, flags, boot, counter = envelope
    boots = [name for name in dict.fromkeys(boot) if name is not None]
    places = {name: place for place, name in enumerate([None, *boots])}
    numbers = [*always, flags, [places[name] for name in boot]]
    _check_boots(boots, _ints(numbers[-1]))
    for column in skew, counter:
        numbers += [value is not None for value in column], [value or 0 for value in column]
    return boots, np.array([_ints(column) for column in numbers])


def _as_columns(boots: list[Any], envelopes: Ints) -> Columns:
    _check_boots(boots, envelopes[5])
    source, patient, time, delay, flags, places = envelopes[:6].tolist()
    skew, counter = (
        [value if known else None for known, value in zip(*pair.tolist(), strict=True)]
        for pair in (envelopes[6:8], envelopes[8:10])
    )
    names = [None, *boots]
    return source, patient, time, delay, skew, flags, [names[at] for at in places], counter


def _check_boots(boots: list[str], places: Ints) -> None:
    """A boot is sent once, but stored in every row that names it."""
    columns.check_size(int(_ints([0, *map(len, boots)])[places].sum()))


def _write_envelopes(boots: list[str], envelopes: Ints) -> Iterator[bytes]:
    yield columns.number(len(boots))
    if boots:
        yield columns.texts(boots)
    yield columns.ints(envelopes[0])
    streams = Streams(envelopes[0])
    for column in envelopes[1:6]:
        yield columns.series(column, streams)
    for known, column in envelopes[6:8], envelopes[8:10]:
        yield columns.series(known, streams)
        yield columns.series(column[known == 1], streams.only(known == 1))


def _read_envelopes(reader: Reader, count: int) -> tuple[list[Any], Ints]:
    named = reader.number(count)
    boots = reader.texts(named) if named else []
    if None in boots:
        raise malformed("a boot has no name")
    envelopes = np.zeros((10, count), np.int64)
    envelopes[0] = reader.ints(count)
    streams = Streams(envelopes[0])
    for column in envelopes[1:6]:
        column[:] = reader.series(streams)
    within(envelopes[5], 0, named)
    for known, column in envelopes[6:8], envelopes[8:10]:
        known[:] = within(reader.series(streams), 0, 1)
        column[known == 1] = reader.series(streams.only(known == 1))
    return boots, envelopes
