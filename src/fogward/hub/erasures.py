"""Clears the hub of a patient whom a site has erased. The site's copy follows the log by itself."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

import apsw
import msgspec
from msgspec.structs import replace

from fogward.domain.erasure import Erasure
from fogward.domain.errors import FogwardError
from fogward.domain.records import Alarm
from fogward.domain.time import MINUTE
from fogward.gateway.erasure import traces
from fogward.gateway.erasure.eraser import LOOK_EVERY_S
from fogward.gateway.gateway import Gateway
from fogward.hub.catalogue import Catalogue
from fogward.hub.members import Members
from fogward.hub.site import HubSite
from fogward.hub.spark.reports import Reports
from fogward.hub.spark.tallies import Tallies
from fogward.hub.twin import Twins
from fogward.store import belongings, database, erasing
from fogward.store.copy import Copy
from fogward.store.erased import AMONG, Erased
from fogward.store.rows import as_json
from fogward.store.shipment import Rows
from fogward.store.twin_reader import Reader

logger = logging.getLogger(__name__)

_KIND = 2
_UNSWEPT = """SELECT turn, body FROM unswept
    JOIN records ON records.id = 'erasure/' || unswept.patient JOIN events ON events.id = event"""
_NAMING = """SELECT DISTINCT record FROM events WHERE instr(body ->> 'reason', :name) AND record IN
    (SELECT records.id FROM records JOIN events ON events.id = event WHERE records.kind = :kind
    AND NOT current AND body ->> 'device_id' = :site AND body ->> 'kind' = 'help_stranded')"""


class Erasures:
    def __init__(
        self,
        own: Gateway,
        catalogue: Catalogue,
        twins: Twins,
        members: Members,
        site: Callable[[str], HubSite],
    ) -> None:
        self._own, self._catalogue, self._twins = own, catalogue, twins
        self._members, self._site = members, site
        self._due: set[str] = set()
        self._wanted = asyncio.Event()
        self.unfinished: set[str] = set()
        """The patients who are not yet gone from a site's copy."""

    def notice(self, site: HubSite, rows: Rows) -> None:
        if any(row[_KIND] == Erasure.__name__ for row in rows.tables.get("events", ())):
            self.look_at(site)

    def look_at(self, site: HubSite) -> None:
        self._due.add(site.id)
        self._wanted.set()

    async def run(self) -> None:
        sites = [self._site(member.id) for member in self._members.all]
        self._due.update(await asyncio.to_thread(lambda: [s.id for s in sites if _is_unswept(s)]))
        while True:
            self._wanted.clear()
            due, self._due, rest = self._due, set(), LOOK_EVERY_S
            for site_id in due:
                try:
                    if await self._sweep(self._site(site_id)):
                        continue
                except Exception as error:
                    if not isinstance(error, FogwardError):
                        logger.exception("An erasure failed, and will be tried again.")
                    rest = MINUTE
                self._due.add(site_id)
            with suppress(TimeoutError):
                async with asyncio.timeout(rest if self._due else None):
                    await self._wanted.wait()

    async def _sweep(self, site: HubSite) -> bool:
        """Return False if it must be tried again. The copy's mark goes last, for a crash's sake."""
        clear = True
        for turn, body in await site.with_copy(lambda copy: copy.rows(_UNSWEPT)):
            step = msgspec.json.decode(body, type=Erasure)
            self.unfinished.add(step.patient_id)
            await self._clear_own_store(site, step)
            await site.with_copy(partial(self._clear_catalogue, site.id))
            if not step.done:
                continue
            await asyncio.to_thread(self._clear_spark, site.id, step)
            emptied = await asyncio.to_thread(self._catalogue.empty_wal)
            if emptied and await site.with_copy(partial(Copy.sweep, step=step, turn=turn)):
                self.unfinished.discard(step.patient_id)
                site.rows_version += 1
            else:
                clear = False
        return clear

    async def _clear_own_store(self, site: HubSite, step: Erasure) -> None:
        """The hub's own eraser finds the orders. Evidence and alarms are named for it."""
        eraser, queries = self._own.eraser, self._own.store.queries
        erased = await site.with_copy(Erased.read) if step.done else Erased()

        def find() -> tuple[list[str], list[str]]:
            own = [each for each in step.charts if not self._is_anothers(each, site.id)]
            named = {"kind": Alarm.__name__, "site": site.id}
            alarms = {
                alarm_id
                for patient in self._catalogue.patients(own)
                for (alarm_id,) in queries.rows(_NAMING, named | {"name": f"{patient.name} needs"})
            }
            evidence = traces.evidence(queries, site.id, erased)
            return [*belongings.about_alarms(queries, alarms), *evidence], own

        await self._own.store.log.saved()
        ids, charts = await asyncio.to_thread(find)
        if step.patient_id in charts and (ids or eraser.last_step(step.patient_id) is None):
            self._twins.forget(site.id, ids)
            bare = replace(
                step,
                id=Erasure.id_for(step.patient_id),
                scrubbed=(),
                spans=(),
                until=None,
                done=False,
            )
            await eraser.take(replace(bare, charts=tuple(charts), records=tuple(ids)))

    def _is_anothers(self, chart: str, site_id: str) -> bool:
        """A site speaks only for its own patients, and cannot have the hub's records deleted."""
        if found := self._catalogue.find(chart):
            return found[0] != site_id
        return any(each.id == chart for each in self._members.all)

    def _clear_spark(self, site_id: str, step: Erasure) -> None:
        Tallies(self._own.site.data).erase(site_id, step.charts)
        Reports(self._own.site.data).erase(site_id, step.charts)

    def _clear_catalogue(self, site_id: str, copy: Copy) -> None:
        entries = self._catalogue.rows("SELECT id FROM entries WHERE site = ?", (site_id,))
        query = f"SELECT id FROM erased_records WHERE id {AMONG}"
        if gone := copy.rows(query, (as_json([each for (each,) in entries]),)):
            self._catalogue.forget(site_id, [each for (each,) in gone])


def _is_unswept(site: HubSite) -> bool:
    """A copy that is missing, damaged or of an older format has nothing that can be swept."""
    with suppress(apsw.Error), closing(database.open_reader(site.path)) as db:
        return bool(erasing.unswept(Reader(db)))
    return False
