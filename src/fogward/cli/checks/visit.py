"""What a check may look at, none of which it can change, and what it reports."""

import ssl
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote
from typing import Any, Literal

import apsw
import httpx
import msgspec
from msgspec import Struct

from fogward.domain.errors import FogwardError
from fogward.domain.records import R
from fogward.gateway.folder import Console, Folder
from fogward.gateway.views import Check
from fogward.store.site_log import SITES_FOLDER
from fogward.store.store import FILE_NAME
from fogward.store.vault import Vault
from fogward.web.server import Address

ANSWER_S = 10.0


class Finding(Struct, kw_only=True):
    check: str = ""
    """Left empty, it is the name under which the check is listed."""
    level: Literal["ok", "warning", "fault"]
    detail: str
    advice: str | None = None


def ok(detail: str, check: str = "") -> Finding:
    return Finding(check=check, level="ok", detail=detail)


def warning(detail: str, advice: str, check: str = "") -> Finding:
    """Monitoring works, but something is unwise or could not be told."""
    return Finding(check=check, level="warning", detail=detail, advice=advice)


def fault(detail: str, advice: str, check: str = "") -> Finding:
    """Something does not work, or will not, or leaves patients' data open."""
    return Finding(check=check, level="fault", detail=detail, advice=advice)


def shell(path: Path) -> str:
    """Return a path as it goes into a command that is to be pasted."""
    return quote(str(path.absolute()))


@dataclass
class Visit:
    data: Path
    listeners: dict[str, Address]
    """Where a gateway that is not running will listen."""
    test_contact: str | None = None
    console: Console | None = None
    """What the last gateway to run here left, unless it was stopped properly."""
    client: httpx.Client | None = None
    """An admin's, if a gateway answers."""
    status: dict[str, Any] = field(default_factory=dict)
    silence: str | None = None
    """Why a gateway that seems to be there gives no answer."""
    unsaid: list[Check] = field(default_factory=list)
    """The running gateway's own checks that have yet to be reported."""

    @property
    def stopped(self) -> bool:
        return self.client is None and self.silence is None

    @property
    def is_hub(self) -> bool:
        return (self.data / SITES_FOLDER).is_dir()

    @property
    def store(self) -> Path:
        return self.data / FILE_NAME

    @property
    def place(self) -> Path:
        """The data folder, or the one in which it would be made."""
        path = self.data.resolve()
        return next(each for each in (path, *path.parents) if each.exists())

    def own(self, name: str) -> Check | None:
        """Take one of the running gateway's own checks, which is then the caller's to report."""
        found = next((each for each in self.unsaid if each.name == name), None)
        if found:
            self.unsaid.remove(found)
        return found

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def call(self, method: str, path: str, body: object = None) -> Any:
        assert self.client is not None
        response = self.client.request(method, path, json=body)
        if response.is_error:
            raise FogwardError(response.json()["detail"])
        return response.json()

    def rows(self, query: str, *values: Any) -> list[Any]:
        """Query the store, with or without a gateway. With no store there are no rows."""
        if not self.store.exists():
            return []
        # Even a read-only connection would make the WAL's two files, or rebuild its index.
        mode = "readonly_shm" if Path(f"{self.store}-shm").exists() else "immutable"
        uri = f"{self.store.absolute().as_uri()}?{mode}=1"
        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        with closing(apsw.Connection(uri, flags=flags)) as db:
            db.set_busy_timeout(2000)
            return db.execute(query, values).fetchall()

    def records(self, kind: type[R]) -> list[R]:
        """Return the current records of a kind."""
        query = """SELECT body FROM records INDEXED BY records_current
            JOIN events ON events.id = event WHERE records.kind = ? AND current"""
        vault, rows = Vault(self.data), self.rows(query, kind.__name__)
        return [msgspec.json.decode(vault.open(kind, body), type=kind) for (body,) in rows]


@contextmanager
def visiting(
    data: Path, listeners: dict[str, Address], test_contact: str | None = None
) -> Iterator[Visit]:
    """Find out whether a gateway runs by calling it, since trying its lock would be a write."""
    visit = Visit(data, listeners, test_contact)
    with ExitStack() as stack:
        try:
            if console := Folder(data).last_console():
                visit.console = console
                _call_on(visit, stack.enter_context(_client(console)))
        except (OSError, ValueError, httpx.HTTPError) as error:
            if not _was_refused(error):
                visit.silence = str(error) or type(error).__name__
        yield visit


def _client(console: Console) -> httpx.Client:
    return httpx.Client(
        base_url=console.url,
        headers={"Authorization": f"Bearer {console.token}"},
        verify=ssl.create_default_context(cafile=console.ca_file) if console.ca_file else False,
        trust_env=False,
        timeout=ANSWER_S,
    )


def _call_on(visit: Visit, client: httpx.Client) -> None:
    response = client.get("/api/status")
    if response.status_code not in (401, 404):  # Those are from whatever has its port now.
        visit.status = response.raise_for_status().json()
        visit.client, visit.unsaid = client, msgspec.convert(visit.status["checks"], list[Check])


def _was_refused(error: BaseException | None) -> bool:
    while error and not isinstance(error, ConnectionRefusedError):
        error = error.__cause__ or error.__context__
    return error is not None
