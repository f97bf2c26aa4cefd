"""A date in a search, as the milliseconds that it selects."""

import re
from collections.abc import Iterable
from datetime import MAXYEAR, datetime
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from fogward.domain.errors import InvalidError
from fogward.store.rows import millis
from fogward.web.fhir.feeds import END

ALWAYS = range(-END, END)

_DATE = re.compile(
    r"(?P<years>\d{4})(?P<months>-\d\d(?P<days>-\d\d(?P<minutes>T\d\d:\d\d"
    r"(?P<seconds>:\d\d(\.(?P<fraction>\d{1,9}))?)?(Z|[+-]\d\d:\d\d)?)?)?)?",
    re.ASCII,
)
_STEPS = {
    "seconds": relativedelta(seconds=1),
    "minutes": relativedelta(minutes=1),
    "days": relativedelta(days=1),
    "months": relativedelta(months=1),
    "years": relativedelta(years=1),
}


def selected(text: str, zone: ZoneInfo) -> list[range]:
    """Return the periods that a date with its prefix selects."""
    prefix, date = (text[:2], text[2:]) if text[:2].isalpha() else ("eq", text)
    own = period_of(date, zone)
    before, after = range(-END, own.start), range(own.stop, END)
    choices = {
        "eq": [own],
        "ne": [before, after],
        "lt": [before],
        "eb": [before],
        "gt": [after],
        "sa": [after],
        "le": [range(-END, own.stop)],
        "ge": [range(own.start, END)],
    }
    if prefix not in choices:
        raise InvalidError(f"a date cannot have the prefix {prefix!r}; use {', '.join(choices)}")
    return choices[prefix]


def period_of(text: str, zone: ZoneInfo) -> range:
    """Return all that a date covers, to its own precision. With no zone, it is in the site's."""
    text = text.replace(" ", "+")  # The + of a zone, if it was not escaped.
    parts = _DATE.fullmatch(text)
    try:
        start = datetime.fromisoformat(text + "-01-01"[len(text) - 4 :]) if parts else None
    except ValueError:
        start = None
    if parts is None or start is None:
        raise InvalidError(
            f"{text!r:.60} is not a date; write 2027, 2027-01, 2027-01-04 or 2027-01-04T09:30:00Z"
        )
    start = start.replace(tzinfo=start.tzinfo or zone)
    first = millis(start.replace(microsecond=0).timestamp()) + start.microsecond // 1000
    if fraction := parts["fraction"]:
        return range(first, first + 10 ** max(0, 3 - len(fraction)))
    step = next(step for name, step in _STEPS.items() if parts[name])
    return range(first, END if start.year == MAXYEAR else millis((start + step).timestamp()))


def common(these: Iterable[range], those: Iterable[range]) -> list[range]:
    """Return what lies in both, as periods in order that do not touch."""
    those, periods = list(those), list[range]()
    pairs = ((max(a.start, b.start), min(a.stop, b.stop)) for a in these for b in those)
    for start, stop in sorted(pair for pair in pairs if pair[0] < pair[1]):
        if periods and start <= periods[-1].stop:
            periods[-1] = range(periods[-1].start, max(stop, periods[-1].stop))
        else:
            periods.append(range(start, stop))
    return periods
