"""Which sites belong to the hub: inviting, joining and revoking them."""

from datetime import timedelta

from fogward.domain.errors import ConflictError, CredentialError
from fogward.domain.sync import Invitation, Member
from fogward.domain.time import Clock
from fogward.security.accounts import digest_of, new_secret
from fogward.security.throttle import Throttle
from fogward.store.store import Store

INVITATION_LASTS = timedelta(days=7)


class Members:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._clock = clock
        self.all = store.table(Member)
        self._invitations = store.table(Invitation)
        self._by_digest = {
            digest: each.id for each in self.all for digest in (each.digest, each.next_digest)
        }
        self._guesses = Throttle(10, clock)

    def invite(self, name: str, by: str) -> str:
        """Return a one-time secret. For a name that is taken, it lets only that site in again."""
        name, secret = name.strip(), new_secret()
        for old in self._invitations:
            if old.name.casefold() == name.casefold():
                self._invitations.change(old, "replaced", by, used=True)
        expires = self._clock.moment() + INVITATION_LASTS
        invitation = Invitation(name=name, digest=digest_of(secret), expires=expires)
        self._invitations.put(invitation, "issued", by)
        return secret

    def join(self, secret: str, site_id: str | None, address: str) -> tuple[Member, str]:
        """Use up an invitation, and return the member with its token. Any old token ends."""
        self._guesses.attempt(address)
        wanted, now = digest_of(secret), self._clock.moment()
        invitation = next((each for each in self._invitations if each.digest == wanted), None)
        if invitation is None or invitation.expires < now:
            raise CredentialError("this code has been used, has expired, or is not this hub's")
        self._guesses.refund(address)
        token = new_secret()
        site_id = self._site_for(invitation.name, site_id)
        old = self.all.get(site_id)
        member = Member(id=site_id, name=invitation.name, digest=digest_of(token), joined=now)
        self._invitations.change(invitation, "used", invitation.name, used=True)
        if old:
            member = self.all.change(
                old, "joined again", old.name, digest=member.digest, next_digest=None
            )
        else:
            self.all.put(member, "joined", member.name)
        self._by_digest[member.digest] = member.id
        return member, token

    def identify(self, token: str) -> Member | None:
        wanted = digest_of(token)
        member = self.all.get(self._by_digest.get(wanted, ""))
        if member and member.next_digest == wanted:
            return self.all.change(member, "rotated", member.name, digest=wanted, next_digest=None)
        return member if member and member.digest == wanted else None

    def expect(self, site_id: str, digest: str) -> None:
        """Take a second token from a site, which ends its present one when first used."""
        member = self.all[site_id]
        if member.digest is None or digest in self._by_digest:
            raise ConflictError("that token cannot be taken")
        self.all.change(member, "next token given", member.name, next_digest=digest)
        self._by_digest[digest] = site_id

    def revoke(self, site_id: str, by: str) -> Member:
        return self.all.change(self.all[site_id], "revoked", by, digest=None, next_digest=None)

    def _site_for(self, name: str, site_id: str | None) -> str:
        """A code is for one site, so that nobody can use their own to take another's place."""
        named = next((each for each in self.all if each.name.casefold() == name.casefold()), None)
        if site_id is None:
            if named is None:
                raise ConflictError(f"the hub holds no site called {name!r} to rebuild")
            return named.id
        if named and named.id != site_id:
            raise ConflictError(
                f"{name!r} is another gateway; rebuild that one with `fogward hub rebuild`, "
                "or invite this one under another name"
            )
        if named is None and self.all.get(site_id):
            raise ConflictError("this gateway has joined under another name; invite it by that")
        return site_id
