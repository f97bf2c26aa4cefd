"""The sites' readings as a source for Structured Streaming. Its offset is a look at every copy."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import apsw
import msgspec
import pyarrow as pa
from pyspark.sql.datasource import DataSource, DataSourceStreamReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.streaming.datasource import ReadLimit, SupportsTriggerAvailableNow
from pyspark.sql.types import StructType

from fogward.domain.errors import FogwardError
from fogward.hub.spark import readings
from fogward.hub.spark.readings import Look, Piece, Recount
from fogward.hub.spark.tallies import FORGET, LOOKED
from fogward.store.site_log import SITES_FOLDER, site_folders

Offset = dict[str, Any]

_COLUMNS = pa.schema(
    dict.fromkeys(("site", "chart", "measure"), pa.string())
    | dict.fromkeys(("time", "value"), pa.float64())
    | {"outside": pa.bool_()}
)
_BATCH_ROWS = 20_000
_MOST_TASKS = 32


class Readings(DataSource):
    """Takes the option `data`, the hub's folder."""

    def schema(self) -> StructType:
        return from_arrow_schema(_COLUMNS)

    def streamReader(self, schema: StructType) -> DataSourceStreamReader:
        return _Reader(Path(self.options["data"]))


@dataclass
class _Share(InputPartition):
    """One task's work. `marks` tell the tallies what to forget, and when each site was read."""

    marks: list[tuple[Any, ...]]
    pieces: list[tuple[str, int, Piece]]


class _Reader(DataSourceStreamReader, SupportsTriggerAvailableNow):
    def __init__(self, hub_data: Path) -> None:
        self._data = hub_data
        self._last: dict[str, Look] | None = None
        """The looks at which a run that is not to go on ends."""

    def initialOffset(self) -> Offset:
        return {}

    def prepareForTriggerAvailableNow(self) -> None:
        self._last = self._look()

    def latestOffset(self, start: Offset, limit: ReadLimit) -> Offset:
        looks = self._look() if self._last is None else self._last
        # As text, since Spark compares offsets as it has written them.
        return start | {site: msgspec.json.encode(look).decode() for site, look in looks.items()}

    def partitions(self, start: Offset, end: Offset) -> list[InputPartition]:
        marks: list[tuple[Any, ...]] = []
        work: list[tuple[str, int, Piece]] = []
        for site in end:
            earlier, later = (
                msgspec.json.decode(offset.get(site, "{}"), type=Look) for offset in (start, end)
            )
            if not later.follows(earlier):
                earlier = Look()
                marks.append((site, None, FORGET, 0, None, None))
            marks.append((site, None, LOOKED, later.time, None, None))
            for piece in readings.pieces(self._data / SITES_FOLDER / site, earlier, later):
                work.append((site, later.copy, piece))
                if isinstance(piece, Recount):
                    marks.append((site, piece.chart, FORGET, piece.since, None, None))
        # A task costs more to start than a minute of a clinic's readings does to count.
        tasks = max(1, min(len(work), _MOST_TASKS))
        return [_Share([] if at else marks, work[at::tasks]) for at in range(tasks)]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        assert isinstance(partition, _Share)
        rows = self._rows(partition)
        while some := list(islice(rows, _BATCH_ROWS)):
            yield pa.record_batch(list(zip(*some, strict=True)), _COLUMNS)

    def _rows(self, share: _Share) -> Iterator[tuple[Any, ...]]:
        yield from share.marks
        for site, copy, piece in share.pieces:
            for reading in readings.read(self._data / SITES_FOLDER / site, copy, piece):
                yield site, *reading

    def _look(self) -> dict[str, Look]:
        """A copy that cannot be read keeps its last look, so it goes stale and the rest go on."""
        looks = {}
        for folder in site_folders(self._data):
            try:
                looks[folder.name] = readings.look_at(folder)
            except (FogwardError, apsw.Error) as error:
                print(f"Site {folder.name} is left out for now: {error}", file=sys.stderr)
        return looks
