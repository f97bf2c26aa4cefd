"""Takes a fever's checks, and keeps its result in step with the record, the chart and the day."""

import asyncio
import hashlib
import logging
from datetime import datetime, timedelta

from msgspec.structs import asdict, replace

from fogward.analysis.dengue import Check, Concern, Course, DengueAnalyser, DengueAssessment
from fogward.care.alarms import AlarmBook
from fogward.domain.dengue import FEVER_FROM, INPUTS, SELF_REPORTED, DengueFindings
from fogward.domain.errors import ConflictError, InvalidError, NotFoundError
from fogward.domain.fevers import FeverCheck
from fogward.domain.home import Phone
from fogward.domain.records import Stamp
from fogward.domain.time import DAY, LATE_AFTER, MINUTE, Clock, moment
from fogward.gateway.district import District
from fogward.gateway.fever import labs, wording
from fogward.gateway.fever.book import FeverBook
from fogward.gateway.fever.calls import Calls, kind_of
from fogward.gateway.fever.illness import AFTERWARDS, Illness
from fogward.gateway.messages import Messages
from fogward.gateway.monitor import Monitor
from fogward.gateway.record.book import RecordBook
from fogward.models.dengue import KIND
from fogward.store.store import Store

logger = logging.getLogger(__name__)

MOST_A_DAY = 24
"""Checks from phones. One with a sign whose alarm is not sounding is taken all the same."""
_TURN_S = MINUTE
_IDLE_S = 1.0


