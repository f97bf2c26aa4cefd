"""What holds a patient's data without naming their id: within erasure's reach, and beyond it."""

import re
from pathlib import Path

import apsw
import msgspec

from fogward.domain.records import Patient
from fogward.domain.storage import Backup, BackupSchedule
from fogward.domain.twins import Difference
from fogward.gateway.uplink.twin_calls import row_of
from fogward.store.erased import Erased
from fogward.store.queries import Queries
from fogward.store.site_log import SITES_FOLDER

_SET_ASIDE = {
    "damaged-*.db": "a damaged store",
    "replaced-*": "the store that a restore replaced",
    f"{SITES_FOLDER}/*/superseded-*": "a superseded copy of a site",
}
_BACKUPS = """SELECT DISTINCT body ->> 'file' FROM events
    WHERE record IN (SELECT id FROM records WHERE kind = ?) AND NOT body ->> 'scheduled'"""


def clear_refused(db: apsw.Connection, patients: list[Patient]) -> None:
    """Delete the refused messages, from any sender, that hold a patient's number or whole name."""
    signs = [{str(patient.id)} for patient in patients]
    signs += [_words(text) for each in patients for text in (each.name, each.record_number or "")]
    refused = db.execute("SELECT id, CAST(topic || ' ' || cause AS BLOB), payload FROM set_aside")
    doomed = []
    for row_id, cause, payload in refused:
        words = _words((cause + b" " + payload).decode(errors="replace"))
        if any(sign and sign <= words for sign in signs):
            doomed.append((row_id,))
    db.executemany("DELETE FROM set_aside WHERE id = ?", doomed)


def evidence(own: Queries, site_id: str, erased: Erased) -> list[str]:
    """Return the ids of the twin check's differences that hold an erased row of a site."""

    def holds_one(difference: Difference) -> bool:
        try:
            rows = filter(None, map(row_of, (difference.gateway, difference.hub)))
            return any(erased.refuses(difference.table, row) for row in rows)
        except (msgspec.DecodeError, LookupError, TypeError, ValueError):
            return False  # It is no row of a log.

    return [each.id for each in own.filed(Difference, site_id) if holds_one(each)]


def out_of_reach(data: Path, own: Queries, schedule: BackupSchedule | None) -> list[str]:
    """Return, in words, the other copies of the store that this machine knows of."""
    found = [f"{schedule.folder}: the scheduled backups"] if schedule else []
    found += [f"{file}: a backup" for (file,) in own.rows(_BACKUPS, (Backup.__name__,))]
    for pattern, what in _SET_ASIDE.items():
        found += [f"{path}: {what}" for path in sorted(data.absolute().glob(pattern))]
    return found


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
