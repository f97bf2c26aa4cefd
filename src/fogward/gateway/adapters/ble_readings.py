"""Decides what becomes of each value from one Bluetooth device: charted, or set aside and why."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct

from fogward.devices.ble import clock
from fogward.devices.ble.fields import MAX_BYTES
from fogward.devices.ble.measurements import CHARACTERISTICS, Measurement
from fogward.devices.clocks import RIGHT_S, checked
from fogward.domain.bluetooth import Pairing
from fogward.domain.errors import InvalidError
from fogward.domain.records import Device
from fogward.domain.time import span
from fogward.gateway.adapters.base import Parts
from fogward.gateway.adapters.ble_intervals import Intervals
from fogward.gateway.adapters.events import sound
from fogward.gateway.waiting import LISTED_S
from fogward.store.table import Table


class LastValue(Struct, kw_only=True):
    arrived: datetime
    text: str
    """What it was read as, with the device's own time and cautions, or why it was refused."""
    refused: bool


class Readings:
    def __init__(self, parts: Parts, pairings: Table[Pairing], pairing_id: str) -> None:
        self._parts, self._pairings, self._pairing_id = parts, pairings, pairing_id
        self.intervals = Intervals(parts, self.pairing.device_id)
        self.last: LastValue | None = None
        self.clock_is_wrong = False
        """Set while the device's clock is known to be wrong, and could not be set."""
        self._stream_refusal: str | None = None

    @property
    def pairing(self) -> Pairing:
        return self._pairings[self._pairing_id]

    @property
    def device(self) -> Device:
        return self._parts.registry.devices[self.pairing.device_id]

    def remember(self, action: str, **changes: Any) -> None:
        self._pairings.change(self.pairing, action, **changes)

    def user(self, patient_id: str | None) -> int | None:
        """Return the cuff's user who is this patient, if a person has said so."""
        chosen, patients = self.pairing.user_patient_id, self._parts.registry.patients
        while chosen and patients[chosen].merged_into:
            chosen = patients[chosen].merged_into
        return self.pairing.user if chosen == patient_id else None

    def take(self, characteristic: str, data: bytes) -> Measurement | None:
        """Chart a value or set it aside. Return what it was read as, if it could be read."""
        decode, streams = CHARACTERISTICS[characteristic]
        raw = f"{characteristic[4:8]}: {data[:MAX_BYTES].hex(' ')}".encode()
        intake, device_id, found = self._parts.intake, self.pairing.device_id, None
        try:
            found = decode(data)
            if found.user is not None and not self.pairing.has_users:
                self.remember("users found", has_users=True)
            if found.fault and streams and not found.dated:
                # As "no signal", it takes the last good number off the screen at once.
                intake.decoded(device_id, "vitals", [found.item()], raw)
            item = self._item(found)
        except InvalidError as error:
            self._refuse(str(error), found, raw, streams)
            return found
        stored = found.dated and abs(self._parts.clock.now() - item["time"]) > RIGHT_S
        rejected = intake.decoded(device_id, "vitals", [item], raw, spot=stored).rejected
        if streams:
            self._stream_refusal = None
            self.intervals.add([] if rejected else found.intervals_ms)
        self._note(rejected[0].cause if rejected else _described(found), refused=bool(rejected))
        return found

    def _item(self, found: Measurement) -> dict[str, Any]:
        if found.off_scale:
            with suppress(InvalidError):  # With no certain time it has no certain patient.
                time = self._time(found.taken)
                sound(self._parts, self.device, "glucose_off_scale", f"{found.fault}", time)
        if found.fault:
            raise InvalidError(found.fault)
        device = self.device
        time = self._time(found.taken) if found.dated else self._parts.clock.now()
        owner, _ = self._parts.registry.assignments.owner(device.id, time)
        if owner is None and time < self._parts.clock.now() - LISTED_S:
            # Rounds would not list it, and it may be today's, from a clock at its factory date.
            raise InvalidError(
                f"it is dated over {span(LISTED_S)} ago, when no patient had the device. "
                "If it is new, set the device's clock"
            )
        if found.user is not None and not device.shared:
            chosen = self.user(owner or device.patient_id)
            if chosen is None:
                raise InvalidError(
                    f"it is from the cuff's user {found.user}. "
                    "An admin can say on the Devices page which user is the patient"
                )
            if found.user != chosen:
                raise InvalidError(
                    f"it is from the cuff's user {found.user}, and the patient is user {chosen}"
                )
        return found.item() | ({"time": time} if found.dated else {})

    def _time(self, taken: datetime | None) -> float:
        if taken is None:
            raise InvalidError("the device does not know when it was taken. Set its clock")
        if self.clock_is_wrong:
            raise InvalidError("the device's clock is wrong. Set it on the device")
        wrong, now = self.pairing.clock_was_wrong, self._parts.clock.now()
        timing = self._parts.intake.timing
        time = clock.seconds(taken, self._parts.zone, now + timing.set_back())
        if wrong and time < int(wrong.timestamp()):
            raise InvalidError("it is from before the device's clock was put right")
        return checked(timing.on_our_clock(time, now), now)

    def _refuse(self, cause: str, found: Measurement | None, raw: bytes, streams: bool) -> None:
        """The cause carries the values, so that a person who knows better can enter them."""
        text = f"{cause} ({_described(found)})" if found and found.say() else cause
        self._note(text, refused=True)
        if streams:
            self.intervals.save()
            if cause == self._stream_refusal:
                return  # Said once, and not every second.
            self._stream_refusal = cause
        self._parts.intake.set_aside(self.pairing.device_id, "bluetooth", raw, text)

    def _note(self, text: str, *, refused: bool) -> None:
        self.last = LastValue(arrived=self._parts.clock.moment(), text=text, refused=refused)


def _described(found: Measurement) -> str:
    dated = [f"dated {found.taken:%Y-%m-%d %H:%M}"] if found.taken else []
    return "; ".join([found.say() or "No signal", *dated, *found.cautions])
