"""Writes this machine's entries into the Tangle, and takes in its hub's."""

import asyncio
import random
from collections.abc import Sequence

from fogward.domain.audit import TRUSTED_KEY, AuditEntry, AuditKey, Deed
from fogward.domain.errors import InvalidError
from fogward.domain.sealed import has_lost_secret
from fogward.domain.time import MINUTE, Clock
from fogward.gateway.audit import anchor
from fogward.gateway.audit.anchor import Anchor
from fogward.security import signing, tangle
from fogward.store import audit as stored
from fogward.store.database import SEQUENCE_BITS
from fogward.store.rows import millis
from fogward.store.store import Store

REPEAT_AFTER_S = 5 * MINUTE
ANCHOR_EVERY_S = 2.0
_ANCHOR_AFTER_ROWS = 1_000_000
UNANCHORED = "found its anchor missing"
BEGAN_AGAIN = "began again after damage to the store"
PUT_BACK = "began again from a backup or the hub's copy"


class AuditLog:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._keys = store.table(AuditKey)
        self._key_id, self._time = "", 0
        self._epoch: str | None = None
        self._lately: dict[tuple[Deed, str | None], float] = {}
        self._anchored = Anchor("", 0, ())
        self.tips: list[str] = []

    @property
    def public_key(self) -> str:
        return self._key.public

    def begin(self) -> None:
        """Find the tips, and make a key if there is none. Call it before anything is written."""
        log, queries = self._store.log, self._store.queries
        self._epoch, key = log.epoch, self._keys.only()
        keys = list(self.trusted().values()) if key else []
        known = anchor.load(self._store.path.parent, log.epoch, keys)
        since = stored.read(queries, known.last_event if known else 0)
        # The anchor's tips are approved even if they are gone, so that their loss stays plain.
        self.tips = tangle.tips_after(known.tips if known else (), self._own(since.entries))
        if key is None:
            # A gateway that was rebuilt has the log, but not the key that signed it.
            self._new_key({each.deed.about for each in self._vouching() if each.deed.about})
        elif has_lost_secret(key):
            self._new_key({key.public})
        else:
            self._key_id = tangle.key_id(key.public)
        this_epoch = since.last_event >> SEQUENCE_BITS == log.origins[-1].key
        if known is None and since.entries and this_epoch:
            self.write(Deed(act=UNANCHORED, flagged=True))
        if self._store.damaged:
            self.write(Deed(act=BEGAN_AGAIN, flagged=True))
        elif known is None and since.entries and not this_epoch:
            self.write(Deed(act=PUT_BACK, flagged=True))
        if known:
            self._anchored = known
        else:
            self._save_anchor(Anchor(log.epoch, 0, ()))

    def write(self, deed: Deed) -> None:
        """Append an entry that approves two tips."""
        self._follow_epoch()
        parents = random.sample(self.tips, 2) if len(self.tips) > 1 else self.tips * 2
        self.tips = tangle.tips_after(self.tips, [self.sign(tuple(parents), deed, None)])

    def is_new(self, deed: Deed, site_id: str | None = None) -> bool:
        """Say whether a deed was not seen lately. A page asks many things, again and again."""
        now = self._clock.steady()
        while self._lately and now - next(iter(self._lately.values())) > REPEAT_AFTER_S:
            del self._lately[next(iter(self._lately))]
        new = (deed, site_id) not in self._lately
        self._lately.setdefault((deed, site_id), now)
        return new

    def sign(self, parents: tuple[str, ...], deed: Deed, site_id: str | None) -> AuditEntry:
        """Append an entry with the given parents, as a hub does to a site's log."""
        self._follow_epoch()
        time = millis(self._clock.now())
        # Entries made within a millisecond are still listed in their order.
        self._time = time = self._time + 1 if 0 <= self._time - time < 1000 else time
        entry = tangle.make(self._key.private, self._key_id, parents, time, deed, site_id)
        self._put(entry)
        return entry

    def trusted(self) -> dict[str, str]:
        """Return the keys that count, by id, as far as what is committed tells."""
        return tangle.trusted([self.public_key], self._vouching())

    def trust(self, public: str, *, flagged: bool = False) -> None:
        self.write(Deed(act=TRUSTED_KEY, about=public, flagged=flagged))

    def merge(self, entries: Sequence[AuditEntry]) -> None:
        """Take in a hub's entries, which have been checked and are new here."""
        for entry in entries:
            self._put(entry)
        self.tips = tangle.tips_after(self.tips, entries)

    def rotate_key(self) -> None:
        """Sign with a new key from now on. The two vouch for each other."""
        self._new_key({self.public_key})

    async def approve_past(self) -> None:
        """Approve the ends of what has come back from the hub, or they could go again unseen."""
        await self._store.log.saved()

        def loose_ends() -> list[str]:
            return tangle.tips_after((), self._own(stored.read(self._store.queries).entries))

        if ends := [each for each in await asyncio.to_thread(loose_ends) if each not in self.tips]:
            self.tips = [*self.tips, *ends]
            self.write(Deed(act="got its past back from the hub"))

    async def run(self) -> None:
        while True:
            await asyncio.sleep(ANCHOR_EVERY_S)
            if (reached := self._due_anchor()) and await self._store.log.settled():
                await asyncio.to_thread(self._save_anchor, reached)

    def close(self) -> None:
        """Call it after the last commit."""
        if (reached := self._due_anchor()) and self._store.log.failure is None:
            self._save_anchor(reached)

    def _follow_epoch(self) -> None:
        """A damaged store gives way to a new one, which must be anchored before any entry."""
        if self._epoch != self._store.log.epoch:
            self.begin()

    def _due_anchor(self) -> Anchor | None:
        """A start reads the log from the anchor on, so that follows even if the tips stand."""
        log, last = self._store.log, self._anchored
        far = log.last_id - last.last_event > _ANCHOR_AFTER_ROWS
        due = self._epoch == log.epoch and (far or tuple(self.tips) != last.tips)
        return Anchor(log.epoch, log.last_id, tuple(self.tips)) if due else None

    def _vouching(self) -> list[AuditEntry]:
        return self._own(stored.vouching(self._store.queries))

    def _own(self, entries: list[AuditEntry]) -> list[AuditEntry]:
        """What a hub has written into its sites' logs is no part of its own."""
        return [each for each in entries if each.site_id in (None, self._store.log.site_id)]

    def _new_key(self, earlier: set[str]) -> None:
        private, old = signing.new_key(), self._keys.only()
        key = AuditKey(private=private, public=signing.public_key(private))
        if old:
            if not has_lost_secret(old):
                self.trust(key.public)  # A backup from before this holds only the old key.
            self._keys.change(old, "rotated", private=key.private, public=key.public)
        else:
            self._keys.put(key, "made")
        self._key_id = tangle.key_id(key.public)
        self.trust(key.public)
        for public in sorted(earlier):
            self.trust(public, flagged=True)

    def _put(self, entry: AuditEntry) -> None:
        self._store.log.put(entry, entry.deed.act)

    def _save_anchor(self, reached: Anchor) -> None:
        anchor.save(self._store.path.parent, reached, self._key.private)
        self._anchored = reached

    @property
    def _key(self) -> AuditKey:
        key = self._keys.only()
        if key is None:
            raise InvalidError("the audit log has not been begun")
        return key
