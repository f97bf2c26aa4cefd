"""Folds the end of the log into the indexes and summaries.

Keeping an index current at every commit would rewrite a page per patient and measure each time,
which is slow and wears out a memory card. So commits only append, and this runs now and then.
Queries see no lag, because they read the end of the log as well.
"""

import apsw

from fogward.domain.measures import ALL_MEASURES
from fogward.domain.time import EARLIEST
from fogward.store.rows import BY_ARRIVAL
from fogward.store.waveforms import COUNTED_AS

MINUTE_MS = 60_000
HOUR_MS = 3_600_000
SUMMARY_WIDTHS_MS = (MINUTE_MS, HOUR_MS)

# These two say in SQL what `Envelope.timed` and `Envelope.identifying_ms` do.
IDENTIFYING = f"iif(time - skew >= {EARLIEST * 1000:.0f}, time - skew, time)"
TIMED = f"skew IS NOT NULL AND NOT flags & {BY_ARRIVAL}"


def _summarise(readings: str) -> str:
    """Return the statement that adds the readings of a FROM clause to the summaries."""
    return f"""
        WITH minutes (patient, measure, start, count, total, low, high) AS MATERIALIZED (
            SELECT patient, measure, time - time % {MINUTE_MS},
                count(*), sum(value), min(value), max(value)
            FROM {readings} GROUP BY 1, 2, 3
        )
        INSERT INTO summaries
        SELECT {MINUTE_MS}, * FROM minutes UNION ALL
        SELECT {HOUR_MS}, patient, measure, start - start % {HOUR_MS}, count, total, low, high
        FROM minutes WHERE TRUE
        ON CONFLICT DO UPDATE SET count = count + excluded.count, total = total + excluded.total,
            low = min(low, excluded.low), high = max(high, excluded.high)
    """


CHART_NEW_ROWS = f"""
    INSERT INTO chart_index SELECT patient, measure, time, id, value FROM new_readings;
    INSERT INTO chunk_index SELECT patient, signal, time, id FROM new_chunks;
    {_summarise("new_readings")};
"""

RECEIPT_NEW_ROWS = f"""
    INSERT OR IGNORE INTO seen_values
    SELECT source, {IDENTIFYING}, measure, value FROM new_readings WHERE {TIMED}
    UNION ALL SELECT source, {IDENTIFYING}, signal, digest FROM new_chunks WHERE {TIMED};

    INSERT OR IGNORE INTO seen_counters
    SELECT source, FALSE, boot, counter FROM new_readings WHERE boot IS NOT NULL
    UNION ALL SELECT source, {COUNTED_AS}, boot, counter FROM new_chunks WHERE boot IS NOT NULL;
"""

_CATCH_UP = f"{CHART_NEW_ROWS} {RECEIPT_NEW_ROWS} UPDATE cursors SET id = ? WHERE stage = 'index'"


def catch_up(db: apsw.Connection, last_id: int) -> None:
    """Index every row up to `last_id`, which is the newest. Call inside a transaction."""
    db.execute(_CATCH_UP, (last_id,))


def summarise_again(db: apsw.Connection, chart: int, since: int, until: int) -> None:
    """Work out a chart's summaries afresh, for the whole hours that a period touches."""
    first, last = since - since % HOUR_MS, until - until % HOUR_MS + HOUR_MS - 1
    codes = tuple(measure.code for measure in ALL_MEASURES.values())
    rows = f"patient = :chart AND measure IN {codes} AND time BETWEEN :first AND :last"
    db.execute(
        f"""DELETE FROM summaries WHERE width IN {SUMMARY_WIDTHS_MS} AND {rows};
        {_summarise(f"chart_index WHERE {rows}")}""",
        {"chart": chart, "first": first, "last": last},
    )
