"""Carries out the changes that were made at the hub.

The bedside wins, and nothing is dropped. Whatever was changed here since the hub last saw it stays
as it is, and the hub's side of it is written into the patient's notes or the alarm's history.
"""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from fogward.care.alarms import REMIND_AFTER
from fogward.domain.errors import FogwardError, StoreError
from fogward.domain.records import Alarm, Patient
from fogward.domain.sync import Obeyed, Order
from fogward.domain.time import span
from fogward.gateway.gateway import Gateway
from fogward.gateway.uplink.calls import ASK, ORDER, Asking, Ordering, Outcome, Reply
from fogward.gateway.uplink.link import Link
from fogward.security.roles import may

logger = logging.getLogger(__name__)

_PLACE = {"ward", "bed"}
_MOST_QUOTED = 3000
_ADDED = "SELECT 1 FROM events WHERE id > ? AND actor = ? LIMIT 1"


class Orders:
    def __init__(self, gateway: Gateway, respond: Callable[[Asking], Awaitable[Reply]]) -> None:
        """`respond` puts a request to the gateway's own API."""
        self._gateway, self._respond = gateway, respond
        self._one_at_a_time = asyncio.Lock()

    async def attend(self, link: Link) -> None:
        link.answer(ASK, self._ask)
        # A cut link must not stop an order between its change and the record of it.
        link.answer(ORDER, lambda ordering: asyncio.shield(self._obey(ordering)))

    async def _ask(self, asking: Asking) -> Reply:
        before = self._gateway.store.log.last_id
        reply = await self._respond(asking)
        if asking.method != "GET":
            await self._flush(before)
        return reply

    async def _obey(self, ordering: Ordering) -> Outcome:
        order, store = ordering.order, self._gateway.store
        before = store.log.last_id
        async with self._one_at_a_time:
            await store.log.saved()
            obeyed = store.queries.record(Obeyed, f"obeyed/{order.id}")
            if obeyed and obeyed.begun_after is None:
                return Outcome(obeyed.cause)
            outcome = await self._carry_out(ordering, obeyed.begun_after if obeyed else None)
            obeyed = Obeyed(id=f"obeyed/{order.id}", cause=outcome.cause)
            store.log.put(obeyed, "refused" if outcome.cause else "done", signature(order.by.name))
            await store.log.saved()
        await self._flush(before)
        return outcome

    async def _carry_out(self, ordering: Ordering, begun_after: int | None) -> Outcome:
        """An order that fails is refused, or it would hold up all those behind it for ever."""
        order, store = ordering.order, self._gateway.store
        try:
            if (order.method, order.path) == ("POST", f"/api/patients/{order.record_id}/erasure"):
                return await self._erase(order)
            if alarm := store.queries.record(Alarm, order.record_id):
                return await self._answer(ordering, alarm)
            # A crash can come between a change and the record of it. Only an addition would double.
            if order.method == "POST":
                by = signature(order.by.name)
                if begun_after is not None and store.queries.rows(_ADDED, (begun_after, by)):
                    return Outcome(None)
                begun = Obeyed(id=f"obeyed/{order.id}", begun_after=store.log.last_id)
                store.log.put(begun, "begun")
            return await self._edit(ordering)
        except StoreError:
            raise
        except FogwardError as error:
            return Outcome(str(error))
        except Exception:
            logger.exception("An order from the hub failed.")
            return Outcome("the gateway failed at it; its log has the cause")

    async def _answer(self, ordering: Ordering, alarm: Alarm) -> Outcome:
        """An answer given to an alarm as it was must not silence it as it is now."""
        order, age_s = ordering.order, ordering.age_s
        later = self._versions(order)
        sounded = [(each["priority"], each["severity"], each["evidence"]) for each in later]
        if age_s > REMIND_AFTER.total_seconds():
            outcome = Outcome(f"it took {span(age_s)} to reach the gateway")
        elif any(each != sounded[0] for each in sounded):
            outcome = Outcome("the alarm has sounded afresh since the hub saw it")
        else:
            outcome = await self._put(order, order.body)
        if outcome.cause and not (outcome.reply and ordering.awaited):
            verb = order.path.rpartition("/")[2]
            note = f"Asked at the hub to {verb} it. Not done, as {outcome.cause}."
            now = await self._gateway.alarm(alarm.id)
            self._gateway.store.log.put(now, "not applied", signature(order.by.name), note)
        return outcome

    async def _erase(self, order: Order) -> Outcome:
        """This alone takes an admin's word from the hub, and only for the record that they saw."""
        eraser = self._gateway.eraser
        if not may(order.by.role, "erase_patient"):
            return Outcome("only an admin may erase a patient")
        if len(self._versions(order)) > 1:
            return Outcome("the patient's record has changed since the hub saw it; ask again")
        if eraser.last_step(order.record_id) is None:
            await eraser.begin(order.record_id, signature(order.by.name))
        return Outcome(None)

    async def _edit(self, ordering: Ordering) -> Outcome:
        order = ordering.order
        body = json.loads(order.body or "{}")
        lost = self._clashes(order, body)
        rest = {name: value for name, value in body.items() if name not in lost}
        if not lost:
            outcome = await self._put(order, order.body)
        else:
            cause = f"the bedside has changed {', '.join(sorted(lost))} meanwhile, and that stands"
            outcome = Outcome(cause)
            if order.method == "PATCH" and rest.keys() - {"reason"}:
                also = await self._put(order, json.dumps(rest))
                outcome = Outcome(f"{cause}; {also.cause or 'the rest was applied'}")
        if outcome.cause and not (outcome.reply and ordering.awaited):
            self._write_note(order, body, outcome.cause)
        return outcome

    def _clashes(self, order: Order, body: dict[str, Any]) -> set[str]:
        """Return what the order would change that has been changed here since the hub saw it."""
        versions = self._versions(order)
        if not versions or self._gateway.registry.patients.get(order.record_id) is None:
            return set()
        seen, now = versions[0], versions[-1]
        part = order.path.split("/")[4:]
        if part and part[0] not in Patient.__struct_fields__:
            return set()  # It adds to the record, and replaces nothing.
        names = part[1:] or list(body)
        if seen["admitted"] != now["admitted"]:
            return set(names)
        if part:
            seen, now = seen[part[0]], now[part[0]]
        changed = {name for name in {*seen, *now} if seen.get(name) != now.get(name)}
        changed |= _PLACE if changed & _PLACE else set()
        return {name for name in changed & set(names) if body.get(name, ...) != now.get(name)}

    def _versions(self, order: Order) -> list[dict[str, Any]]:
        """Return the record as the hub saw it, and as it has been since.

        If only earlier orders have changed it, the hub has seen all that matters.
        """
        query = "SELECT actor, body FROM events WHERE record = ? AND id >= ? ORDER BY id"
        rows = self._gateway.store.queries.rows(query, (order.record_id, order.seen))
        versions: list[dict[str, Any]] = []
        for actor, body in rows:
            version = json.loads(body)
            if versions and (actor or "").endswith(signature("")):
                versions[0] = _carried(versions[0], versions[-1], version)
            versions.append(version)
        return versions

    async def _put(self, order: Order, body: str) -> Outcome:
        asking = Asking(
            method=order.method,
            path=order.path,
            query=order.query,
            headers=[("content-type", "application/json")],
            body=body.encode(),
            by=order.by,
        )
        reply = await self._respond(asking)
        # 503 says that the change is in force, and will be saved when the store works again.
        refused = reply.status >= 400 and reply.status != 503
        return Outcome(json.loads(reply.body)["detail"] if refused else None, reply)

    def _write_note(self, order: Order, body: dict[str, Any], cause: str) -> None:
        what = " ".join(order.path.split("/")[4:]) or "details"
        values = "; ".join(f"{name}: {value}" for name, value in body.items()) or "the default"
        text = (
            f"A change to the {what} made at the hub was not applied in full, as {cause}. "
            f"It asked for: {values:.{_MOST_QUOTED}}"
        )
        if patient := self._gateway.registry.patients.get(order.record_id):
            chart = patient.merged_into or patient.id
            self._gateway.record.write(chart, text, signature(order.by.name))

    async def _flush(self, after_id: int) -> None:
        if sender := self._gateway.uplink.sender:
            try:
                await sender.flush(after_id)
            except FogwardError:
                return  # They will go in their turn.


def signature(name: str) -> str:
    """Return how a hub's user is named in a gateway's records."""
    return f"{name} (at the hub)"


def _carried(seen: Any, before: Any, after: Any) -> Any:
    """Return `seen` with the change from `before` to `after` made to it."""
    if not all(isinstance(each, dict) for each in (seen, before, after)):
        return seen if before == after else after
    names = {*seen, *before, *after}
    return {name: _carried(seen.get(name), before.get(name), after.get(name)) for name in names}
