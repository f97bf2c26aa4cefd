"""Wires the pipeline together, and keeps its timers running."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar
from zoneinfo import ZoneInfo

from fogward.care.alarms import AlarmBook, CopiedAlarms
from fogward.devices import payloads
from fogward.devices.mqtt import MqttEndpoint
from fogward.domain.conditions import Condition
from fogward.domain.errors import NotFoundError, StoreError
from fogward.domain.home import Phone
from fogward.domain.reach import Emergency
from fogward.domain.records import Alarm, Credential, User
from fogward.domain.sign_in import Factors, IdleLock, Sitting
from fogward.domain.sync import Fault
from fogward.domain.time import HOUR, Clock
from fogward.gateway.adapters import Adapters
from fogward.gateway.adapters.base import Parts
from fogward.gateway.audit.exchange import Exchange
from fogward.gateway.audit.log import AuditLog
from fogward.gateway.backups import Backups
from fogward.gateway.board import Board
from fogward.gateway.corrections import Corrections
from fogward.gateway.district import District
from fogward.gateway.district.bulletin import Bulletin
from fogward.gateway.ecg_review.desk import ReviewDesk
from fogward.gateway.erasure.eraser import Eraser
from fogward.gateway.erasure.memory import Memory
from fogward.gateway.federated.trainer import Trainer
from fogward.gateway.fever.book import FeverBook
from fogward.gateway.fever.stage import FeverStage
from fogward.gateway.heart_risk.stage import HeartStage
from fogward.gateway.home import Home
from fogward.gateway.intake import Intake
from fogward.gateway.messages import Messages
from fogward.gateway.messages.code_texts import CodeTexts
from fogward.gateway.models.in_use import QUICK_KINDS
from fogward.gateway.models.shelf import Shelf
from fogward.gateway.monitor import Monitor
from fogward.gateway.monthly.mailing import Mailing
from fogward.gateway.monthly.press import Press
from fogward.gateway.mqtt_intake import MqttIntake
from fogward.gateway.presence import Presence
from fogward.gateway.presence.plan import Plan
from fogward.gateway.pruner import Pruner
from fogward.gateway.record.book import RecordBook
from fogward.gateway.registry import Registry
from fogward.gateway.rotation import Rotation
from fogward.gateway.sentry import Sentry
from fogward.gateway.stethoscope.desk import Stethoscope
from fogward.gateway.system_watch import GATEWAY, SystemWatch
from fogward.gateway.team.desk import Team
from fogward.gateway.uplink.models import Updates
from fogward.gateway.uplink.renewal import Renewal
from fogward.gateway.uplink.sender import Ward
from fogward.gateway.uplink.twin import Twin
from fogward.gateway.uplink.twin_in_force import InForce
from fogward.gateway.uplink.uplink import Uplink
from fogward.gateway.views import Check, Status
from fogward.gateway.waveforms import WaveformStage
from fogward.security.accounts import Accounts
from fogward.security.emergencies import Emergencies
from fogward.security.enrolment import Enrolment
from fogward.security.entrance import Entrance
from fogward.security.factors import FactorBook
from fogward.security.sittings import Sittings
from fogward.store.read_only import ReadOnlyStore
from fogward.store.store import Store

logger = logging.getLogger(__name__)

T = TypeVar("T")

TICKS_PER_S = 10

Part = Literal["gateway", "hub", "copy"]


@dataclass(frozen=True)
class Site:
    """What is fixed for as long as a gateway runs."""

    data: Path
    zone: ZoneInfo
    simulated: bool = False
    public_url: str | None = None
    """Where phones outside the site find the gateway, as `https://host` with no final slash."""
    part: Part = "gateway"
    """A hub has no patients of its own. A copy is a hub's view of a site, and is never run."""


