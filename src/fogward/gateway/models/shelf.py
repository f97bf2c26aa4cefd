"""The models that a gateway has had from its hub: which is in force, and what it falls back on."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from fogward.analysis.kinds import KINDS
from fogward.domain.conditions import Condition, Sign, Verdicts
from fogward.domain.errors import ConflictError, FogwardError, InvalidError
from fogward.domain.models import Candidate, Edition, Received, ReceivedState, Signed, Trust
from fogward.domain.time import Clock
from fogward.gateway.models import checks
from fogward.gateway.models.in_use import InUse
from fogward.gateway.views import Check
from fogward.models.packages import Files, Package
from fogward.security.signing import fingerprint
from fogward.store.store import Store

logger = logging.getLogger(__name__)

Fetch = Callable[[Candidate], Awaitable[Files]]


class Shelf:
    """A `copy` is a hub's view of a site. It has these records and no files, and loads nothing."""

    def __init__(self, store: Store, clock: Clock, *, copy: bool) -> None:
        self._store, self._clock = store, clock
        self._trust, self._received = store.table(Trust), store.table(Received)
        self._turns = {kind: asyncio.Lock() for kind in KINDS}
        self._unrestored = set() if copy else {each.model.kind for each in self._received}
        self._tried: set[str | None] = set()
        """The digests of what was fetched and found unfit. A restart gives each another try."""
        self._refusal: tuple[float, str] | None = None
        """When the hub last offered what could not be believed, and why not."""
        self.in_use = InUse(self._restore)

    @property
    def key(self) -> str | None:
        trust = self._trust.only()
        return trust.key if trust else None

    def received(self, kind: str) -> list[Received]:
        """Newest first."""
        own = (each for each in self._received if each.model.kind == kind)
        return sorted(own, key=lambda each: -each.serial)

    def kept(self, kind: str) -> list[Received]:
        """The one in force, and then those to fall back on."""
        return [each for each in self.received(kind) if each.state == "kept"]

    async def restore_all(self) -> None:
        await self.in_use.ready(*KINDS)

    async def take(self, enrolment_id: str, key: str, editions: list[Signed], fetch: Fetch) -> None:
        """Follow what a hub offers, as far as it can be believed. A repeat changes nothing."""
        refusal = None
        try:
            await self._pin(enrolment_id, key)
        except InvalidError as error:
            refusal, editions = f"No model is taken from the hub: {error}.", []
        heeded: list[tuple[Edition, Signed]] = []
        for signed in editions:
            try:
                edition = checks.opened(signed, key)
                if edition.kind in KINDS:  # Any other is a later release's.
                    await self._heed(edition)
                    heeded.append((edition, signed))
            except InvalidError as error:
                refusal = f"A model from the hub was refused: {error}."
        if refusal is None:
            self._refusal = None
        elif self._refusal is None or self._refusal[1] != refusal:
            logger.error("%s", refusal)
            self._refusal = self._clock.now(), refusal
        # Only now, since a fetch can be slow or fail, and a model that is withdrawn must not wait.
        for edition, signed in heeded:
            if edition.model and self._wants(edition.model):
                await self._install(edition.model, edition.serial, signed, key, fetch)

    async def roll_back(self, kind: str, version: str, by: str) -> None:
        """Go back to the model before. This one is never taken again."""
        await self._restore(kind)
        async with self._turns[kind]:
            kept = self.kept(kind)
            if not kept or kept[0].model.version != version:
                raise ConflictError(f"{version!r:.80} is not a model from the hub that is in force")
            self._mark(kept[0], "rolled_back", by, by)
            await self._load(kind)

    def trouble(self, kind: str) -> tuple[float, str] | None:
        """Say when and why a kind fell back or stayed behind, if no later model has mended that."""
        for each in self.received(kind):
            if each.state == "kept":
                break
            if each.state == "unfit":
                kept = self.kept(kind)
                used = kept[0].model.version if kept else "The shipped model"
                why = f"{each.model.version} cannot be used: {each.note}. {used} is in force."
                return each.time.timestamp(), why
        return None

    def verdicts(self) -> Verdicts:
        if not (troubles := self._troubles()):
            return {"model_trouble": Sign.CLEAR}
        times, reasons = zip(*troubles, strict=True)
        # A later trouble counts as a worse one, so that an open alarm takes on its words.
        last, reason = max(times), " ".join(reasons)
        alarm = Condition("medium", reason, severity=last, technical=True, learned=last)
        return {"model_trouble": alarm}

    def checks(self) -> list[Check]:
        faults = " ".join(reason for _, reason in self._troubles())
        if not faults and not len(self._received):
            return []
        return [Check(name="Models", ok=not faults, detail=faults or "No fault seen.")]

    def _troubles(self) -> list[tuple[float, str]]:
        return [each for each in (self._refusal, *map(self.trouble, KINDS)) if each]

    async def _pin(self, enrolment_id: str, key: str) -> None:
        trust, offered = self._trust.only(), fingerprint(key)
        if trust is None:
            self._trust.put(Trust(enrolment_id=enrolment_id, key=key, serials={}), "pinned")
        elif trust.enrolment_id != enrolment_id and trust.key == key:
            self._trust.change(trust, "pinned", enrolment_id=enrolment_id)
        elif trust.enrolment_id != enrolment_id:
            # Another hub, whose gate has never seen the first one's models.
            for kind in KINDS:
                async with self._turns[kind]:
                    await self._withdraw(kind, lambda version: True)
            self._trust.change(trust, "pinned", enrolment_id=enrolment_id, key=key, serials={})
        elif trust.key != key:
            raise InvalidError(
                f"it signs with the key {offered}, and this gateway trusts "
                f"{fingerprint(trust.key)}; if that change was meant, join it again"
            )

    async def _heed(self, edition: Edition) -> None:
        """Note its serial, and drop the versions that it withdraws."""
        kind = edition.kind
        await self._restore(kind)
        async with self._turns[kind]:
            trust = self._trust.only()
            assert trust is not None
            if edition.serial < (seen := trust.serials.get(kind, 0)):
                raise InvalidError(f"its word on {kind} is older than one that came before")
            if edition.serial > seen:
                self._trust.change(trust, "seen", serials=trust.serials | {kind: edition.serial})
            await self._withdraw(kind, lambda version: version in edition.withdrawn)

    def _wants(self, model: Candidate) -> bool:
        known = self._known(model)
        settled = known and known.state in ("kept", "rolled_back")
        return not (settled or model.digest in self._tried or model.kind in self.in_use.settings)

    def _known(self, model: Candidate) -> Received | None:
        same = (each for each in self._received if each.model.version == model.version)
        return next(same, None)

    async def _install(
        self, model: Candidate, serial: int, signed: Signed, key: str, fetch: Fetch
    ) -> None:
        known = self._known(model)
        arrival = partial(Received, model=model, serial=serial, signed=signed)
        arrival = partial(arrival, id=known.id) if known else arrival
        try:
            checks.check_layout(model)
            files = await fetch(model)
            package = await asyncio.to_thread(checks.proven, signed, key, model, files)
        except InvalidError as error:
            self._tried.add(model.digest)
            self._mark(arrival(state="unfit", time=self._clock.moment()), "unfit", str(error))
            return
        self._store.log.put(checks.to_keep(files), "received")
        await self._store.log.saved()
        async with self._turns[model.kind]:
            kept = arrival(state="kept", time=self._clock.moment(), card=package.card)
            self._received.put(kept, "kept")
            self._use(model.kind, package)

    async def _withdraw(self, kind: str, chosen: Callable[[str | None], bool]) -> None:
        live = (each for each in self.received(kind) if each.state in ("kept", "unfit"))
        if withdrawn := [each for each in live if chosen(each.model.version)]:
            for each in withdrawn:
                self._mark(each, "withdrawn")
            await self._load(kind)

    async def _restore(self, kind: str) -> None:
        if kind in self._unrestored:
            async with self._turns[kind]:
                if kind in self._unrestored:
                    await self._load(kind)
                    self._unrestored.remove(kind)

    async def _load(self, kind: str) -> None:
        # A link can be cut while this waits, and what was withdrawn must go all the same.
        await asyncio.shield(self._load_newest_fit(kind))

    async def _load_newest_fit(self, kind: str) -> None:
        for each in self.kept(kind):
            try:
                package = await asyncio.to_thread(self._from_store, each, self.key)
            except Exception as error:
                if not isinstance(error, FogwardError):
                    logger.exception("Loading a model failed.")
                self._mark(each, "unfit", str(error))
            else:
                if self.kept(kind)[:1] == [each]:
                    self._use(kind, package)
                return
        if not self.kept(kind):
            self._use(kind, None)

    def _from_store(self, received: Received, key: str | None) -> Package:
        if key is None:
            raise InvalidError("this gateway has lost the hub's key")
        files = checks.kept_files(self._store.queries, received.model)
        return checks.proven(received.signed, key, received.model, files)

    def _use(self, kind: str, package: Package | None) -> None:
        if package:
            self.in_use.packages[kind] = package
        else:
            self.in_use.packages.pop(kind, None)
        logger.info("The %s model is %s.", kind, package.version if package else "the shipped one")

    def _mark(
        self, each: Received, state: ReceivedState, note: str | None = None, by: str | None = None
    ) -> None:
        if state == "unfit":
            logger.error("The model %s cannot be used: %s.", each.model.version, note)
        self._received.change(each, state, by, state=state, note=note, time=self._clock.moment())
