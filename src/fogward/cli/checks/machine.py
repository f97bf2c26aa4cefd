"""Is the clock right, and can anyone else on this machine read the data?"""

import ctypes
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import apsw

from fogward.cli.checks.visit import Finding, Visit, fault, ok, shell, warning
from fogward.cli.gateway import local_zone
from fogward.domain.errors import InvalidError
from fogward.domain.time import LATE_AFTER, moment, span
from fogward.security.certificates import CLOCK_FLOOR

_SET_IT = "Set the date, and turn on network time: sudo timedatectl set-ntp true"
_TIME_ERROR = 5
_LAST_STORED = """SELECT max(time) / 1e3 FROM (
    SELECT * FROM (SELECT time FROM events ORDER BY id DESC LIMIT 1) UNION ALL
    SELECT * FROM (SELECT time + delay FROM readings ORDER BY id DESC LIMIT 1) UNION ALL
    SELECT * FROM (SELECT time + delay FROM chunks ORDER BY id DESC LIMIT 1))"""


def clock(visit: Visit) -> Iterator[Finding]:
    own, last = visit.own("Clock"), None
    with suppress(apsw.Error):  # The store has a check of its own.
        last = next((time for (time,) in visit.rows(_LAST_STORED)), None)
    now = time.time()
    said = f"It reads {moment(now):%Y-%m-%d %H:%M} UTC"
    if now < CLOCK_FLOOR.timestamp():
        yield fault(f"{said}, which is long past.", _SET_IT)
    elif last and last - now > LATE_AFTER:
        yield fault(f"{said}, {span(last - now)} before the last thing stored.", _SET_IT)
    elif own and not own.ok:
        yield fault(own.detail, _SET_IT)
    elif _is_synchronised():
        yield ok(f"{said}, and follows a time server.")
    else:
        yield warning(
            f"{said}, and is not known to follow a time server.",
            "With a network: sudo timedatectl set-ntp true. With none, fit a battery-backed "
            "clock, and compare it with a phone's each month.",
        )
    if visit.stopped:
        try:
            local_zone(None)
        except InvalidError:
            advice = "Give fogward serve a --zone, as in Asia/Bangkok."
            yield warning("This machine's time zone is unknown.", advice)


def file_modes(visit: Visit) -> Iterator[Finding]:
    if sys.platform == "win32":
        yield warning("Not checked on Windows.", "Let only the gateway's user open the folder.")
        return
    if not visit.data.is_dir():
        return
    folder, quoted = visit.data.stat(), shell(visit.data)
    found = {Path(): folder, **dict(_contents(visit.data))}
    foreign = [path for path, each in found.items() if each.st_uid != folder.st_uid]
    # Certificates are for giving away.
    loose = [
        path
        for path, each in found.items()
        if each.st_mode & (0o022 if path.suffix == ".crt" else 0o077)
    ]
    exposed = [path for path in loose if _is_exposed(path, found)]
    close = f"chmod -R go-rwx {quoted}"
    if foreign:
        yield fault(
            f"Owned by another user than the folder is: {_some(foreign)}.",
            f"sudo chown -R {folder.st_uid} {quoted}",
        )
    if not os.access(visit.data, os.R_OK | os.W_OK | os.X_OK):
        yield fault(
            "You cannot write to the data folder.",
            "Run this as the user that runs the gateway. If you are, see that its disk is not "
            f"mounted read-only, then: chmod u+rwx {quoted}",
        )
    if exposed:
        yield fault(f"Other users can read or change: {_some(exposed)}.", close)
    elif loose:
        yield warning(f"More open than need be: {_some(loose)}.", close)
    elif not foreign:
        yield ok("Only the folder's owner can read it.")


def _is_synchronised() -> bool:
    """Ask the kernel, which knows whichever program keeps the time. All zeros sets nothing."""
    if sys.platform != "linux":
        return False
    return ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) not in (-1, _TIME_ERROR)


def _contents(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # A running gateway's files come and go.
            # The second belongs to the file system, where the folder is a disk of its own.
            if not path.is_symlink() and "lost+found" not in path.relative_to(folder).parts:
                yield path.relative_to(folder), path.stat()


def _is_exposed(path: Path, found: dict[Path, os.stat_result]) -> bool:
    mode = found[path].st_mode
    reachable = all(found[parent].st_mode & 0o011 for parent in path.parents if parent in found)
    return reachable and bool(mode & (0o022 if stat.S_ISDIR(mode) else 0o066))


def _some(paths: list[Path]) -> str:
    names = [str(path) if path.name else "the folder itself" for path in sorted(paths)]
    return ", ".join(names[:4]) + (f" and {len(names) - 4:,} more" if names[4:] else "")
