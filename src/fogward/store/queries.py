"""Reading the store. Each call uses a connection of its own, and may run on any thread."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import apsw
import msgspec

from fogward.domain.errors import StoreError
from fogward.domain.measures import ALL_MEASURES, MEASURES
from fogward.domain.recordings import Signal
from fogward.domain.records import Correction, R
from fogward.store import database, indexes, waveforms
from fogward.store.names import Names
from fogward.store.rows import (
    AGAIN,
    DERIVED,
    HISTORY,
    MEASURE_NAMES,
    STORED_NAMES,
    Chunk,
    Reading,
    as_json,
    millis,
)
from fogward.store.vault import Vault

MAX_CHUNK_S = 60.0
FOREVER = 1e15
_LOOK_BACK_ROWS = 150

_RECORDS = "SELECT body FROM records JOIN events ON events.id = event WHERE records.kind = :kind"
_READING = "r.id, r.measure, r.time, r.value, r.source, r.delay, r.skew, r.flags, r.patient"


class Event(NamedTuple):
    time: float
    action: str
    actor: str | None
    note: str | None
    body: str


class Step(NamedTuple):
    """The readings of one measure in one step of a trend."""

    start: float
    mean: float
    low: float
    high: float


def signal_of(row: Sequence[Any]) -> Signal:
    """Return the signal of a whole row of the `chunks` table."""
    return waveforms.SIGNALS[row[-5]][0]


def _codes(measures: Iterable[str]) -> str:
    return str([ALL_MEASURES[name].code for name in measures])


class Queries:
    def __init__(self, path: Path, names: Names) -> None:
        self._path = path
        self._names = names
        self._idle: SimpleQueue[apsw.Connection] = SimpleQueue()

    def current(self, kind: type[R]) -> list[R]:
        query = _RECORDS.replace("FROM records", "FROM records INDEXED BY records_current")
        return self._records(kind, f"{query} AND current ORDER BY records.id")

    def record(self, kind: type[R], record_id: str) -> R | None:
        return next(
            iter(self._records(kind, f"{_RECORDS} AND records.id = :id", id=record_id)), None
        )

    def filed(
        self,
        kind: type[R],
        patient_id: str | None = None,
        *,
        since: float = 0,
        before: tuple[float, str] = (FOREVER, ""),
        current: bool | None = None,
        limit: int = -1,
    ) -> list[R]:
        """Return records newest first, from before a (time, id) if given."""
        return self._records(
            kind,
            f"""{_RECORDS} {"AND patient = :patient" if patient_id else ""}
                AND records.time >= :since AND (records.time, records.id) < (:time, :id)
                AND current = coalesce(:current, current)
                ORDER BY records.time DESC, records.id DESC LIMIT :limit""",
            patient=patient_id,
            since=millis(since),
            time=millis(before[0]),
            id=before[1],
            current=current,
            limit=limit,
        )

    def history(self, record_id: str) -> list[Event]:
        """Return every version of a record, oldest first."""
        query = (
            "SELECT time / 1e3, action, actor, note, body FROM events WHERE record = ? ORDER BY id"
        )
        return [Event(*row) for row in self.rows(query, (record_id,))]

    def readings(
        self,
        chart: str,
        measures: Sequence[str],
        after: tuple[float, int],
        until: float,
        limit: int,
    ) -> list[Reading]:
        """Return readings oldest first, from after a (time, id)."""
        query = f"""
            SELECT {_READING} FROM (
                SELECT time, id FROM chart WHERE patient = ? AND measure = ?
                AND (time, id) > (?, ?) AND time <= ? ORDER BY time, id LIMIT ?
            ) AS found CROSS JOIN readings AS r ON r.id = found.id ORDER BY found.time, found.id"""
        span = (millis(after[0]), after[1], millis(until), limit)
        patient = self._names.find(chart)
        runs = [self.rows(query, (patient, ALL_MEASURES[name].code, *span)) for name in measures]
        merged = heapq.merge(*runs, key=lambda row: (row[2], row[0]))
        return [self._reading(*row) for row in islice(merged, limit)]

    def newest(
        self, chart: str, measure: str, since: float, until: float, limit: int
    ) -> list[Reading]:
        """Return one measure's last readings, newest first."""
        query = f"""
            SELECT {_READING} FROM (
                SELECT time, id FROM chart WHERE patient = ? AND measure = ?
                AND time BETWEEN ? AND ? ORDER BY time DESC, id DESC LIMIT ?
            ) AS found CROSS JOIN readings AS r ON r.id = found.id
            ORDER BY found.time DESC, found.id DESC"""
        wanted = (self._names.find(chart), ALL_MEASURES[measure].code, millis(since), millis(until))
        return [self._reading(*row) for row in self.rows(query, (*wanted, limit))]

    def last_readings(
        self, chart: str, since: float, until: float, each: int, measures: Iterable[str] = MEASURES
    ) -> list[Reading]:
        """Return each source's last few readings of each measure, oldest first, less imports."""
        query = f"""
            WITH recent AS (
                SELECT r.* FROM json_each(:codes) AS code CROSS JOIN readings AS r WHERE r.id IN (
                    SELECT c.id FROM chart_index AS c CROSS JOIN readings AS p ON p.id = c.id
                    WHERE c.patient = :patient AND c.measure = code.value
                    AND c.time BETWEEN :since AND :until AND NOT p.flags & {HISTORY}
                    ORDER BY c.time DESC, c.id DESC LIMIT max(:each, {_LOOK_BACK_ROWS})
                )
                UNION ALL SELECT * FROM new_readings WHERE patient = :patient
                AND measure IN (SELECT value FROM json_each(:codes))
                AND time BETWEEN :since AND :until AND NOT flags & {HISTORY}
            )
            SELECT {_READING} FROM (
                SELECT *, row_number() OVER (
                    PARTITION BY measure, source, flags & {DERIVED} ORDER BY time DESC, id DESC
                ) AS age FROM recent
            ) AS r WHERE age <= :each ORDER BY time, id"""
        arguments = {
            "codes": _codes(measures),
            "patient": self._names.find(chart),
            "since": millis(since),
            "until": millis(until),
            "each": each,
        }
        return [self._reading(*row) for row in self.rows(query, arguments)]

    def corrections(self, charts: list[str]) -> list[Correction]:
        """Return the corrections to or from any of these charts that moved something."""
        query = f"""{_RECORDS} AND patient IS NOT NULL
            AND (body ->> 'readings' OR body ->> 'chunks')
            AND (patient IN (SELECT value FROM json_each(:charts))
                OR body ->> 'target' IN (SELECT value FROM json_each(:charts)))
            ORDER BY records.time DESC"""
        return self._records(Correction, query, charts=as_json(charts))

    def charts_in_use(self, charts: list[str]) -> set[str]:
        """Return those of these charts that hold anything."""
        query = """SELECT value FROM json_each(?) AS chart
            WHERE EXISTS (SELECT 1 FROM chart_index WHERE patient = chart.value)
            OR EXISTS (SELECT 1 FROM chunk_index WHERE patient = chart.value)
            OR value IN (SELECT patient FROM new_readings UNION SELECT patient FROM new_chunks)"""
        keys = str([self._names.find(chart) for chart in charts])
        return {self._names.ids[key] for (key,) in self.rows(query, (keys,))}

    def times_of(self, reading_ids: list[int]) -> list[float]:
        query = "SELECT time / 1e3 FROM readings WHERE id IN (SELECT value FROM json_each(?))"
        return [time for (time,) in self.rows(query, (str(reading_ids),))]

    def extent(self, chart: str, since: float) -> tuple[float, float] | None:
        """Return the times of a chart's first and last row since a time, if it has any."""
        key = self._names.find(chart)
        end = """SELECT time FROM {} WHERE patient = ? AND {} = ? AND time >= ?
            ORDER BY time {} LIMIT 1"""
        series = [("chart", "measure", code) for code in MEASURE_NAMES]
        series += [("waveforms", "signal", code) for code in waveforms.SIGNALS]
        times = [
            time / 1000
            for view, column, code in series
            for order in ("ASC", "DESC")
            for (time,) in self.rows(end.format(view, column, order), (key, code, millis(since)))
        ]
        return (min(times), max(times)) if times else None

    def trends(
        self,
        patient_id: str,
        since: float,
        until: float,
        steps: int,
        measures: Iterable[str] = MEASURES,
    ) -> tuple[float, dict[str, list[Step]]]:
        """Return the length of a step, and each measure in about that many steps.

        Long periods are read from summaries, so the work depends on `steps` and not on the period.
        """
        step = max(1000, millis(until - since) // steps // 1000 * 1000)
        width = max((w for w in indexes.SUMMARY_WIDTHS_MS if w <= 2 * step), default=None)
        wanted = "patient = :patient AND measure IN (SELECT value FROM json_each(:codes))"
        wanted += " AND time BETWEEN :since AND :until"
        raw = "SELECT measure, time, 1 AS count, value AS total, value AS low, value AS high FROM"
        if width is None:
            indexed = f"{raw} chart_index WHERE {wanted}"
        else:
            step = max(1, round(step / width)) * width
            indexed = f"""SELECT measure, time, count, total, low, high FROM summaries
                WHERE width = {width} AND {wanted}"""
        query = f"""
            SELECT measure, (time - time % :step) / 1e3,
                sum(total) / sum(count), min(low), max(high)
            FROM ({indexed} UNION ALL {raw} new_readings WHERE {wanted})
            GROUP BY 1, 2 ORDER BY 1, 2"""
        arguments = {
            "patient": self._names.find(patient_id),
            "codes": _codes(measures),
            "since": millis(since) // step * step,
            "until": millis(until),
            "step": step,
        }
        found: dict[str, list[Step]] = {}
        for code, *values in self.rows(query, arguments):
            found.setdefault(STORED_NAMES[code], []).append(Step(*values))
        return step / 1000, found

    def ecg(self, patient_id: str, since: float, until: float) -> list[Chunk]:
        """Return the chunks that overlap a period, oldest first."""
        query = """SELECT chunks.* FROM waveforms AS w CROSS JOIN chunks ON chunks.id = w.id
            WHERE w.patient = ? AND w.signal = ? AND w.time BETWEEN ? AND ? ORDER BY w.time, w.id"""
        period = (millis(since - MAX_CHUNK_S), millis(until))
        rows = self.rows(query, (self._names.find(patient_id), waveforms.ECG, *period))
        # The log says whose a chunk was when it arrived, and a correction may have moved it since.
        chunks = (self.chunk(row)._replace(patient_id=patient_id) for row in rows)
        return [chunk for chunk in chunks if chunk.end > since]

    def last_ecg(self, patient_id: str, until: float) -> Chunk | None:
        query = """SELECT * FROM chunks WHERE id = (SELECT id FROM waveforms
            WHERE patient = ? AND signal = ? AND time <= ? ORDER BY time DESC, id DESC LIMIT 1)"""
        rows = self.rows(query, (self._names.find(patient_id), waveforms.ECG, millis(until)))
        return self.chunk(rows[0]) if rows else None

    def chunks_after(self, last_id: int, limit: int) -> list[list[Any]]:
        """Return the next rows of the log's waveforms to analyse, for `chunk` to unpack."""
        query = f"SELECT * FROM chunks WHERE id > ? AND NOT flags & {AGAIN} ORDER BY id LIMIT ?"
        return self.rows(query, (last_id, limit))

    def rewind(self, last_id: int, seconds: float) -> int:
        """Return the id from which the chunks cover the `seconds` that end at `last_id`."""
        query = """SELECT id FROM chunks WHERE id <= ?1 AND time + delay < (
            SELECT time + delay - ?2 FROM chunks WHERE id <= ?1 ORDER BY id DESC LIMIT 1
        ) ORDER BY id DESC LIMIT 1"""
        rows = self.rows(query, (last_id, millis(seconds)))
        return int(rows[0][0]) if rows else 0

    def cursor(self, stage: str) -> int:
        return int(self.rows("SELECT id FROM cursors WHERE stage = ?", (stage,))[0][0])

    def set_aside(self, device_id: str | None, before: int, limit: int) -> list[Any]:
        """Return (id, time, device, topic, cause, payload), newest first."""
        query = """SELECT id, time / 1e3, device, topic, cause, payload FROM set_aside
            WHERE id < ? AND device = coalesce(?, device) ORDER BY id DESC LIMIT ?"""
        return self.rows(query, (before, device_id, limit))

    def chunk(self, row: Sequence[Any]) -> Chunk:
        """Unpack a whole row of the `chunks` table."""
        row_id, source, patient, time, delay, _, flags, *_, code, _, fs, scale, packed = row
        ids = self._names.ids
        owner = None if patient == source else ids[patient]
        times = (time / 1000, (time + delay) / 1000)
        samples = waveforms.unpack(packed, scale, code)
        return Chunk(row_id, ids[source], owner, *times, flags, fs, samples, signal_of(row))

    def rows(self, query: str, arguments: Any = ()) -> list[Any]:
        with self.connection() as db:
            return db.execute(query, arguments).fetchall()

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    @contextmanager
    def connection(self) -> Iterator[apsw.Connection]:
        """Lend a connection, for reading rows one at a time."""
        try:
            db = self._idle.get_nowait()
        except Empty:
            db = self._connect()
        try:
            yield db
        except (*database.DAMAGE, apsw.IOError) as error:
            raise StoreError(f"the store could not be read: {error}") from error
        finally:
            self._idle.put(db)

    def _connect(self) -> apsw.Connection:
        return database.open_reader(self._path)

    def _records(self, kind: type[R], query: str, /, **arguments: Any) -> list[R]:
        decoder = msgspec.json.Decoder(kind)
        rows = self.rows(query, arguments | {"kind": kind.__name__})
        vault = Vault(self._path.parent)
        return [decoder.decode(vault.open(kind, body)) for (body,) in rows]

    def _reading(
        self,
        row_id: int,
        code: int,
        time: int,
        number: float,
        source: int,
        delay: int,
        skew: int | None,
        flags: int,
        patient: int,
    ) -> Reading:
        stamp = None if skew is None else (time - skew) / 1000
        name, source_id = STORED_NAMES[code], self._names.ids[source]
        return Reading(
            row_id,
            name,
            time / 1000,
            number,
            source_id,
            (time + delay) / 1000,
            stamp,
            flags,
            self._names.ids[patient],
        )