class Gateway:
    """Everything but HTTP. It lives on one event loop, so its state needs no locks."""

    def __init__(self, site: Site, clock: Clock) -> None:
        self.site, self.clock = site, clock
        copy = site.part == "copy"
        self.store = store = (ReadOnlyStore if copy else Store)(site.data, clock)
        self.audit = AuditLog(store, clock)
        phones = store.table(Phone)
        sittings = Sittings(
            store.table(Sitting), store.table(Factors), store.table(IdleLock), clock
        )
        emergencies = Emergencies(store.table(Emergency), clock)
        self.accounts = Accounts(
            store.table(User), phones, store.table(Credential), sittings, emergencies, clock
        )
        self.registry = Registry(store, clock)
        open_alarms = store.table(Alarm)
        book = CopiedAlarms if copy else AlarmBook
        self.alarms = book([*self._closed_alarms(), *open_alarms], self._save_alarm, clock)
        self.open_alarms = open_alarms
        self.uplink = Uplink(store, site.zone, Ward(self._urgent, self._faults), clock)
        self.started = self.uplink.started
        self.messages = Messages(
            store, self.registry.patients, self.alarms, site.zone, site.public_url, clock
        )
        self.messages.origin.site_id = store.log.site_id
        self.messages.origin.doorway = self.uplink.doorway
        self.models = Shelf(store, clock, copy=copy)
        self.uplink.jobs.append(Updates(self.models, self.uplink).follow)
        self.monitor = Monitor(self.registry, self.alarms, self.models.in_use, clock)
        self.messages.is_spot = self.monitor.is_spot
        self.board = Board(self.monitor, self.alarms, clock)
        self.board.unreachable = self.messages.unreachable
        self.district = District(store, self.accounts, self.messages, site.zone, clock)
        self.intake = Intake(store.log, self.registry, self.monitor, self.district.sites, clock)
        self.home = Home(
            store,
            phones,
            self.registry,
            self.accounts,
            self.intake,
            self.monitor,
            self.alarms,
            clock,
        )
        self.record = RecordBook(store, self.registry, clock)
        self.heart = HeartStage(
            store, self.registry, self.record, self.monitor, self.messages, clock
        )
        self.waveforms = WaveformStage(store, self.monitor, clock)
        fevers = FeverBook(store, self.registry, self.messages, self.alarms, site.zone, clock)
        self.fevers = FeverStage(
            store,
            fevers,
            self.record,
            self.monitor,
            self.messages,
            self.alarms,
            self.district,
            clock,
        )
        self.corrections = Corrections(
            store, self.registry, self.monitor, self.waveforms, self.alarms, clock
        )
        self.review = ReviewDesk(store, self.monitor, clock)
        self.press = Press(
            store, self.registry, self.review, site.zone, clock, simulated=site.simulated
        )
        self.mailing = Mailing(store, self.press, self.messages, clock)
        self.bulletin = Bulletin(self.district, self.press, self.messages)
        self.stethoscope = Stethoscope(store, self.registry, self.record, self.models.in_use)
        self.trainer = Trainer(store, self.uplink, clock)
        self.pruner = Pruner(store, clock)
        self.backups = Backups(store, clock)
        self.system = SystemWatch(
            store, self.monitor, self.waveforms, self.pruner, self.backups, self.alarms, clock
        )
        self.messages.heartbeat.health = self.health
        self.intake.timing.doubts_own_clock = self.system.doubts_clock
        self.intake.timing.set_back = self.system.set_back
        self.code_texts = CodeTexts(self.messages)
        self.factors = FactorBook(
            self.accounts.users,
            sittings.factors,
            self.code_texts.send,
            self.system.doubts_clock,
            clock,
        )
        self.entrance = Entrance(self.accounts, self.factors, clock)
        self.enrolment = Enrolment(self.accounts, self.factors, clock)
        self.sentry = Sentry(store, self.registry, self.intake, clock)
        self.mqtt = MqttEndpoint(
            MqttIntake(self.intake, self.accounts, self.sentry, store.log), payloads.MAX_BYTES
        )
        self.rotation = Rotation(store, self.accounts, self.mqtt)
        self.renewal = Renewal(store, self.uplink)
        self.uplink.jobs.append(self.renewal.attend)
        self.district.sites.on_locked_out = self.mqtt.disconnect
        self.adapters = Adapters(
            Parts(store, self.registry, self.intake, self.alarms, site.zone, clock)
        )
        plan = Plan(store, self.accounts.users, self.messages.directory.contacts)
        self.presence = Presence(plan, self.adapters, clock)
        self.accounts.is_shut_out = self.presence.is_shut_out
        self.board.near = self.presence.near
        self.messages.ask_nearest(self.presence.nearest)
        exchange = Exchange(store, self.audit, clock)
        self.messages.answers.on_answer = self.audit.write
        in_force = InForce(store, self.registry, self.accounts, self.alarms, clock)
        self.twin = Twin(
            store, in_force, self.monitor, self.waveforms, clock, self.audit.approve_past
        )
        memory = Memory(
            store,
            self.registry,
            self.accounts,
            self.alarms,
            self.intake,
            self.messages.directory,
            self.adapters.hl7.feeds,
            fevers,
            [self.record.forget, self.heart.forget],
        )
        self.eraser = Eraser(store, memory, self.waveforms, self.twin, self.backups, clock)
        self.uplink.jobs += [self.twin.attend, partial(self.twin.once_whole, exchange.attend)]
        self.team = Team(store, self.accounts.users, self.audit, clock)
        self.uplink.jobs.append(partial(self.twin.once_whole, self.team.courier.attend))
        parts = (exchange, self.twin, self.messages, self.adapters.bridge, self.models, self.uplink)
        self.system.more_verdicts += [part.verdicts for part in parts]
        self.system.more_verdicts.append(self.sentry.verdicts)
        self.mqtt_urls: list[str] = []
        self.ca_file: Path | None = None
        """The certificate authority's certificate, when any listener uses TLS."""
        self.certificate: Check | None = None
        """The state of the public certificate, when the gateway serves one."""
        self.mdns: Check | None = None
        """How the announcement on the network stands, when there is one."""
        self.more_checks: list[Callable[[], Check]] = []
        self._counts: deque[tuple[float, int]] = deque([(clock.steady(), 0)], maxlen=10)

    @asynccontextmanager
    async def running(self, *, watching: bool = True) -> AsyncIterator[None]:
        """Run the writer and, unless only records are to be changed, the analysers and timers."""
        writer = asyncio.create_task(self.store.log.run())
        self.audit.begin()
        self.eraser.recall()
        await self.models.in_use.ready(*QUICK_KINDS)
        stages = [asyncio.create_task(self.eraser.run())]
        if watching:
            self._recover()
            stages += [asyncio.create_task(job()) for job in self._jobs()]
        try:
            yield
        finally:
            await self.mqtt.close()
            for stage in stages:
                stage.cancel()
            await asyncio.gather(*stages, return_exceptions=True)
            self.waveforms.close()
            self.review.close()
            self.stethoscope.listener.close()
            self.store.log.stop()
            await writer
            self.audit.close()
            self.store.close()

    async def saved(self, result: T) -> T:
        """Return the result of a change once it is on disk."""
        if not await self.store.log.settled():
            raise StoreError(
                f"this is in force, but could not be saved ({self.store.log.failure}); "
                "it is lost if the gateway stops before the store works again"
            )
        return result

    async def settled(self, result: T) -> T:
        """Like `saved`, for what must work even when the store does not, such as signing in."""
        await self.store.log.settled()
        return result

    async def alarm(self, alarm_id: str) -> Alarm:
        """Return an alarm's newest version."""
        if alarm := self.open_alarms.get(alarm_id):
            return alarm
        await self.store.log.settled()
        alarm = self.store.queries.record(Alarm, alarm_id)
        if alarm is None or alarm.current:
            raise NotFoundError(f"there is no alarm with the id {alarm_id!r:.60}")
        return alarm

    def issue_device_token(self, device_id: str, by: str) -> str:
        """Return a new token for a device. Any old one stops working."""
        self.registry.in_service(device_id)
        self._lock_out(device_id, by)
        return self.accounts.issue("device", device_id, by)

    def retire_device(self, device_id: str, by: str) -> None:
        self.registry.retire(device_id, by)
        self._lock_out(device_id, by)

    def health(self) -> dict[str, bool]:
        """Say which of the parts that monitoring needs are working."""
        analysing = self.waveforms.ready and "analyser_stalled" not in self.alarms.of(GATEWAY)
        saving = self.store.log.failure is None
        if self.site.part == "hub":
            return {"http": True, "store": saving}
        return {"http": True, "mqtt": self.mqtt.serving, "analysis": analysing, "store": saving}

    def checks(self) -> list[Check]:
        free = f"{self.system.disk.free / 1e9:,.1f} GB free."
        starting = None if self.waveforms.ready else "Starting."
        failed = self.backups.failure and f"The last try failed: {self.backups.failure}."
        backups = self._check("Backups", "No fault seen.", "backup_overdue", fault=failed)
        messages = self._check("Messages", "No fault seen.", "channel_failed")
        secrets = self._check("Secrets", "", "secrets_lost", "secrets_unsealed")
        monitoring = [
            Check(name="MQTT", ok=self.mqtt.serving, detail=", ".join(self.mqtt_urls) or "Off."),
            self._check("Analysis", "Up to date.", "analyser_stalled", fault=starting),
        ]
        return [
            Check(name="HTTP", ok=True, detail="Answering."),
            *([] if self.site.part == "hub" else monitoring),
            self._check("Store", "Saving.", "store_failed", "store_damaged"),
            *([secrets] if not secrets.ok else []),
            self._check("Disk", free, "disk_full"),
            self._check("Clock", "No fault seen.", "gateway_clock"),
            *([backups] if self.backups.schedule else []),
            *filter(None, [self.certificate, self.mdns]),
            *([messages] if len(self.messages.directory.channels) else []),
            *self.adapters.checks(),
            *self.presence.checks(),
            *self.models.checks(),
            *self.uplink.checks(),
            *(check() for check in self.more_checks),
        ]

    def status(self) -> Status:
        (then, before), now = self._counts[0], self.clock.steady()
        days_left, last_backup = self.system.days_left, self.backups.last
        return Status(
            version=version("fogward"),
            site_id=self.store.log.site_id,
            started=self.started,
            time=self.clock.moment(),
            zone=self.site.zone.key,
            simulated=self.site.simulated,
            checks=self.checks(),
            mqtt=self.mqtt_urls,
            mqtt_connections=self.mqtt.connections,
            patients=len(self.monitor.patients),
            devices=sum(not device.retired for device in self.registry.devices),
            messages_per_s=round((self.intake.messages - before) / max(1.0, now - then), 1),
            store_bytes=self.store.size,
            disk_free_bytes=self.system.disk.free,
            disk_total_bytes=self.system.disk.total,
            waveform_days=self.pruner.days,
            days_left=None if days_left is None else round(days_left, 1),
            last_backup=last_backup.time if last_backup else None,
        )

    def recall(self) -> None:
        """Take each chart's last readings from the store."""
        for chart in (*self.monitor.patients, *self.monitor.devices):
            self.monitor.recall(chart, self.store.queries)

    def tick(self, number: int) -> None:
        """Do what time alone calls for. A second's ticks go round the whole ward."""
        if jump := self.system.clock_jump():
            self._follow_clock(jump)
        self.monitor.review(number % TICKS_PER_S, TICKS_PER_S)
        if number % TICKS_PER_S == 0:
            self.alarms.tick()
            self.messages.tick()
            self.system.review()
            self.accounts.lock_idle()
            self.rotation.tick()
            self.presence.tick()
            self._counts.append((self.clock.steady(), self.intake.messages))
        if number % (HOUR * TICKS_PER_S) == 0:
            self.monitor.follow_birthdays()
            self.accounts.forget_expired()

    def _jobs(self) -> list[Callable[[], Coroutine[Any, Any, None]]]:
        everywhere = [
            self._keep_time,
            self.audit.run,
            self.pruner.run,
            self.backups.run,
            self.messages.run,
            self.district.run,
            self.team.run,
        ]
        at_the_bedside = [
            self.waveforms.run,
            self.corrections.run,
            lambda: self.monitor.risk.run(self.store),
            self.heart.run,
            self.fevers.run,
            self.mailing.run,
            self.adapters.run,
            self.presence.run,
            self.models.restore_all,
            self.uplink.run,
        ]
        return [*([] if self.site.part == "hub" else at_the_bedside), *everywhere]

    async def _keep_time(self) -> None:
        for number in count():
            try:
                self.tick(number)
            except Exception:
                logger.exception("A timer failed.")
                self.monitor.failed = self.clock.steady()
            await asyncio.sleep(1 / TICKS_PER_S)

    def _recover(self) -> None:
        if self.system.behind:
            self.alarms.follow_clock(-self.system.behind)
            self.messages.follow_clock(-self.system.behind)
            self.registry.assignments.set_clock_back(self.system.behind, self.clock.moment())
        self.recall()

    def _urgent(self) -> set[str]:
        """Return the patients whose rows sync sends first."""
        alarms = (each for each in self.alarms.open() if each.priority == "high")
        spells = (each for each in self.heart.stored.values() if each.urgent and each.current)
        ids = [each.patient_id for each in alarms if not each.technical]
        return {*filter(None, ids), *(each.patient_id for each in spells)}

    def _faults(self) -> tuple[Fault, ...]:
        failing = (each for each in self.checks() if not each.ok and each.name != "Hub")
        return tuple(Fault(each.name[:100], each.detail[:500]) for each in failing)[:50]

    def _follow_clock(self, jump: float) -> None:
        self.alarms.follow_clock(jump)
        self.messages.follow_clock(jump)
        # After a jump forwards, readings are left to look old: the machine may have been asleep.
        if jump < 0:
            self.monitor.set_clock_back(-jump)
            self.registry.assignments.set_clock_back(-jump, self.clock.moment())

    def _save_alarm(self, alarm: Alarm, action: str, by: str | None) -> None:
        self.open_alarms.put(alarm, action, by)
        self.messages.follow(alarm, action)
        self.uplink.alarm_changed()

    def _closed_alarms(self) -> list[Alarm]:
        """Return the alarms lately closed, so that a restart does not raise them again."""
        return [
            alarm
            for patient in self.registry.patients
            if not patient.discharged
            for alarm in self.store.queries.filed(Alarm, patient.id, current=False, limit=20)
        ]

    def _lock_out(self, device_id: str, by: str) -> None:
        self.accounts.revoke(lambda old: old.kind == "device" and old.holder_id == device_id, by)
        self.mqtt.disconnect(device_id)
        self.sentry.traffic.forget(device_id)

    def _check(self, name: str, fine: str, *kinds: str, fault: str | None = None) -> Check:
        alarms = self.alarms.of(GATEWAY)
        for kind in kinds:
            verdict = self.system.verdicts.get(kind)
            if kind in alarms and isinstance(verdict, Condition):
                fault = verdict.reason
        return Check(name=name, ok=fault is None, detail=fault or fine)
