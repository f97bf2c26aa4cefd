"""Fetches from the hub the rows that a gateway wrote and no longer has."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from fogward.domain.time import Clock
from fogward.gateway.uplink.link import Link
from fogward.gateway.uplink.twin_calls import PAST, End, Wanted
from fogward.store import twin_past
from fogward.store.batch import Task
from fogward.store.shipment import Rows
from fogward.store.store import Store
from fogward.store.twin_reader import Hour, Reader
from fogward.store.wire import MismatchError

T = TypeVar("T")

Save = Callable[[Rows, Task], Awaitable[object]]
"""Commits the task that adds these rows."""


async def read_own(store: Store, job: Callable[[Reader], T], /) -> T:
    def read() -> T:
        with store.queries.connection() as db:
            return job(Reader(db))

    return await asyncio.to_thread(read)


async def fetch_past(store: Store, link: Link, save: Save, clock: Clock) -> None:
    """What is in force comes first, then records, vitals and waveforms. It resumes if cut off."""
    log = store.log
    if len(log.origins) == 1 or not (gaps := await log.run_task(twin_past.gaps)):
        return

    async def fetch(wanted: Wanted) -> Rows:
        rows, pruned = await _ask(link, wanted)
        for part, some in rows.tables.items():
            some[:] = [row for row in some if not own.absence.rightly_absent(part, row)]
        for key, name in rows.names:
            log.learn(key, name)
        await save(rows, partial(twin_past.take, rows=rows, pruned=pruned, now=clock.now()))
        return rows

    own = End(partial(read_own, store))
    await own.learn()
    await fetch(Wanted(gaps, in_force=True))
    for part, (after, last) in gaps:
        while part != "names" and after < last:
            await own.learn()
            ((_, after),) = (await fetch(Wanted([(part, (after, last))]))).through


async def _ask(link: Link, wanted: Wanted) -> tuple[Rows, list[Hour]]:
    portion = await link.call(PAST, wanted)
    if link.cap_bytes_s:
        await asyncio.sleep(sum(map(len, portion.shipment.tables.values())) / link.cap_bytes_s)
    try:
        return await asyncio.to_thread(portion.shipment.unpack), portion.pruned
    except MismatchError:
        if wanted.plain:
            raise
        return await _ask(link, Wanted(wanted.gaps, wanted.in_force, plain=True))
