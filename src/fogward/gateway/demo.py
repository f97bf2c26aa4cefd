"""A simulated ward, which goes through the same intake as a real one."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from itertools import count, cycle, islice
from typing import Any

import msgspec

from fogward.devices.simulator import SimulatedPatient, Vitals
from fogward.domain.records import Sex
from fogward.domain.time import HOUR, MINUTE
from fogward.domain.wearables import TEXTBOOK
from fogward.gateway.district.examples import give_district
from fogward.gateway.gateway import Gateway
from fogward.gateway.record.examples import give_record

CHUNK_S = 0.2
ROUND_S = MINUTE
PAST_S = 12 * HOUR
_BY = "simulator"

_CAST: list[tuple[str, Sex, int, Vitals]] = [
    ("Amara Okafor", "female", 67, Vitals(84, 97, 17, 118, 37.6)),
    ("Tomás Rivera", "male", 54, Vitals(66, 98, 14, 132)),
    ("Mei Lin", "female", 78, Vitals(76, 95, 18, 146, 36.5)),
    ("Ravi Nair", "male", 41, Vitals(97, 97, 18, 116, 38.4)),
    ("Hanna Berg", "female", 33, Vitals(70, 99, 13, 119)),
    ("Yusuf Demir", "male", 72, Vitals(58, 97, 15, 138, 36.6)),
    ("Lina Haddad", "female", 4, Vitals(108, 98, 24, 100, 37.2)),
    ("Peter Novak", "male", 60, Vitals(74, 97, 16, 127)),
    ("Grace Mwangi", "female", 85, Vitals(81, 96, 17, 141, 36.4)),
]
_EXTRA = {"Tomás Rivera": "ppg", "Mei Lin": "motion"}
_CUFF_READING = {"systolic": 134, "diastolic": 82, "pulse_rate": 68}
_SEPTIC = Vitals(128, 82, 27, 96, 39.2)


@dataclass(frozen=True)
class _Bed:
    device_id: str
    body: SimulatedPatient
    extra: str | None
    """The waveform that the bed sends as well as ECG."""


class Demo:
    """The first patient worsens within a minute, and the third falls after two."""

    def __init__(self, gateway: Gateway, beds: int) -> None:
        self._gateway = gateway
        self._began = gateway.clock.now()
        self._beds = [self._admit(n, *role) for n, role in enumerate(islice(cycle(_CAST), beds))]
        cuff = gateway.registry.add_device("Shared cuff", None, None, None, _BY, shared=True)
        gateway.intake.from_device(cuff.id, "vitals", msgspec.json.encode(_CUFF_READING))
        give_district(gateway, _BY)

    async def run(self) -> None:
        clock = self._gateway.clock
        began = clock.steady()
        for number in count():
            elapsed = number * CHUNK_S
            await asyncio.sleep(began + elapsed - clock.steady())
            measured = clock.now() - (clock.steady() - began - elapsed)
            timed = {"time": measured - CHUNK_S}
            for bed in self._beds:
                self._send(bed, "ecg", bed.body.ecg(elapsed, CHUNK_S) | timed)
                if bed.extra:
                    wave = bed.body.ppg if bed.extra == "ppg" else bed.body.motion
                    self._send(bed, bed.extra, wave(elapsed, CHUNK_S) | timed)
                if number % round(1 / CHUNK_S) == 0 and bed.extra != "ppg":
                    self._send(bed, "vitals", bed.body.monitor(elapsed))
                if number % round(ROUND_S / CHUNK_S) == 0:
                    self._send(bed, "vitals", bed.body.observations(elapsed))

    def _admit(self, number: int, name: str, sex: Sex, age: int, usual: Vitals) -> _Bed:
        registry, bed = self._gateway.registry, str(number + 1)
        born = self._gateway.clock.moment().date() - timedelta(days=age * 366 + 11 * number % 200)
        name += f" {number // len(_CAST) + 1}" * (number >= len(_CAST))
        patient = registry.admit(_BY, name=name, sex=sex, birth_date=born, bed=bed)
        give_record(self._gateway, number, patient.id, _BY)
        device = registry.add_device(
            f"Simulated monitor {bed}", 1, patient.id, None, _BY, spo2_calibration=TEXTBOOK
        )
        body = SimulatedPatient(number, usual, _SEPTIC if number == 0 else None)
        past = [
            measure(-ago) | {"time": self._began - ago}
            for measure, every in ((body.past, 2 * MINUTE), (body.observations, HOUR))
            for ago in range(int(every), int(PAST_S), int(every))
        ]
        self._gateway.intake.entries.history(patient.id, "vitals", msgspec.json.encode(past))
        return _Bed(device.id, body, _EXTRA.get(name))

    def _send(self, bed: _Bed, kind: str, message: dict[str, Any]) -> None:
        if not self._gateway.registry.devices[bed.device_id].retired:
            self._gateway.intake.from_device(bed.device_id, kind, msgspec.json.encode(message))
