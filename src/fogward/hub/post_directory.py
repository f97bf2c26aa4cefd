"""The hub's directory of every site's staff. Each site is sent only the rosters that it lacks."""

import asyncio

from fogward.domain.team import Roster
from fogward.domain.time import Clock
from fogward.gateway.team import calls
from fogward.gateway.team.directory import Directory, digest_of
from fogward.gateway.team.pace import Pace
from fogward.hub.members import Members

THE_HUB = "The hub"
MOST_ROLLS_A_MINUTE = 20
_ROSTERS_A_CALL = 50
_REVIEW_EVERY_S = 1.0


class Rosters:
    def __init__(self, directory: Directory, members: Members, clock: Clock) -> None:
        self._directory, self._members = directory, members
        self._pace = Pace(MOST_ROLLS_A_MINUTE, "rosters a minute", clock)
        self._own = Roster.of(directory.site_id)
        self._digests = directory.digests()
        self._total = digest_of(self._digests)

    def name_of(self, site_id: str) -> str | None:
        """Return None for a site that is unknown, or revoked."""
        if site_id == self._directory.site_id:
            return THE_HUB
        member = self._members.all.get(site_id)
        return member.name if member and member.digest else None

    async def roll(self, site_id: str, roll: calls.Roll) -> bool:
        if roll.people is not None and (name := self.name_of(site_id)):
            roster = Roster.of(site_id, name, roll.people)
            if roster.digest != self._digests.get(site_id):
                self._pace.count(site_id)
                self._learn(roster)
        return int(roll.digest, 16) == self._total ^ self._part(site_id)

    async def changed(self, site_id: str, has: calls.Digests) -> calls.Rosters:
        ours, theirs = self._digests, has.by_site
        differ = [
            one for one in ours | theirs if one != site_id and ours.get(one) != theirs.get(one)
        ]
        return calls.Rosters([self._of(each) for each in differ[:_ROSTERS_A_CALL]])

    async def run(self) -> None:
        """Follow the hub's own staff, and drop the sites that are revoked."""
        while True:
            own = Roster.of(self._directory.site_id, THE_HUB, self._directory.people())
            if own != self._own:
                self._own = own
                self._learn(own)
            for site_id in [each for each in self._digests if self.name_of(each) is None]:
                self._learn(Roster.of(site_id))
            await asyncio.sleep(_REVIEW_EVERY_S)

    def _learn(self, roster: Roster) -> None:
        self._directory.learn(roster.site_id, roster.site, roster.people)
        self._total ^= self._part(roster.site_id)
        self._digests.pop(roster.site_id, None)
        if roster.people:
            self._digests[roster.site_id] = roster.digest
        self._total ^= self._part(roster.site_id)

    def _part(self, site_id: str) -> int:
        return digest_of({site_id: self._digests[site_id]}) if site_id in self._digests else 0

    def _of(self, site_id: str) -> Roster:
        if site_id == self._own.site_id:
            return self._own
        return self._directory.rosters.get(Roster.id_for(site_id)) or Roster.of(site_id)
