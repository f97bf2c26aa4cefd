"""The folder that scheduled backups go to."""

from pathlib import Path

from fogward.domain.errors import ConflictError, InvalidError
from fogward.domain.time import Clock
from fogward.gateway.copying import DRAFT

_MARKER = "fogward-backups.txt"
_NOTICE = "fogward backs up to this folder only while this file is here.\n"


def is_there(folder: Path) -> bool:
    """An unplugged disk can leave an empty folder in its place, so a file marks the real one."""
    return (folder / _MARKER).exists()


class BackupFolder:
    def __init__(self, path: str, epoch: str) -> None:
        self._path = Path(path)
        # Gateways may share a folder, and a restored copy must not thin out the original's files.
        self._prefix = f"fogward-{epoch[-8:]}-"

    def adopt(self) -> None:
        if not self._path.is_absolute():
            raise InvalidError(
                "give the folder's full path on the gateway, like /media/usb/backups"
            )
        try:
            (self._path / _MARKER).write_text(_NOTICE)
        except (FileNotFoundError, ValueError):
            raise InvalidError(f"there is no folder {self._path} on the gateway") from None
        except OSError as error:
            raise InvalidError(f"cannot write to {self._path}: {error.strerror}") from None

    def next_file(self, clock: Clock) -> Path:
        if not is_there(self._path):
            raise ConflictError(
                f"the backup folder {self._path} is missing; plug its disk in, "
                "or save the schedule again if the disk is a new one"
            )
        for draft in self._path.glob(f"{self._prefix}*.backup{DRAFT}"):
            draft.unlink()  # A power cut left it.
        return self._path / f"{self._prefix}{clock.moment():%Y%m%dT%H%M%SZ}.backup"

    def thin_out(self, newest: Path, keep: int) -> None:
        """Delete all but the last `keep` backups. Those dated after `newest` are left alone.

        A clock was wrong for either them or it, and there is no telling which.
        """
        files = sorted(
            file for file in self._path.glob(f"{self._prefix}*.backup") if file <= newest
        )
        for file in files[:-keep]:
            file.unlink()
