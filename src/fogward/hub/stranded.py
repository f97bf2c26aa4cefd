"""Sounds at the hub a call for help that could not be passed to its gateway."""

from collections import OrderedDict
from contextlib import suppress
from datetime import timedelta

from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.errors import NotFoundError
from fogward.domain.home import HELP, SYMPTOMS
from fogward.domain.records import Evidence
from fogward.gateway.home.entries import NewEntry, calls_in
from fogward.hub.hub import Hub

KIND = "help_stranded"
_REMEMBERED = 5000
_MOST_NAMED = 20


class Stranded:
    """A site has one such alarm, which names each caller and stays until a person closes it."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._sounded: OrderedDict[tuple[str, str], None] = OrderedDict()
        """A phone keeps trying, and only a new tap is news."""

    async def sound(self, site_id: str, secret: str, entry: NewEntry) -> None:
        """Alarm, if the site's copy shows the secret to be a joined phone's."""
        key = (secret, entry.id)
        if key in self._sounded:
            return
        with suppress(NotFoundError):
            view = await self._hub.view(site_id)
            who = view.accounts.identify(secret, "phone")
            if who is None or key in self._sounded:
                return
            phone = view.home.phones[who.id]
            name = view.registry.patients[phone.patient_id].name
            what = ("help button" if k == HELP else SYMPTOMS[k].words for k in calls_in(entry))
            said = (
                f"{name} needs help at home ({', '.join(what).lower()}, from {phone.signature}), "
                f"and {self._hub.members.all[site_id].name} could not be told. "
                f"Ring {phone.helpline.name} on {phone.helpline.number}."
            )
            self._raise(site_id, " ".join(said.split()))
            self._sounded[key] = None
            if len(self._sounded) > _REMEMBERED:
                self._sounded.popitem(last=False)

    def _raise(self, site_id: str, said: str) -> None:
        alarms, clock = self._hub.own.alarms, self._hub.own.clock
        lines, time = [said], clock.moment()
        if (before := alarms.of(site_id).get(KIND)) and before.evidence:
            if before.sounding and said in before.reason:
                return
            lines += before.reason.splitlines()
            time = max(time, before.evidence.time + timedelta(milliseconds=1))
        found = Condition(
            "high",
            "\n".join(list(dict.fromkeys(lines))[:_MOST_NAMED]),
            Evidence(time=time),
            device_id=site_id,
            technical=True,
            latching=True,
            learned=clock.now(),
        )
        others: Verdicts = dict.fromkeys(alarms.of(site_id), Sign.UNSURE)
        alarms.report(site_id, None, others | {KIND: found})
