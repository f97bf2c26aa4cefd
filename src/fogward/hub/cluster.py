"""A hub's Cassandra: choosing it, watching it, and doing without it."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from msgspec.structs import replace

from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.errors import ConflictError, UnavailableError
from fogward.gateway.gateway import Gateway
from fogward.gateway.views import Check
from fogward.store import copies
from fogward.store.cassandra import setting
from fogward.store.cassandra.setting import Setting
from fogward.store.site_log import site_folders
from fogward.store.store import FILE_NAME

logger = logging.getLogger(__name__)

CHECK_EVERY_S = 2.0


def choose(hub_data: Path, wanted: Setting, *, migrating: bool = False) -> None:
    """Remember a Cassandra for a hub, or new details of the one it has. Hold its folder first."""
    files = [folder / FILE_NAME for folder in site_folders(hub_data)]
    known = setting.load(hub_data)
    if known and (wanted := replace(wanted, hub=known.hub)) == known:
        return
    if not known and not migrating and any(map(copies.holds_rows, files)):
        raise ConflictError("this hub has readings in SQLite; move them with `fogward hub migrate`")
    keyspace, bound = copies.keyspace_for(wanted), any(map(copies.in_cassandra, files))
    if bound and not known:
        raise ConflictError(f"{setting.FILE_NAME} is gone from {hub_data}; put it back")
    try:
        (keyspace.check if bound else keyspace.create)()
    finally:
        keyspace.close()
    setting.save(hub_data, wanted)


class ClusterWatch:
    """The hub starts and runs without its Cassandra, because alarms must still get through."""

    def __init__(self, chosen: Setting, on_change: Callable[[], None]) -> None:
        self._keyspace, self._on_change = copies.keyspace_for(chosen), on_change
        self._checked = False

    async def run(self) -> None:
        changes = self._keyspace.changes
        while True:
            try:
                with suppress(UnavailableError):
                    await asyncio.to_thread(self._keyspace.check)
                self._checked = True
            except Exception:
                logger.exception("The check of Cassandra failed.")
            if changes != (changes := self._keyspace.changes):
                self._on_change()
            await asyncio.sleep(CHECK_EVERY_S)

    def verdicts(self) -> Verdicts:
        if fault := self._keyspace.fault:
            reason = f"{fault}. Sites' readings wait at their gateways. Their alarms still come."
            return {"cluster_down": Condition("medium", reason, technical=True)}
        return {"cluster_down": Sign.CLEAR if self._checked else Sign.UNSURE}

    def check(self) -> Check:
        fault = self._keyspace.fault or (None if self._checked else "Not reached yet")
        return Check(name="Cassandra", ok=fault is None, detail=f"{fault or 'Answering'}.")

    def close(self) -> None:
        self._keyspace.close()


@contextmanager
def records_regardless(view: Gateway) -> Iterator[None]:
    """If a view cannot be given its last readings, it serves records and refuses the rest."""
    try:
        yield
    except UnavailableError as error:
        unknown: Any = _Unknown(str(error))
        view.monitor.patients = view.monitor.devices = unknown


class _Unknown(Mapping[str, Any]):
    def __init__(self, cause: str) -> None:
        self._cause = cause

    def _refuse(self, *_: object) -> NoReturn:
        raise UnavailableError(self._cause)

    __getitem__ = __iter__ = __len__ = _refuse
