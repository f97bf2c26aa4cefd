"""Makes a dead gateway's data folder anew from the hub's copy of its log.

It is an empty store in the site's next epoch, which fetches its past. That happens in a folder of
its own, so an interrupted rebuild is no store, and the next try goes on from where it stopped.
"""

import asyncio
import shutil
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from fogward.domain.errors import ConflictError, CredentialError, FogwardError, InvalidError
from fogward.domain.records import Device, Patient
from fogward.domain.sync import Enrolment
from fogward.domain.time import Clock
from fogward.gateway.audit import anchor
from fogward.gateway.audit.log import AuditLog
from fogward.gateway.folder import REBUILDING, Folder
from fogward.gateway.uplink import dialling
from fogward.gateway.uplink.calls import HELLO, Hello
from fogward.gateway.uplink.link import LinkError
from fogward.gateway.uplink.twin_past import fetch_past
from fogward.gateway.uplink.uplink import first_error
from fogward.store import database, durable
from fogward.store.batch import Task
from fogward.store.shipment import Rows
from fogward.store.store import FILE_NAME, Store
from fogward.store.vault import KEY_FILE


class Rebuilt(NamedTuple):
    name: str
    patients: int
    """Those who are admitted."""
    devices: int


def rebuild(url: str, code: str, data: Path, on_rows: Callable[[int], None]) -> Rebuilt:
    """`on_rows` is told how many rows each step has saved."""
    url, draft = dialling.hub_url(url), data / REBUILDING
    with Folder(data).held(rebuilding=True):
        if (data / FILE_NAME).exists():
            raise ConflictError(f"{data} already holds a store; rebuild into a new folder")
        rebuilt = asyncio.run(_fill(draft, url, code, on_rows))
        with closing(database.open_writer(draft / FILE_NAME)) as db:
            db.pragma("journal_mode", "delete")  # The one file is then the whole store.
        for suffix in ("-wal", "-shm"):
            (data / f"{FILE_NAME}{suffix}").unlink(missing_ok=True)
        # Copied, so that a rebuild cut short just here still has its own.
        for name in (KEY_FILE, anchor.FILE_NAME):
            durable.replace_private(data / name, (draft / name).read_bytes())
        (draft / FILE_NAME).rename(data / FILE_NAME)
        durable.make_names_durable(data)
        shutil.rmtree(draft)
    return rebuilt


async def _fill(draft: Path, url: str, code: str, on_rows: Callable[[int], None]) -> Rebuilt:
    clock = Clock()
    if (enrolment := _enrolment(draft, clock)) and enrolment.url == url:
        try:
            return await _fetch(draft, enrolment, on_rows, clock)
        except CredentialError:
            pass  # The site has joined again since, so the code is all that is left to go by.
    joined, authority = await dialling.join(url, code, None)
    if not joined.origins:
        raise InvalidError(f"nothing ever came from {joined.name}, so there is nothing to rebuild")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    database.open_writer(draft / FILE_NAME, joined.origins).close()
    enrolment = Enrolment(
        url=url, name=joined.name, token=joined.token, authority=authority, joined=clock.moment()
    )
    with closing(Store(draft, clock)) as store:
        store.table(Enrolment).put(enrolment, "rebuilt", "console")
        store.log.stop()
        await store.log.run()
    return await _fetch(draft, enrolment, on_rows, clock)


def _enrolment(draft: Path, clock: Clock) -> Enrolment | None:
    if not (draft / FILE_NAME).exists():
        return None
    with closing(Store(draft, clock)) as store:
        return store.table(Enrolment).only()


async def _fetch(
    draft: Path, enrolment: Enrolment, on_rows: Callable[[int], None], clock: Clock
) -> Rebuilt:
    with closing(Store(draft, clock)) as store:
        log, audit = store.log, AuditLog(store, clock)

        async def save(rows: Rows, task: Task) -> None:
            await log.run_task(task)
            on_rows(sum(map(len, rows.tables.values())))

        writer = asyncio.create_task(log.run())
        try:
            async with dialling.dialled(enrolment) as link, asyncio.TaskGroup() as tasks:
                receiving = tasks.create_task(link.run())
                hello = Hello(version=version("fogward"), origins=log.origins, last_id=log.last_id)
                await link.call(HELLO, hello)
                await fetch_past(store, link, save, clock)
                receiving.cancel()
            audit.begin()  # Until it has a key, nothing vouches for the entries that came back.
        except (FogwardError, ExceptionGroup) as group:
            if not isinstance(error := first_error(group), LinkError):
                raise error from None
            again = "run the same command again, and it goes on from here"
            raise FogwardError(f"the link to the hub is down: {error}; {again}") from None
        finally:
            log.stop()
            await writer
        audit.close()
        patients, devices = store.queries.current(Patient), store.queries.current(Device)
    return Rebuilt(
        enrolment.name,
        sum(not each.discharged for each in patients),
        sum(not each.retired for each in devices),
    )
