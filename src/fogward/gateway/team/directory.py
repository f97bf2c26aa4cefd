"""Who can be written to: this site's staff, and those whom the hub last listed at others."""

from collections.abc import Iterator

from fogward.domain.errors import NotFoundError
from fogward.domain.records import Records, User
from fogward.domain.team import MOST_PEOPLE, Party, Person, Roster, derived_id
from fogward.security.roles import may
from fogward.store.store import Store


class Directory:
    def __init__(self, store: Store, users: Records[User]) -> None:
        self._users, self.site_id = users, store.log.site_id
        self.rosters = store.table(Roster)

    def people(self) -> tuple[Person, ...]:
        """Return this site's roster."""
        listed = sorted(Person(user.id, user.name) for user in self._users if _consults(user))
        return tuple(listed[:MOST_PEOPLE])

    def here(self, user_id: str) -> Party | None:
        user = self._users.get(user_id)
        return Party(self.site_id, "", user.id, user.name) if user and _consults(user) else None

    def everyone(self) -> Iterator[Party]:
        yield from (Party(self.site_id, "", each.id, each.name) for each in self.people())
        for roster in self.rosters:
            yield from _parties(roster)

    def find(self, colleague_id: str) -> Party | None:
        site_id, _, user_id = colleague_id.partition("-")
        if site_id == self.site_id:
            return self.here(user_id)
        roster = self.rosters.get(Roster.id_for(site_id))
        listed = _parties(roster) if roster else ()
        return next((each for each in listed if each.user_id == user_id), None)

    def __getitem__(self, colleague_id: str) -> Party:
        if (party := self.find(colleague_id)) is None:
            raise NotFoundError(f"the directory has no colleague with the id {colleague_id!r:.70}")
        return party

    def learn(self, site_id: str, site: str, people: tuple[Person, ...]) -> bool:
        """Keep another site's roster, and say whether it was news."""
        roster = Roster.of(site_id, site, people)
        known = self.rosters.get(roster.id)
        news = site_id != self.site_id and (roster != known if known else bool(people))
        if news:
            self.rosters.put(roster, "listed")
        return news

    def digests(self) -> dict[str, str]:
        return {roster.site_id: roster.digest for roster in self.rosters}


def digest_of(digests: dict[str, str]) -> int:
    """Return a sum from which one site's part can be taken again, without adding up the rest."""
    total = 0
    for site_id, digest in digests.items():
        total ^= int(derived_id(site_id, digest), 16)
    return total


def _consults(user: User) -> bool:
    return may(user.role, "consult") and not user.disabled


def _parties(roster: Roster) -> Iterator[Party]:
    return (Party(roster.site_id, roster.site, each.id, each.name) for each in roster.people)
