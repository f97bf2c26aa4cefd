"""The hub's candidates, which of them is in force, and its signed word on that to the gateways."""

import asyncio
import logging

import msgspec

from fogward.analysis.kinds import KINDS
from fogward.domain.errors import ConflictError, FogwardError
from fogward.domain.models import PURPOSE, Candidate, Edition, HubKey, Published, Signed
from fogward.domain.sealed import has_lost_secret
from fogward.domain.time import Clock
from fogward.gateway.models import checks
from fogward.gateway.uplink.models import Offer
from fogward.models.packages import Files, Package
from fogward.security import signing
from fogward.store.store import Store

logger = logging.getLogger(__name__)


class Editions:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._keys, self._published = store.table(HubKey), store.table(Published)
        self._candidates = store.table(Candidate)
        self._changed = asyncio.Event()
        self._packages: dict[str | None, Package | None] = {}

    @property
    def public_key(self) -> str | None:
        """None until a gateway first asks for it."""
        key = self._keys.only()
        return signing.public_key(key.private) if key and not has_lost_secret(key) else None

    def candidates(self, kind: str) -> list[Candidate]:
        """Newest first."""
        own = (each for each in self._candidates if each.kind == kind)
        return sorted(own, key=lambda each: -each.number)

    def standing(self, kind: str) -> list[Candidate]:
        """The one in force, and then those to roll back to."""
        layout = KINDS[kind].layout
        return [each for each in self.candidates(kind) if each.stands and each.layout == layout]

    def version(self, kind: str) -> str:
        standing = self.standing(kind)
        return str(standing[0].version) if standing else KINDS[kind].shipped.version

    def was_withdrawn(self, version: str | None) -> bool:
        return any(each.withdrawn_by and each.version == version for each in self._candidates)

    def enter(self, candidate: Candidate, files: Files | None) -> None:
        """Keep the gate's answer. A candidate that passed is published in the same transaction."""
        if candidate.stands:
            self._key()
        self._candidates.put(candidate, "promoted" if candidate.stands else "refused")
        if candidate.stands:
            assert files is not None
            self._store.log.put(checks.to_keep(files), "promoted")
            self._publish(candidate.kind)

    def roll_back(self, kind: str, version: str, by: str) -> None:
        """Withdraw the model in force from every gateway. It is never promoted again."""
        standing = self.standing(kind)
        if not standing or standing[0].version != version:
            raise ConflictError(f"{version!r:.80} is not a promoted model that is in force")
        self._key()  # What cannot be signed must not look done.
        self._candidates.change(standing[0], "withdrawn", by, withdrawn_by=by)
        self._publish(kind)

    def rotate_key(self, by: str) -> None:
        """Sign everything again with a new key, which a gateway trusts once it has joined again."""
        if (old := self._keys.only()) is None:
            raise ConflictError("this hub has yet to make a key for models")
        self._keys.change(old, "rotated", by, private=signing.new_key())
        for kind in [each.kind for each in self._published]:
            self._publish(kind)

    async def offer(self, known: int) -> Offer:
        """Answer a gateway once there is something that it has not heard."""
        while (revision := sum(each.serial for each in self._published)) == known:
            await self._changed.wait()
        key, editions = self._key(), [each.signed for each in self._published]
        # A gateway remembers both, so the hub must not be able to forget them.
        await self._store.log.saved()
        return Offer(revision=revision, key=signing.public_key(key), editions=editions)

    async def files(self, candidate_id: str) -> Files:
        candidate = self._candidates[candidate_id]
        await self._store.log.settled()
        return await asyncio.to_thread(checks.kept_files, self._store.queries, candidate)

    def package(self, model: Candidate) -> Package | None:
        """Return a model that this hub promoted, if it still can. This reads the disk."""
        own = self._candidates.get(model.id)
        if own is None or not own.trial.passed:
            return None
        if own.digest not in self._packages:
            try:
                package = checks.unpacked(own, checks.kept_files(self._store.queries, own))
            except FogwardError as error:
                logger.error("The model %s cannot be read: %s.", own.version, error)
                package = None
            self._packages[own.digest] = package
        return self._packages[own.digest]

    def _key(self) -> str:
        key = self._keys.only() or self._keys.put(HubKey(private=signing.new_key()), "made")
        if has_lost_secret(key):
            raise ConflictError("the key for models is lost; see `fogward rotate model-key`")
        return key.private

    def _publish(self, kind: str) -> None:
        last = next((each for each in self._published if each.kind == kind), None)
        # From the clock, so that a hub that was restored from a backup counts on from above.
        serial = max(last.serial + 1 if last else 0, int(self._clock.now()))
        withdrawn = tuple(str(each.version) for each in self.candidates(kind) if each.withdrawn_by)
        model = next(iter(self.standing(kind)), None)
        text = msgspec.json.encode(
            Edition(kind=kind, serial=serial, model=model, withdrawn=withdrawn)
        )
        signed = Signed(text, signing.sign(self._key(), PURPOSE, text))
        published = Published(id=f"edition-{kind}", kind=kind, serial=serial, signed=signed)
        self._published.put(published, "signed")
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()
