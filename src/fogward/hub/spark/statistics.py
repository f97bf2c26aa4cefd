"""Population statistics by Structured Streaming: each micro-batch is summed, then committed.

The sums are kept in `Tallies` and not in Spark's state. That would need a watermark to stay
bounded, and a watermark drops the backlog of a clinic that was cut off for longer.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pyspark.errors import StreamingQueryException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.streaming.query import StreamingQuery

from fogward.domain.errors import ConflictError, FogwardError
from fogward.domain.time import HOUR
from fogward.hub.spark import session
from fogward.hub.spark.source import Readings
from fogward.hub.spark.tallies import Tallies


@contextmanager
def counting(
    spark: SparkSession, hub_data: Path, every_s: int, *, once: bool = False, afresh: bool = False
) -> Iterator[StreamingQuery]:
    """Count from the checkpoint on. With `once`, it ends when all that is here is counted."""
    tallies = Tallies(hub_data)
    with _alone(session.folder_in(hub_data) / "statistics.lock"):
        if tallies.folder.exists() and (afresh or not tallies.path.exists()):
            shutil.rmtree(tallies.folder)
        tallies.folder.mkdir(exist_ok=True)

        def commit(batch: DataFrame, number: int) -> None:
            tallies.add(number, _summed(batch).toLocalIterator(), every_s)

        spark.dataSource.register(Readings)
        stream = spark.readStream.format(Readings.name()).load(data=str(hub_data.absolute()))
        writer = stream.writeStream.foreachBatch(commit)
        if once:
            writer.trigger(availableNow=True)
        else:
            writer.trigger(processingTime=f"{every_s} seconds")
        query = writer.start(checkpointLocation=str(tallies.folder / "checkpoint"))
        try:
            yield query
        except StreamingQueryException as error:
            raise FogwardError(f"counting has stopped: {session.cause_of(error)}") from error
        finally:
            query.stop()


def _summed(batch: DataFrame) -> DataFrame:
    """Return rows in the order of the tallies' columns."""
    value, hour = sql.col("value"), sql.floor(sql.col("time") / HOUR) * int(HOUR)
    return batch.groupBy("site", hour, "measure", "chart").agg(
        sql.count(value),
        sql.sum(value),
        sql.sum(value * value),
        sql.min(value),
        sql.max(value),
        sql.sum(sql.col("outside").cast("int")),
        sql.max("time"),
    )


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    try:
        lock = FileLock(path).acquire(timeout=0)
    except Timeout:
        raise ConflictError("`fogward hub statistics` is already running on this hub") from None
    with lock:
        yield
