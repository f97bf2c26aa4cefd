"""The statistics on disk: sums for each patient, measure and hour, which the hub adds up."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import apsw
from msgspec import Struct

from fogward.domain.errors import ConflictError, StoreError, TooLargeError
from fogward.domain.time import HOUR, moment
from fogward.hub.spark import FOLDER
from fogward.store import database
from fogward.store.rows import as_json

MOST_WINDOWS = 20_000
FORGET, LOOKED = "forget", "looked"
"""In place of a measure: drop a chart's or a site's sums from `last` on; the site was read then."""
AFRESH = "count again with `fogward hub statistics --afresh`"

_SUMS = "readings INTEGER, total REAL, squares REAL, low REAL, high REAL, outside INTEGER"
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS tallies (
        site TEXT, hour INTEGER, measure TEXT, chart TEXT, {_SUMS}, last REAL,
        PRIMARY KEY (site, hour, measure, chart)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS looks (site TEXT PRIMARY KEY, time REAL, every_s REAL) STRICT;
    CREATE TEMP TABLE batch AS SELECT * FROM tallies WHERE FALSE"""
_FORGET = """DELETE FROM tallies WHERE site = ?1 AND chart = coalesce(?2, chart) AND hour >= ?3"""
_ADD = f"""
    INSERT INTO tallies SELECT * FROM batch WHERE measure NOT IN ('{FORGET}', '{LOOKED}')
    ON CONFLICT DO UPDATE SET readings = readings + excluded.readings,
        total = total + excluded.total, squares = squares + excluded.squares,
        low = min(low, excluded.low), high = max(high, excluded.high),
        outside = outside + excluded.outside, last = max(last, excluded.last);
    REPLACE INTO looks SELECT site, last, ? FROM batch WHERE measure = '{LOOKED}';
    DELETE FROM batch"""
_WINDOWS = """
    SELECT site, measure, :since + (hour - :since) / :step * :step, count(DISTINCT chart),
        sum(readings), sum(total), sum(squares), min(low), max(high), sum(outside), max(last)
    FROM tallies WHERE site IN (SELECT value FROM json_each(:sites))
    AND hour >= :since AND hour < :until AND measure = coalesce(:measure, measure)
    GROUP BY 1, 2, 3 ORDER BY 1, 2, 3 LIMIT :most"""


class Window(Struct, kw_only=True):
    """One measure at one site over one stretch of time."""

    site_id: str
    measure: str
    start: datetime
    patients: int
    readings: int
    mean: float
    sd: float
    low: float
    high: float
    outside: float | None
    """The share of readings beyond their patient's alarm limits. None if it takes no limits."""
    newest: datetime


class Looked(NamedTuple):
    time: float
    every_s: float


class Tallies:
    def __init__(self, hub_data: Path) -> None:
        self.folder = hub_data.absolute() / FOLDER / "statistics"
        self.path = self.folder / "tallies.db"

    def add(self, number: int, sums: Iterable[Sequence[Any]], every_s: float) -> None:
        """Commit a batch together with its number, so that one that comes again is passed over.

        The first replaces everything, so it may come any number of times.
        """
        with _explained(), closing(apsw.Connection(str(self.path))) as db:
            db.set_busy_timeout(30_000)
            db.pragma("journal_mode", "wal")
            db.pragma("secure_delete", True)
            due = db.pragma("user_version")
            if number and number == due - 1:
                return
            if number not in (0, due):
                raise ConflictError(f"the statistics do not match their checkpoint; {AFRESH}")
            with db:
                db.execute(_SCHEMA + "; DELETE FROM tallies; DELETE FROM looks" * (number == 0))
                db.executemany(f"INSERT INTO batch VALUES ({', '.join('?' * 11)})", sums)
                forgotten = "SELECT site, chart, hour FROM batch WHERE measure = ?"
                db.executemany(_FORGET, db.execute(forgotten, (FORGET,)).fetchall())
                db.execute(_ADD, (every_s,))
                db.pragma("user_version", number + 1)

    def erase(self, site_id: str, charts: Sequence[str]) -> None:
        if not self.looks():
            return
        with _explained(), closing(apsw.Connection(str(self.path))) as db:
            db.set_busy_timeout(30_000)
            db.pragma("secure_delete", True)
            db.executemany(_FORGET, [(site_id, chart, -(1 << 62)) for chart in charts])
            db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)

    def looks(self) -> dict[str, Looked]:
        """Return, by site, when its copy was last read."""
        return {site: Looked(*rest) for site, *rest in self._rows("SELECT * FROM looks")}

    def windows(
        self, sites: list[str], since: int, until: int, hours: int, measure: str | None = None
    ) -> list[Window]:
        """Return those that hold a reading. `since` and `until` are whole hours, in seconds."""
        period = {"since": since, "until": until, "step": hours * int(HOUR)}
        wanted = {"sites": as_json(sites), "measure": measure, "most": MOST_WINDOWS + 1}
        rows = self._rows(_WINDOWS, period | wanted)
        if len(rows) > MOST_WINDOWS:
            raise TooLargeError(
                f"that is over {MOST_WINDOWS:,} windows; name a site or a measure, or widen them"
            )
        return list(map(_window, rows))

    def _rows(self, query: str, arguments: Any = ()) -> list[Any]:
        if not self.path.exists():
            return []
        with _explained(), closing(database.open_reader(self.path)) as db:
            return db.execute(query, arguments).fetchall() if db.pragma("user_version") else []


def _window(row: Sequence[Any]) -> Window:
    site, measure, start, patients, readings, total, squares, low, high, outside, last = row
    mean = total / readings
    return Window(
        site_id=site,
        measure=measure,
        start=moment(start),
        patients=patients,
        readings=readings,
        mean=round(mean, 4),
        sd=round(math.sqrt(max(0, squares / readings - mean**2)), 4),
        low=low,
        high=high,
        outside=None if outside is None else outside / readings,
        newest=moment(last),
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except database.DAMAGE as error:
        raise StoreError(f"the statistics are damaged; {AFRESH}") from error
    except apsw.Error as error:
        raise StoreError(f"the statistics cannot be read or saved: {error}") from error
