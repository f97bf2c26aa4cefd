"""The single writer.

Callers on the event loop append rows at once, and learn later that they are on disk. Whatever one
callback appends goes into one transaction, so a reading and its alarm are saved together or not
at all. While a commit is under way the next batch gathers, which makes batches grow with the load.
"""

import asyncio
import logging
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import apsw
import msgspec
from msgspec.structs import replace

from fogward.domain.errors import StoreError
from fogward.domain.measures import ALL_MEASURES
from fogward.domain.records import Record
from fogward.domain.time import LATE_AFTER, Clock
from fogward.store import database, indexes, resealing, waveforms
from fogward.store.batch import Batch, Done, Task
from fogward.store.database import Origin
from fogward.store.names import Names
from fogward.store.receipts import Receipt, Receipts
from fogward.store.rows import AGAIN, Envelope, millis
from fogward.store.vault import Vault

logger = logging.getLogger(__name__)

T = TypeVar("T")

INDEX_AFTER_ROWS = 100_000
INDEX_AFTER_S = 30.0
CONGESTED_BYTES = 4 << 20
_FAILURE_STANDS_S = 10.0
_ROW_BYTES = 300
_KEPT_PAYLOAD_BYTES = 16 << 10

_CODES = {name: measure.code for name, measure in ALL_MEASURES.items()}


