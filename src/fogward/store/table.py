"""The current records of one kind, held in memory and written through to the log."""

from collections.abc import Iterator
from typing import Any, Generic

from msgspec.structs import replace

from fogward.domain.errors import NotFoundError
from fogward.domain.records import R
from fogward.store.log import Log


class Table(Generic[R]):
    def __init__(self, kind: type[R], records: list[R], log: Log) -> None:
        self.kind = kind
        self._log = log
        self._records = {record.id: record for record in records}

    def get(self, record_id: str, /) -> R | None:
        return self._records.get(record_id)

    def __getitem__(self, record_id: str) -> R:
        try:
            return self._records[record_id]
        except KeyError:
            noun = self.kind.__name__.lower()
            raise NotFoundError(f"there is no {noun} with the id {record_id!r:.60}") from None

    def __iter__(self) -> Iterator[R]:
        return iter(list(self._records.values()))

    def only(self) -> R | None:
        """Return the record of a kind of which there is one at most, such as a setting."""
        return next(iter(self._records.values()), None)

    def __len__(self) -> int:
        return len(self._records)

    def put(self, record: R, action: str, by: str | None = None, note: str | None = None) -> R:
        """Make this the record's newest version."""
        self._log.put(record, action, by, note)
        return self.adopt(record)

    def adopt(self, record: R) -> R:
        """Hold a version that the log has already."""
        if record.current:
            self._records[record.id] = record
        else:
            self._records.pop(record.id, None)
        return record

    def forget(self, record_id: str) -> None:
        """Let go of a record that has been erased."""
        self._records.pop(record_id, None)

    def change(
        self, record: R, action: str, by: str | None = None, note: str | None = None, /, **to: Any
    ) -> R:
        """Put a version of the record with some fields changed."""
        return self.put(replace(record, **to), action, by, note)
