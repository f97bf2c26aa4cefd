"""The data folder: one program writes to it at a time, and tells commands how to reach it."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from fogward.domain.errors import ConflictError, InvalidError

WAIT_S = 30.0
REBUILDING = "rebuilding"


class InUseError(ConflictError):
    """A running gateway holds the folder."""


class Console(msgspec.Struct):
    """How a command on this machine reaches the running gateway."""

    url: str
    token: str
    ca_file: str | None


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._console = path / "console.json"
        self._lock = FileLock(path / "lock", mode=0o600)

    @contextmanager
    def held(self, *, rebuilding: bool = False) -> Iterator[None]:
        """Hold the folder, making it if need be. Waits for a command, but not for a gateway."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._acquire()
            self._close_to_others()
        except OSError as error:
            raise InvalidError(f"cannot use {self.path} for data: {error.strerror}") from None
        try:
            self._console.unlink(missing_ok=True)  # A gateway that was killed leaves its own.
            if not rebuilding and any((self.path / REBUILDING).glob("*.db")):
                raise ConflictError(
                    f"{self.path} holds a rebuild that has not finished; run `fogward hub rebuild` "
                    f"again, or delete {self.path / REBUILDING} to give it up"
                )
            yield
        finally:
            self._lock.release()

    @contextmanager
    def announced(self, console: Console) -> Iterator[None]:
        draft = self._console.with_suffix(".new")
        try:
            draft.touch(mode=0o600)
            draft.write_bytes(msgspec.json.encode(console))
            draft.replace(self._console)
        except OSError:
            pass  # A full disk must not keep the gateway from starting. It has its own alarm.
        try:
            yield
        finally:
            self._console.unlink(missing_ok=True)

    def console(self) -> Console | None:
        """Return the way to the gateway that is running here, if one is."""
        try:
            if (console := self.last_console()) is None:
                return None
            with self._lock.acquire(timeout=0):
                return None
        except Timeout:
            return console
        except OSError as error:
            raise InvalidError(f"cannot use {self.path} for data: {error.strerror}") from None

    def last_console(self) -> Console | None:
        """Return the way to a gateway that is running here, or that was killed here."""
        try:
            return msgspec.json.decode(self._console.read_bytes(), type=Console)
        except FileNotFoundError:
            return None

    def forget_lock(self) -> None:
        """Delete the lock's file if it is all that the folder holds."""
        if [each.name for each in self.path.iterdir()] == ["lock"]:
            (self.path / "lock").unlink()

    def _close_to_others(self) -> None:
        """It may have been made by hand. One like /tmp is everyone's, and is left so."""
        with suppress(OSError):  # The doctor reports a folder that is another user's.
            if not self.path.stat().st_mode & stat.S_ISVTX:
                self.path.chmod(0o700)

    def _acquire(self) -> None:
        for _ in range(int(WAIT_S)):
            try:
                self._lock.acquire(timeout=1)
            except Timeout:
                if self._console.exists():
                    raise InUseError(f"a gateway is already running on {self.path}") from None
            else:
                return
        raise ConflictError(f"another fogward command is using {self.path}")