class FeverStage:
    """A check, its alarms and its message share a transaction."""

    def __init__(
        self,
        store: Store,
        book: FeverBook,
        record: RecordBook,
        monitor: Monitor,
        messages: Messages,
        alarms: AlarmBook,
        district: District,
        clock: Clock,
    ) -> None:
        self.book, self._store, self._record = book, store, record
        self._monitor, self._alarms, self._clock = monitor, alarms, clock
        self._district = district
        self._calls = Calls(book, messages, alarms, clock)
        self._turns: dict[str, tuple[float, list[Check]]] = {}
        tell_the_others = record.on_change

        def follow(patient_id: str) -> None:
            tell_the_others(patient_id)
            if illness := book.followed.get(patient_id):
                illness.stale = True

        record.on_change = follow

    @property
    def analyser(self) -> DengueAnalyser:
        return self._monitor.models.made(KIND, DengueAnalyser)

    def examine(
        self,
        patient_id: str,
        found: DengueFindings,
        count_unit: str | None,
        time: datetime | None,
        by: str,
    ) -> Illness:
        """Take a check by staff. Its blood results go into the health record."""
        illness, time = self.book.of(patient_id), time or self._clock.moment()
        if found == DengueFindings():
            raise InvalidError("give at least one finding")
        self._record.check(patient_id, None, time)
        if time.timestamp() < illness.began:
            raise InvalidError("that time is before the fever began")
        rest, results = labs.split(found, count_unit)
        illness.take([self._record.add(patient_id, result, by, time) for result in results])
        if rest != DengueFindings():
            check = FeverCheck(
                patient_id=patient_id, time=time, by=by, findings=rest, source="staff"
            )
            self._take(illness, check)
        self.review(illness, asked=True)
        return illness

    def report(self, phone: Phone, key: str, time: float, found: DengueFindings) -> Illness:
        """Take a phone's answers. A refusal is `InvalidError`, which is never sent again."""
        if (illness := self.book.followed.get(phone.patient_id)) is None:
            raise InvalidError("the clinic is not following a fever; if unwell, call for help")
        _check_answers(found)
        now = self._clock.now()
        check = FeverCheck(
            # Hashed, so that no phone can choose the id of another record.
            id=hashlib.sha256(f"fever/{phone.id}/{key}".encode()).hexdigest()[:32],
            patient_id=phone.patient_id,
            time=moment(time if illness.began <= time <= now else now),
            by=phone.signature,
            findings=found,
            source="phone",
        )
        if new := check.id not in illness.checks:
            self._check_room(illness, check)
            self._take(illness, check)
        self.review(illness, asked=new)
        return illness

    def withdraw(self, patient_id: str, check_id: str, why: Stamp) -> Illness:
        """Say that a check was entered in error. What it alone raised is withdrawn with it."""
        illness = self.book.of(patient_id)
        if (check := illness.checks.get(check_id)) is None:
            raise NotFoundError(f"this fever has no check with the id {check_id!r:.60}")
        if check.withdrawn:
            raise ConflictError(f"{check.withdrawn.by} has withdrawn this check")
        self.book.keep(illness, replace(check, withdrawn=why), "withdrawn")
        raised = set(map(kind_of, self._alone(illness, _as_check(check))))
        others = [each for found in illness.found() for each in self._alone(illness, found)]
        self._calls.retract(illness, raised - set(map(kind_of, others)), why.by)
        self.book.change(illness, "check withdrawn", why.by, suspected=False)
        self.review(illness, asked=True)
        return illness

    async def refresh(self, illness: Illness, *, asked: bool = False) -> None:
        """Bring in what the store has gained, and review."""
        if illness.stale:
            illness.stale, before = False, dict(illness.facts)
            try:
                await self._store.log.settled()
                source = self._store.queries, illness.fever, illness.zone
                stored = await asyncio.to_thread(Illness.read, *source, *illness.duplicates)
            except BaseException:
                illness.stale = True
                raise
            illness.checks = stored.checks | illness.checks
            # What the store lacks is either unsaved, or was corrected to before the fever.
            if self._store.log.failure is None:
                illness.facts = {key: f for key, f in illness.facts.items() if key not in before}
            illness.take(list(stored.facts.values()))
        self.review(illness, asked=asked)
        fever = illness.fever
        illness.exposure = {
            name: await self._district.exposure(place.lat, place.lon, fever.onset - timedelta(1))
            for name, place in (("home", fever.home), ("work", fever.work))
            if place
        }

    def review(self, illness: Illness, *, asked: bool = False) -> None:
        """Assess, and do whatever that and the time call for. `asked` sends the result."""
        course, fever, patient = self._assess(illness), illness.fever, self.book.patient(illness)
        if watch := self._monitor.patients.get(patient.id):
            watch.has_fever = not fever.ended
        if fever.ended:
            return
        if illness.result and _points_to_dengue(illness.result):
            self.book.change(illness, "dengue suspected", suspected=True)
        hot = [at for at, found in illness.found() if (found.temperature or 0) >= FEVER_FROM]
        if hot and (until := illness.date_of(moment(max(hot))) + AFTERWARDS) > illness.last_day:
            self.book.change(illness, "fever goes on", until=until)
        if not patient.care.comfort:
            charted = {
                kind_of(concern): each.time
                for each in _pressure(illness.charted)
                for concern in self._alone(illness, each)
            }
            self._calls.sound_news(illness, course.concerns, charted)
        self._advise(illness)
        if not patient.care.comfort:
            self._calls.tell(illness, asked=asked)
        has_phone = watch is not None and watch.has_phone
        self._calls.keep_days(illness, has_phone=has_phone, well=not course.concerns)

    async def run(self) -> None:
        while True:
            followed = self.book.followed
            self._turns = {key: turn for key, turn in self._turns.items() if key in followed}
            for patient_id, illness in list(followed.items()):
                try:
                    await self._take_turn(patient_id, illness)
                except Exception:
                    if self._clock.steady() - self._monitor.failed > LATE_AFTER:
                        logger.exception("Following a fever failed.")
                    self._monitor.failed = self._clock.steady()
                await asyncio.sleep(0)
            await asyncio.sleep(_IDLE_S)

    async def _take_turn(self, patient_id: str, illness: Illness) -> None:
        now, pressure = self._clock.steady(), _pressure(self._chart(illness))
        then, seen = self._turns.get(patient_id, (now - _TURN_S, []))
        if illness.stale or pressure != seen or now - then >= _TURN_S:
            self._turns[patient_id] = now, pressure
            # First from memory, so that a failing store holds up no alarm.
            if illness.stale:
                self.review(illness)
            await self.refresh(illness)

    def _take(self, illness: Illness, check: FeverCheck) -> None:
        """Each sign in a check sounds, even if the check is late and a newer one is clear."""
        self.book.keep(illness, check, "entered")
        illness.today = illness.date_of(self._clock.moment())
        if check.source == "phone" or not self.book.patient(illness).care.comfort:
            for concern in self._alone(illness, _as_check(check)):
                self._calls.sound(illness, concern, check.time.timestamp(), check.by)

    def _check_room(self, illness: Illness, check: FeverCheck) -> None:
        since = moment(self._clock.now() - DAY)
        sent = [c for c in illness.checks.values() if c.source == "phone" and c.time > since]
        if len(sent) >= MOST_A_DAY:
            alarms = self._alarms.of(check.patient_id)
            kinds = map(kind_of, self._alone(illness, _as_check(check)))
            if all(kind in alarms and alarms[kind].sounding for kind in kinds):
                raise InvalidError(f"a phone may send {MOST_A_DAY} checks a day; ring the clinic")

    def _alone(self, illness: Illness, check: Check) -> tuple[Concern, ...]:
        return illness.course(self.book.patient(illness), check.time, [check]).concerns

    def _chart(self, illness: Illness) -> list[Check]:
        watch = (
            None if illness.fever.ended else self._monitor.patients.get(illness.fever.patient_id)
        )
        return illness.chart(watch.vitals, self._clock.now()) if watch else []

    def _assess(self, illness: Illness) -> Course:
        """A fever that has ended is shown as it stood then."""
        now = illness.fever.ended.time if illness.fever.ended else self._clock.moment()
        illness.today, illness.charted = illness.date_of(now), self._chart(illness)
        found = illness.found()
        course = illness.course(self.book.patient(illness), now.timestamp(), found)
        known = len(found) > len(illness.charted) or course.concerns
        illness.result = self.analyser.assess(course.findings) if known else None
        return course

    def _advise(self, illness: Illness) -> None:
        result = illness.result
        illness.advice = result.advice if result else ()
        illness.hospital = result is not None and result.group != "A"
        if result and self.book.patient(illness).bed:
            illness.advice, illness.hospital = (wording.IN_A_BED,), False
        elif result and not illness.hospital and self._calls.is_open(illness):
            illness.advice, illness.hospital = (wording.NOT_SEEN_TO, *result.advice[1:]), True


def _as_check(check: FeverCheck) -> Check:
    return Check(check.time.timestamp(), check.findings)


def _pressure(charted: list[Check]) -> list[Check]:
    return [each for each in charted if each.findings.systolic is not None]


def _check_answers(found: DengueFindings) -> None:
    given = [INPUTS[name] for name, value in asdict(found).items() if value is not None]
    if not given:
        raise InvalidError("answer at least one question")
    for each in given:
        if each.test not in SELF_REPORTED or not isinstance(getattr(found, each.name), bool):
            raise InvalidError(f"{each.name} is for staff to enter")


def _points_to_dengue(found: DengueAssessment) -> bool:
    """WHO's criteria fit many fevers, so they count unless the model finds dengue unlikely."""
    fits = found.who_class in ("probable", "warning_signs", "severe")
    if found.probability is None:
        return fits
    return found.probability >= (wording.UNLIKELY_BELOW if fits else wording.LIKELY_FROM)