class Log:
    """Appends to the store. Use it from the event loop only."""

    def __init__(self, path: Path, clock: Clock, earlier: Sequence[Origin] = ()) -> None:
        self._clock = clock
        self._thread = ThreadPoolExecutor(1, "store")
        self._batch = Batch()
        self._wanted = asyncio.Event()
        self._held_back: list[Callable[[], None]] = []
        self._stopping = False
        self.failure: Exception | None = None
        """Why the last commit failed, until one works again."""
        self._last_failure: tuple[float, Exception | None] = (0, None)
        self.on_failure: Callable[[Exception, Batch], None] = lambda error, batch: None
        self.vault = Vault(path.parent)
        self.open(path, earlier)

    def open(self, path: Path, earlier: Sequence[Origin]) -> None:
        """Start writing to the file at `path`."""
        self._db = database.open_writer(path, earlier)
        try:
            resealing.at_start(self._db, self.vault)
            self.origins = database.origins(self._db)
            origin, self.site_id, self.epoch = self.origins[-1]
            self.last_id, self.last_time = self._find_end(origin)
            self.names = Names(self._db, origin)
            self._commit(Batch(), index_to=self.last_id)
        except BaseException:
            self._db.close()
            raise
        self._lookups = database.open_reader(path)
        self._receipts = Receipts(self._lookups)
        self._unindexed: list[Receipt] = []
        self._indexed = (self.last_id, self._clock.steady())
        self._batch = Batch()

    def put(
        self, record: Record, action: str, actor: str | None = None, note: str | None = None
    ) -> None:
        """Append a new version of a record."""
        kind, (patient_id, time) = type(record).__name__, record.filed_under
        body = self.vault.seal(type(record), msgspec.json.encode(record).decode())
        event = self._next_id()
        now = millis(self._clock.now())
        self._batch.events += (event, now, kind, record.id, action, actor, note, body)
        filed = millis(time.timestamp()) if time else None
        self._batch.records += (record.id, kind, record.current, patient_id, filed, event)

    def is_repeat(self, message: Envelope, signal: int | None = None) -> bool:
        """Say whether a message's `boot` and `counter` are known, and remember them if not.

        Vitals and each `signal` are counted apart.
        """
        if message.boot is None or message.counter is None:
            return False
        series = 0 if signal is None else waveforms.counted_as(signal)
        receipt = (self.key(message.source), series, message.boot, message.counter)
        if self._receipts.has_counter(receipt):
            return True
        self._remember(receipt)
        return False

    def add_readings(self, message: Envelope, numbers: Mapping[str, float]) -> int:
        """Append the numbers that are not repeats, and return how many that was."""
        batch, head, first_id = self._batch, self._head(message), self.last_id
        source, time = head[0], message.identifying_ms
        timed = message.timed
        newest = not timed or self._receipts.is_newest(source, time)
        for name, number in numbers.items():
            code = _CODES[name]
            if timed:
                receipt = (source, time, code, number)
                if not newest and self._receipts.has_value(receipt):
                    continue
                self._receipts.recent.add(receipt)
                batch.receipts.append(receipt)
            self.last_id += 1
            batch.readings += (self.last_id, *head, code, number)
        self._grow((self.last_id - first_id) * _ROW_BYTES)
        return self.last_id - first_id

    def add_chunk(
        self, message: Envelope, fs: float, scale: float, packed: bytes, signal: int = waveforms.ECG
    ) -> bool:
        """Append samples from `waveforms.pack`, unless it is a repeat."""
        head = self._head(message)
        digest = zlib.crc32(packed)
        if message.timed:
            source, time = head[0], message.identifying_ms
            receipt = (source, time, signal, digest)
            if not self._receipts.is_newest(source, time) and self._receipts.has_value(receipt):
                return False
            self._remember(receipt)
            late = message.arrived - message.time > LATE_AFTER
            if late and self._receipts.was_pruned(source, time):
                head = self._head(replace(message, flags=message.flags | AGAIN))
        self._batch.chunks += (self._next_id(), *head, signal, digest, fs, scale, packed)
        self._grow(len(packed))
        return True

    def set_aside(self, device_id: str, topic: str, cause: str, payload: bytes) -> None:
        kept = payload[:_KEPT_PAYLOAD_BYTES]
        now = millis(self._clock.now())
        self._batch.set_aside += (None, now, device_id, topic[:200], cause, kept)
        self._grow(_ROW_BYTES + len(kept))

    def advance(self, stage: str, last_id: int) -> None:
        """Move a stage's cursor, in the same transaction as what the stage has just appended."""
        self._batch.cursors[stage] = last_id
        self._wanted.set()

    def execute(self, task: Task) -> None:
        """Run a task on the writer's connection, in the next transaction, with all rows indexed."""
        self._batch.tasks.append(task)
        self._wanted.set()

    async def run_task(self, task: Callable[[apsw.Connection], T]) -> T:
        """Like `execute`, but wait for the commit and return the task's result."""
        results: list[T] = []
        self.execute(lambda db: results.append(task(db)))
        await self.saved()
        return results[-1]

    def clear(self, record: Record, action: str, deletion: Task) -> None:
        """Append a record and delete the rows that it tells of: both, or for now neither."""
        self.put(record, action)
        self._batch.clearing.append(deletion)

    async def between_commits(self, task: Callable[[apsw.Connection], T]) -> T:
        """Run a task on the writer's connection, outside any transaction."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, task, self._db)

    def key(self, name: str) -> int:
        key = self.names.keys.get(name)
        if key is None:
            key = self.names.add(name)
            self._batch.names += (key, name)
        return key

    def learn(self, key: int, name: str) -> None:
        """Know a name from an earlier epoch before its rows arrive, so it is given no new key."""
        if key not in self.names.ids:
            self.names.ids[key] = name
            if self.names.keys.setdefault(name, key) == key:
                self._batch.names += (key, name)

    def after_commit(self, done: Done) -> None:
        """Call back once everything appended so far is on disk, or has failed to get there."""
        self._batch.waiting.append(done)
        self._grow(_ROW_BYTES)

    async def settled(self) -> bool:
        """Wait for the next commit, and return whether it worked."""
        future: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.after_commit(lambda saved: None if future.done() else future.set_result(saved))
        return await future

    async def saved(self) -> None:
        """Wait until everything appended so far is on disk."""
        if not await self.settled():
            raise StoreError(f"the store could not save: {self.failure}")

    @property
    def congested(self) -> bool:
        """Whether senders should be made to wait for the next commit."""
        return self._batch.weight > CONGESTED_BYTES

    @property
    def recent_failure(self) -> Exception | None:
        """The failure now or a moment ago: on a full disk, small commits often still fit."""
        time, error = self._last_failure
        return error if self.failure or self._clock.steady() - time < _FAILURE_STANDS_S else None

    def when_clear(self, resume: Callable[[], None]) -> None:
        """Call back once the writer has taken the present batch, so the next can gather."""
        self._held_back.append(resume)
        self._wanted.set()

    async def run(self) -> None:
        """Commit batch after batch, until `stop`."""
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            last = self._stopping
            await self._save()
            if last:
                return

    def stop(self) -> None:
        self._stopping = True
        self._wanted.set()

    def close(self) -> None:
        self._lookups.close()
        # Damage can show while a task from `between_commits` has the connection.
        self._thread.submit(self._db.close).result()

    async def _save(self) -> None:
        batch, self._batch = self._batch, Batch()
        loop = asyncio.get_running_loop()
        for resume in self._held_back:
            loop.call_soon(resume)
        self._held_back.clear()
        indexed_id, indexed_at = self._indexed
        last_id, now = self.last_id, self._clock.steady()
        overdue = last_id > indexed_id and now - indexed_at > INDEX_AFTER_S
        index = bool(batch.tasks) or overdue or last_id - indexed_id > INDEX_AFTER_ROWS
        try:
            changed = await loop.run_in_executor(
                self._thread, self._commit, batch, last_id if index else None
            )
        except Exception as error:
            self._fail(batch, error)
            return
        if self.failure and changed:
            logger.info("The store is saving again.")
            self.failure = None
        self._unindexed += batch.receipts
        if index:
            self._receipts.forget(self._unindexed)
            self._unindexed, self._indexed = [], (last_id, now)
        _tell(batch.waiting, saved=True)

    def _commit(self, batch: Batch, index_to: int | None) -> bool:
        before = self._db.total_changes()
        with self._db:
            batch.write(self._db)
            if index_to is not None:
                indexes.catch_up(self._db, index_to)
            for task in batch.tasks:
                task(self._db)
        return self._db.total_changes() != before

    def _fail(self, batch: Batch, error: Exception) -> None:
        if self.failure is None:
            logger.error("The store could not save: %s", error)
        self.failure, self._last_failure = error, (self._clock.steady(), error)
        # The next batch fails too: it may acknowledge repeats of messages that were just lost.
        later = self._batch
        self._batch = batch.retry_with(later)
        batch.chunks += later.chunks
        self._receipts.forget(batch.receipts + later.receipts)
        try:
            self.on_failure(error, batch)
        except Exception:
            logger.exception("The store could not recover.")
        _tell(batch.waiting + later.waiting, saved=False)

    def _grow(self, size: int) -> None:
        if not self._batch.weight:
            self._wanted.set()
        self._batch.weight += size

    def _next_id(self) -> int:
        self._grow(_ROW_BYTES)
        self.last_id += 1
        return self.last_id

    def _head(self, message: Envelope) -> tuple[Any, ...]:
        """Return the columns that readings and chunks share."""
        chart = message.patient_id or message.source
        keys, time, stamp = self.names.keys, round(message.time * 1000), message.stamp
        return (
            keys.get(message.source) or self.key(message.source),
            keys.get(chart) or self.key(chart),
            time,
            round(message.arrived * 1000) - time,
            None if stamp is None else time - round(stamp * 1000),
            message.flags,
            message.boot,
            message.counter,
        )

    def _remember(self, receipt: Receipt) -> None:
        self._receipts.recent.add(receipt)
        self._batch.receipts.append(receipt)

    def _find_end(self, origin: int) -> tuple[int, float]:
        """Return the last id this origin used, and when it did."""
        first = origin << database.SEQUENCE_BITS
        ids = (first, first + (1 << database.SEQUENCE_BITS) - 1)
        # Pruning may have taken the very last row, whose id the index cursor still remembers.
        ends = [(max(first, self._db.execute("SELECT max(id) FROM cursors").get), 0)]
        for table, time in (
            ("events", "time"),
            ("readings", "time + delay"),
            ("chunks", "time + delay"),
        ):
            query = (
                f"SELECT id, {time} FROM {table} WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1"
            )
            ends += self._db.execute(query, ids)
        last_id, last_time = max(ends)
        return last_id, last_time / 1000


def _tell(waiting: list[Done], *, saved: bool) -> None:
    for done in waiting:
        try:
            done(saved)
        except Exception:
            logger.exception("A callback failed after a commit.")
