"""`fogward backup` and `fogward restore`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fogward.cli.options import DEFAULT_DATA, Data
from fogward.domain.errors import InvalidError

PASSPHRASE_VARIABLE = "FOGWARD_BACKUP_PASSPHRASE"


def backup(file: Path, /, *, data: Data = DEFAULT_DATA) -> None:
    """Write an encrypted backup. It works whether or not the gateway is running.

    The passphrase is asked for, or read from FOGWARD_BACKUP_PASSPHRASE.

    Args:
        file: Where to write it. An older backup there is replaced once the new one is whole.
    """
    from fogward.cli.console import connect
    from fogward.store.store import FILE_NAME

    if not os.access(data / FILE_NAME, os.R_OK):
        raise InvalidError(f"there is no store that you can read in {data}; name it with --data")
    order = {"file": str(file.resolve()), "passphrase": _passphrase(twice=True)}
    with connect(data) as client:
        made = client.post("/api/backups/file", json=order, timeout=None).json()
    print(f"Backed up {made['size_bytes'] / 1e6:,.1f} MB to {file}.")


def restore(
    file: Path,
    /,
    *,
    data: Data = DEFAULT_DATA,
    replace: Annotated[bool, Parameter(negative="", show_default=False)] = False,
) -> None:
    """Make a data folder from a backup. The gateway must not be running.

    The passphrase is asked for, or read from FOGWARD_BACKUP_PASSPHRASE.

    Args:
        file: The backup.
        replace: Go on if the folder holds a store, which is kept in a folder within it.
    """
    from fogward.gateway.restore import restore
    from fogward.store.site_log import SITES_FOLDER

    restored, aside = restore(file, data, _passphrase, replace=replace)
    print(f"Restored {data} as it was at {restored.time.astimezone():%Y-%m-%d %H:%M %Z}.")
    if aside:
        print(f"What it held is kept in {aside}.")
    if (data / SITES_FOLDER).is_dir():
        print("Its gateways will send the rest. Invite again any that have joined since, and")
        print("revoke again any that were revoked since.")
    else:
        print("Check that each device is on the right patient, as they may have changed since.")


def _passphrase(*, twice: bool = False) -> str:
    from getpass import getpass

    if given := os.environ.get(PASSPHRASE_VARIABLE):
        return given
    if not sys.stdin.isatty():
        raise InvalidError(f"there is no terminal to ask on; set {PASSPHRASE_VARIABLE}")
    try:
        passphrase = getpass("Passphrase: ")
        if twice and getpass("Passphrase again: ") != passphrase:
            raise InvalidError("the two passphrases differ")
    except EOFError:
        raise InvalidError("no passphrase was given") from None
    return passphrase


COMMANDS: list[Callable[..., None]] = [backup, restore]
