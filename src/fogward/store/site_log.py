"""Reads one site's readings and chunks at a hub, in pieces, from any process and either store."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from fogward.domain.errors import NotFoundError
from fogward.store import database, scans, shipment, waveforms
from fogward.store.copies import open_queries
from fogward.store.names import Names
from fogward.store.queries import FOREVER
from fogward.store.rows import STORED_NAMES, as_json, millis
from fogward.store.shipment import MOST_BYTES, Bulk, Positions
from fogward.store.store import FILE_NAME
from fogward.store.wire import Row

__all__ = ["SITES_FOLDER", "Bulk", "SiteLog", "site_folders"]

SITES_FOLDER = "sites"
_PIECE_ROWS = {"readings": 15_000, "chunks": 1_000}


def site_folders(hub_data: Path) -> list[Path]:
    """Return the folder of each site that a hub has a copy of. Its name is the site's id."""
    return sorted(file.parent for file in hub_data.glob(f"{SITES_FOLDER}/*/{FILE_NAME}"))


class SiteLog:
    """It only reads, so the hub may be running. A piece is a list of whole rows of the log.

    `queries` answers all that a gateway's do, and `queries.chunk` unpacks a chunk's row.
    """

    def __init__(self, folder: Path) -> None:
        path = folder / FILE_NAME
        if not path.is_file():
            raise NotFoundError(f"there is no copy of a site in {folder}")
        with closing(database.open_reader(path)) as db:
            self.names = Names(db)
        self.queries = open_queries(path, self.names)

    def positions(self) -> Positions:
        """Return the ids up to which no row is missing. Later ones may have come out of turn."""
        return Positions.received(self.queries.rows)

    def charts(self, table: Bulk) -> list[str]:
        """Return the charts that hold any such rows, after corrections."""
        index = "chart_index" if table == "readings" else "chunk_index"
        query = f"SELECT id FROM names WHERE EXISTS (SELECT 1 FROM {index} WHERE patient = key)"
        return sorted(chart for (chart,) in self.queries.rows(query))

    def by_chart(
        self, table: Bulk, chart: str, since: float = 0, until: float = FOREVER
    ) -> Iterator[list[Row]]:
        """Yield the rows that are on a chart after corrections, in order of time and id.

        A row's own `patient` column still says whose it was when it arrived.
        """
        scan = scans.Scan([chart], millis(since), millis(until), False, _PIECE_ROWS[table])
        query = f"SELECT * FROM {table} WHERE id IN (SELECT value FROM json_each(?))"
        pieces: Iterator[list[int]]
        if table == "readings":
            found = scans.readings(self.queries, scan, list(STORED_NAMES))
            pieces = ([row.id for row in rows] for _, rows in found)
        else:
            chunks = scans.chunks(self.queries, scan, list(waveforms.SIGNALS))
            pieces = ([row[1] for row in rows] for rows in chunks)
        for ids in filter(None, pieces):
            rows = self.queries.rows(query, (as_json(ids),))
            yield self._named(sorted(rows, key=lambda row: (row[3], row[0])))

    def by_id(self, table: Bulk, after: int, last: int) -> Iterator[list[Row]]:
        """Yield the rows after one id and up to another, in order of id, as they arrived."""
        more = True
        while more:
            rows, _, more = shipment.read(self.queries, table, (after, last), MOST_BYTES)
            if rows:
                after = rows[-1][0]
                yield self._named(rows)

    def between(self, table: Bulk, earlier: Positions, later: Positions) -> Iterator[list[Row]]:
        """Yield what is new from one result of `positions` to another: each row exactly once.

        An empty `Positions()` is the start of the log.
        """
        for origin, last in sorted(later.through.get(table, {}).items()):
            yield from self.by_id(table, earlier.after(table, origin), last)

    def close(self) -> None:
        self.queries.close()

    def _named(self, rows: list[Row]) -> list[Row]:
        if not {key for row in rows for key in row[1:3]} <= self.names.ids.keys():
            with self.queries.connection() as db:
                self.names.read(db)
        return rows
