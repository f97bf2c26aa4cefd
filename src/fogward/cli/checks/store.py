"""Can the store be opened, and is there a copy of it?"""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import apsw

from fogward.cli.checks.visit import Finding, Visit, fault, ok, shell, warning
from fogward.domain.records import Device, Patient
from fogward.domain.storage import Backup, BackupSchedule
from fogward.domain.time import span
from fogward.gateway.backup_folder import is_there
from fogward.store.database import DAMAGE, FORMAT


def store(visit: Visit) -> Iterator[Finding]:
    own = visit.own("Store")
    if own and not own.ok:
        yield fault(own.detail, "Check the disk, and read the gateway's log.")
    elif visit.store.exists():
        yield _opened(visit)
    elif visit.place.is_dir() and os.access(visit.place, os.W_OK | os.X_OK):
        advice = "If this is not a new site, name its folder with --data."
        yield warning(f"There is none in {visit.data}. The first start makes one.", advice)
    else:
        advice = "Name a folder that the gateway's user can write to, with --data."
        yield fault(f"There is none in {visit.data}, and none can be made there.", advice)
    if damaged := sorted(visit.data.glob("damaged-*.db")):
        yield warning(
            f"An earlier store was damaged, and is kept as {damaged[-1].name}.",
            "Test or replace the disk. Move that file away once nothing in it is needed.",
        )


def backups(visit: Visit) -> Iterator[Finding]:
    own, schedules = visit.own("Backups"), visit.records(BackupSchedule)
    last = max((backup.time for backup in visit.records(Backup)), default=None)
    made = f"The last was {span(max(0, time.time() - last.timestamp()))} ago." if last else ""
    advice = "Plug in or mount the backup disk, and see that it has room."
    if own and not own.ok:
        yield fault(own.detail, advice)
    elif not schedules:
        detail = f"None are scheduled. {made}".strip()
        yield warning(detail, "Choose a folder on another disk, on the Status page.")
    elif not (is_there(folder := Path(schedules[0].folder)) and os.access(folder, os.W_OK)):
        yield fault(f"The folder {folder} is missing or read-only. {made}".strip(), advice)
    else:
        yield ok(f"Every {schedules[0].every_hours:g} h to {folder}. {made}".strip())


def _opened(visit: Visit) -> Finding:
    """Read what a start reads. To read every page of a large store would take hours."""
    try:
        [(version,)] = visit.rows("PRAGMA user_version")
        if version > FORMAT:
            return fault(f"It is in format {version}, from a newer fogward.", "Upgrade fogward.")
        visit.records(Patient)
        visit.records(Device)
    except DAMAGE as error:
        return fault(
            f"It is damaged: {error}.",
            f"Restore a backup: fogward restore FILE --replace --data {shell(visit.data)}. "
            "Or start the gateway, which keeps this file and goes on with what it can save.",
        )
    except apsw.CantOpenError:
        return fault("It cannot be opened.", "Run this as the user that runs the gateway.")
    size = sum(file.stat().st_size for file in visit.data.glob(f"{visit.store.name}*"))
    return ok(f"It opens, and takes {size / 1e6:,.1f} MB.")
