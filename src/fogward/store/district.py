"""What the district asks of the store: its sites' daily means, and whether fevers have changed."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from fogward.store.queries import Queries

_EPOCH = date(1970, 1, 1)


def site_days(queries: Queries, first: date, offset_s: float) -> dict[tuple[str, date, str], float]:
    readings = """SELECT patient, records.time AS time, body FROM records
        JOIN events ON events.id = event WHERE records.kind = 'SiteReading' """
    return daily_means(queries.rows, readings, first, offset_s)


def daily_means(
    ask: Callable[[str, Any], list[Any]], readings: str, first: date, offset_s: float
) -> dict[tuple[str, date, str], float]:
    """Return means by site, day and measure. Days begin `offset_s` before they do in UTC."""
    offset = round(offset_s * 1000)
    rows = ask(
        f"""SELECT patient, (time + ?1) / 86400000 AS day, each.key, avg(each.value)
           FROM ({readings}), json_each(body, '$.values') AS each
           WHERE time >= ?2 GROUP BY 1, 2, 3""",
        (offset, (first - _EPOCH).days * 86_400_000 - offset),
    )
    return {(site, _EPOCH + timedelta(day), name): mean for site, day, name, mean in rows}


def fevers_version(queries: Queries) -> object:
    """The count changes when one is erased."""
    return queries.rows("SELECT max(event), count(*) FROM records WHERE kind = 'Fever'")
