"""Reading a patient's waveforms of any kind, and measures that have no mean."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from fogward.domain.measures import ALL_MEASURES
from fogward.domain.recordings import Signal, unit_of
from fogward.store.queries import MAX_CHUNK_S, Queries
from fogward.store.rows import Chunk, millis
from fogward.store.waveforms import CODES, SIGNALS

_CHART = "patient = (SELECT key FROM names WHERE id = :patient)"
_OF_SERIES = f"""FROM (SELECT id FROM waveforms WHERE {_CHART} AND signal = :code
        AND time BETWEEN :since AND :until) AS found CROSS JOIN chunks USING (id)
    WHERE source = (SELECT key FROM names WHERE id = :source)"""
_WINDOW_S = 120
_SAME_RATE = 1.05


class Series(NamedTuple):
    """What one source gave of one signal, in a period. Times are Unix seconds."""

    patient_id: str
    source: str
    signal: Signal
    channels: int
    fs: float
    """Its usual rate, or its highest if it has had quite different ones."""
    since: float
    until: float
    unit: str


class Fix(NamedTuple):
    time: float
    latitude: float
    longitude: float


def series_in(
    queries: Queries, patient_id: str, since: float, until: float, signals: Iterable[Signal]
) -> list[Series]:
    """Return the series that reach into a period, each cut to its first and last sample there."""
    codes = [code for code, (signal, _) in SIGNALS.items() if signal in signals]
    query = f"""SELECT signal, names.id, fs, count(*), min(time) / 1e3, max(time) / 1e3,
            min(abs(scale))
        FROM (SELECT id FROM waveforms WHERE {_CHART} AND time BETWEEN :since AND :until
            AND signal IN (SELECT value FROM json_each(:codes))) AS found
        CROSS JOIN chunks USING (id) CROSS JOIN names ON key = source
        GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"""
    period = {"since": millis(since - MAX_CHUNK_S), "until": millis(until) - 1}
    rows = queries.rows(query, {"patient": patient_id, "codes": str(codes), **period})
    found = []
    for (code, source), group in groupby(rows, lambda row: row[:2]):
        _, _, rates, counts, firsts, lasts, steps = zip(*group, strict=True)
        usual = rates[counts.index(max(counts))]
        fs = rates[-1] if rates[-1] > usual * _SAME_RATE else usual
        (signal, channels), at = SIGNALS[code], max(lasts)
        unit = unit_of(signal, min(steps))
        last = Series(patient_id, source, signal, channels, fs, at, at + 0.001, unit)
        end = max((chunk.end for chunk, _ in chunks_of(queries, last)), default=since)
        if end > since:
            found.append(last._replace(since=max(since, min(firsts)), until=min(until, end)))
    return found


def chunks_of(queries: Queries, series: Series) -> Iterator[tuple[Chunk, float]]:
    """Give the chunks that overlap a series, oldest first, each with the size of its one count."""
    query = f"SELECT chunks.* {_OF_SERIES} ORDER BY time, id"
    code, end = CODES[series.signal, series.channels], millis(series.until)
    named = {"patient": series.patient_id, "source": series.source, "code": code}
    for start in range(millis(series.since - MAX_CHUNK_S), end, millis(_WINDOW_S)):
        window = {"since": start, "until": min(end, start + millis(_WINDOW_S)) - 1}
        for row in queries.rows(query, named | window):
            if (chunk := queries.chunk(row)).end > series.since:
                yield chunk, abs(row[-2])


def last_end(queries: Queries, patient_id: str, signal: Signal, until: float) -> float | None:
    """Return the end of the last chunk of a signal that begins before a time."""
    codes = [code for code, (each, _) in SIGNALS.items() if each == signal]
    wanted = f"{_CHART} AND time < :until"
    query = f"""SELECT * FROM chunks WHERE id IN (
            SELECT (SELECT id FROM chunk_index WHERE {wanted} AND signal = code.value
                ORDER BY time DESC LIMIT 1) FROM json_each('{codes}') AS code
            UNION ALL SELECT id FROM new_chunks WHERE {wanted} AND signal IN {(*codes, 0)}
        ) ORDER BY time DESC LIMIT 1"""
    rows = queries.rows(query, {"patient": patient_id, "until": millis(until)})
    return queries.chunk(rows[0]).end if rows else None


_SAMPLED = f"""
    WITH RECURSIVE steps (start) AS (
        SELECT :since UNION ALL SELECT start + :step FROM steps WHERE start + :step <= :until
    ), sampled (id) AS (
        SELECT (SELECT id FROM chart_index WHERE {_CHART} AND measure = :code
            AND time BETWEEN start AND min(start + :step - 1, :until) ORDER BY time DESC LIMIT 1)
        FROM steps
        UNION ALL SELECT id FROM (SELECT id, max(time) FROM new_readings WHERE {_CHART}
            AND measure = :code AND time BETWEEN :since AND :until GROUP BY (time - :since) / :step)
    )"""


def postures(
    queries: Queries, patient_id: str, since: float, until: float, steps: int
) -> list[tuple[float, float]]:
    """Return the time and number of the last posture in each step of a period."""
    query = f"{_SAMPLED} SELECT time / 1e3, value FROM sampled CROSS JOIN readings USING (id)"
    return sorted(queries.rows(query, _sampling(patient_id, "posture", since, until, steps)))


def fixes(queries: Queries, patient_id: str, since: float, until: float, steps: int) -> list[Fix]:
    """Return the last position in each step of a period. A longitude follows its latitude."""
    query = f"""{_SAMPLED} SELECT north.time / 1e3, north.value, east.value
        FROM sampled CROSS JOIN readings AS north USING (id)
        CROSS JOIN readings AS east ON east.id = north.id + 1 AND east.time = north.time
        AND east.source = north.source AND east.measure = {ALL_MEASURES["longitude"].code}"""
    rows = queries.rows(query, _sampling(patient_id, "latitude", since, until, steps))
    return sorted(Fix(*row) for row in rows)


def _sampling(patient: str, name: str, since: float, until: float, steps: int) -> dict[str, object]:
    period = {"since": millis(since), "until": millis(until)}
    step = millis(until - since) // steps + 1
    return {"patient": patient, "code": ALL_MEASURES[name].code, "step": step, **period}
