"""HL7 from a client that we did not write, into a real gateway. Each test has a ward of its own."""

import socket
from contextlib import closing, suppress
from datetime import datetime

import apsw
import pytest

from fogward.devices.hl7 import listener
from fogward.devices.hl7.framing import MAX_BYTES, framed
from fogward.store import log
from tests.harness import Harness, eventually
from tests.hl7 import Station, obx, oru, turn_on

HELD = "monitor_held"


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    harness = Harness(tmp_path_factory.mktemp("hl7") / "data")
    harness.start()
    assert not harness.get("/api/hl7")["listening"]
    yield harness
    harness.stop()


class Ward(Station):
    def __init__(self, gateway, name, **settings):
        self.name, self.port = name, turn_on(gateway, **settings)
        super().__init__(gateway, self.port)

    def admit(self, name="Ada Obi", bed="1", number=None, **details):
        number = number and f"{self.name}{number}"
        return self.gateway.admit(name, ward=self.name, bed=bed, record_number=number, **details)

    def send(self, *segments, bed="1", number=None, name="", **fields):
        pid = f"{self.name + number if number else ''}||{name}"
        place = f"{self.name}^^{bed}"
        return super().send(*segments, bed=place, pid=pid, **fields)

    def rate(self, value, **fields):
        self.gateway.clock.skipped += 0.01
        assert self.send(obx("heart_rate", value), **fields) == "AA"

    def rates(self, patient):
        return self.gateway.values(patient, "heart_rate")

    def feeds(self):
        feeds = self.gateway.get("/api/hl7/feeds")["items"]
        return [feed for feed in feeds if feed["outlet"]["place"]["ward"] == self.name]

    def held(self):
        (feed,) = (feed for feed in self.feeds() if feed["hold"] and feed["waiting_since"])
        return feed

    def alarms(self, feed):
        alarms = self.gateway.get("/api/alarms")["items"]
        return {each["kind"]: each for each in alarms if each["device_id"] == feed["device_id"]}

    def settle(self, patient, **choice):
        path = f"/api/hl7/feeds/{self.held()['id']}/settle"
        return self.gateway.post(path, patient_id=patient, **choice)

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), 20)

    def restart(self):
        self.close()
        self.gateway.restart()
        eventually(lambda: self.gateway.get("/api/hl7")["listening"])
        Station.__init__(self, self.gateway, self.port)


@pytest.fixture
def ward(gateway, request):
    with closing(Ward(gateway, request.node.name[-40:].replace("^", ""))) as ward:
        yield ward


def last_cause(gateway):
    return gateway.get("/api/set-aside")["items"][0]["cause"]


def read_to_end(connection):
    with suppress(ConnectionResetError):
        return b"".join(iter(lambda: connection.recv(1 << 16), b""))
    return b""


def test_a_station_sends_many_beds_on_one_connection(gateway, ward):
    patients = [ward.admit(f"Patient {bed}", str(bed)) for bed in range(1, 6)]
    for bed in range(1, 6):
        ward.rate(60 + bed, bed=f"BED0{bed}")
    assert [ward.rates(each) for each in patients] == [[61], [62], [63], [64], [65]]
    ack = ward.ask(oru(gateway.now(), obx("spo2", 97), bed=f"{ward.name}^^1", mode="AL|NE"))
    assert [ack[at] for at in ("MSA.F1", "MSA.F2", "MSH.F5")] == ["CA", "42", "Central"]


def test_its_readings_alarm(gateway, ward):
    patient = ward.admit()
    for _ in range(20):
        ward.send(obx("spo2", 70))
        gateway.skip(1)
    assert "spo2_low" in gateway.alarms(patient)


def test_a_contradicting_patient_is_held_until_a_person_settles_it(gateway, ward):
    ada, ben = ward.admit(number="A"), ward.admit("Ben Eze", "2", "B")
    ward.rate(70, number="A")
    ward.rate(90, number="B", lag=3)
    feed = ward.held()
    assert (ward.rates(ada), ward.rates(ben)) == ([70], [])
    assert ward.alarms(feed)[HELD]["priority"] == "medium"
    waiting = {each["device_id"]: each for each in gateway.get("/api/waiting")["items"]}
    assert "patient in doubt" in waiting[feed["device_id"]]["device"]
    ward.rate(190, number="B")
    assert ward.alarms(feed)[HELD]["priority"] == "high"

    ward.restart()
    assert HELD in ward.alarms(feed)
    ward.settle(ben)
    ward.rate(91, number="B")
    assert (ward.rates(ada), ward.rates(ben)) == ([70], [90, 190, 91])
    assert HELD not in ward.alarms(feed)


def test_two_strangers_in_one_bed_wait_apart(ward):
    ward.rate(70, number="X")
    ward.rate(80, number="Y")
    first, _ = ward.feeds()
    patient = ward.admit(bed="9")
    ward.gateway.post(f"/api/hl7/feeds/{first['id']}/settle", patient_id=patient)
    assert ward.rates(patient) == [70]
    assert ward.held()["claim"]["numbers"] == [f"{ward.name}Y"]


def test_a_bed_of_another_name_is_settled_once(gateway, ward):
    ada = ward.admit(bed="Window")
    ward.rate(70, bed="7")
    ward.settle(ada, remember_bed=True)
    gateway.post(f"/api/patients/{ada}/discharge")
    ben = ward.admit("Ben Eze", "Window")
    ward.rate(80, bed="7")
    assert (ward.rates(ada), ward.rates(ben)) == ([70], [80])


def test_the_monitor_stays_with_the_bed_when_the_patient_moves(gateway, ward):
    ada = ward.admit()
    ward.rate(70)
    gateway.patch(f"/api/patients/{ada}", bed="2")
    gateway.clock.skipped += 0.01
    ward.rate(71, lag=-0.5)
    assert ward.rates(ada) == [70]
    assert "nobody is admitted" in ward.held()["hold"]


def test_a_discharged_patients_name_left_in_the_monitor_is_held(gateway, ward):
    ada = ward.admit(number="A")
    ward.rate(70, number="A")
    gateway.post(f"/api/patients/{ada}/discharge")
    ben = ward.admit("Ben Eze")
    ward.rate(80, number="A")
    assert (ward.rates(ada), ward.rates(ben)) == ([70], [])
    ward.settle(ben)
    assert ward.rates(ben) == [80]


def test_a_late_admission_starts_the_chart_and_leaves_the_rest_to_a_person(gateway, ward):
    ward.rate(70)
    gateway.skip(30)
    ada = ward.admit()
    ward.rate(71)
    (feed,) = ward.feeds()
    assert ward.rates(ada) == [71]
    assert eventually(lambda: ward.alarms(feed).get(HELD))["priority"] == "low"
    gateway.post(f"/api/devices/{feed['device_id']}/place", patient_id=ada, since=gateway.iso(-60))
    assert ward.rates(ada) == [70, 71]
    eventually(lambda: HELD not in ward.alarms(feed))


def test_naming_the_patient_or_merging_them_keeps_one_device(gateway, ward):
    ada = ward.admit(number="A")
    for rate, number in enumerate((None, "A", None, "A"), 70):
        ward.rate(rate, number=number)
    kept = gateway.admit("Ada Obi")
    gateway.post(f"/api/patients/{ada}/merge", into=kept)
    ward.rate(74, number="A")
    assert ward.rates(kept) == [70, 71, 72, 73, 74]
    assert len(ward.feeds()) == 1


def test_a_device_that_a_person_took_off_stays_off(gateway, ward):
    ada = ward.admit()
    ward.rate(70)
    device = f"/api/devices/{ward.feeds()[0]['device_id']}"
    gateway.patch(device, patient_id=None)
    ward.rate(71, lag=-0.5)
    assert ward.held()["hold"] == "a person took it off"
    gateway.patch(device, patient_id=ada)
    gateway.skip(1)
    ward.rate(72)
    assert ward.rates(ada) == [70, 72]


def test_two_monitors_that_claim_one_bed_do_not_share_a_chart(ward):
    ada = ward.admit()
    ward.rate(70, station="First")
    ward.rate(120, station="Second")
    assert ward.rates(ada) == [70]
    assert "another monitor" in ward.held()["hold"]


def test_a_bed_that_is_not_ours_can_be_ignored(gateway, ward):
    ward.send(obx("heart_rate", -999))
    assert not ward.feeds()
    ward.rate(70)
    feed = ward.held()
    gateway.post(f"/api/hl7/feeds/{feed['id']}/ignore")
    ada = ward.admit()
    ward.rate(71)
    assert (ward.alarms(feed), ward.rates(ada)) == ({}, [])
    (bed,) = (each for each in gateway.get("/api/hl7")["beds"] if each["ignored"])
    gateway.post(f"/api/hl7/beds/{bed['id']}/forget")
    gateway.skip(30)
    ward.rate(72)
    assert ward.rates(ada) == [72]


@pytest.mark.parametrize(("error", "streams"), [(0, True), (0, False), (-3600, True), (3600, True)])
def test_a_repeated_cuff_result_is_one_reading_at_its_own_time(gateway, ward, error, streams):
    """`error` is that of the monitor's clock, which must still be found."""
    patient = ward.admit(number="A")
    gateway.clock.skipped += 7200
    measured = gateway.now(-1800 + error)
    cuff = [obx(name, value, measured) for name, value in (("systolic", 120), ("cuff_pulse", 66))]
    for second in range(12):
        live = [obx("heart_rate", 70 + second)] * streams
        ward.send(*live, *cuff, number="A", lag=-error)
        gateway.clock.skipped += 1
    (reading,) = gateway.readings(patient, measure="systolic")
    time = datetime.fromisoformat(reading["time"]).timestamp()
    assert time == pytest.approx(measured - max(0, error), abs=2)
    offset = gateway.get(f"/api/devices/{ward.feeds()[0]['device_id']}")["clock_offset_s"]
    assert offset == (pytest.approx(-error, abs=2) if error else None)


def test_results_that_always_come_late_are_not_a_slow_clock(gateway, ward):
    patient = ward.admit(number="A")
    for pressure in range(120, 125):
        gateway.clock.skipped += 300
        ward.send(obx("systolic", pressure, gateway.now(-40)), number="A")
    assert len(gateway.values(patient, "systolic")) == 5
    assert gateway.get(f"/api/devices/{ward.feeds()[0]['device_id']}")["clock_offset_s"] is None


def test_a_cuff_result_with_no_time_of_its_own_counts_once(gateway, ward):
    patient = ward.admit()
    for pressure in (120, 120, 120, None, 120, 130, 130):
        if pressure is None:
            ward.restart()
            continue
        ward.send(obx("heart_rate", 70), obx("systolic", pressure))
        gateway.skip(1)
    assert gateway.values(patient, "systolic") == [120, 130]


def test_demo_values_and_sentinels_are_never_charted(gateway, ward):
    patient = ward.admit()
    assert ward.send(obx("spo2", 98, flags="DEMO"), obx("heart_rate", 60)) == "AA"
    assert "demo" in last_cause(gateway)
    assert ward.send(obx("spo2", -999), obx("heart_rate", 61, status="X")) == "AA"
    assert gateway.readings(patient) == []


def test_a_bad_value_costs_no_other(gateway, ward):
    patient = ward.admit()
    assert ward.send(obx("spo2", 140), obx("heart_rate", 61)) == "AA"
    assert "spo2 140 % is impossible" in last_cause(gateway)
    assert ward.rates(patient) == [61]
    assert ward.send(obx("spo2", "high")) == "AE"
    assert ward.send(kind="ADT^A01") == "AR"


def test_nothing_is_acknowledged_until_it_is_saved(gateway, ward, monkeypatch):
    patient = ward.admit()
    segments = obx("heart_rate", 70), obx("systolic", 120, gateway.now(-5))
    message = oru(gateway.now(), *segments, bed=f"{ward.name}^^1")

    def fail(*_, **__):
        raise apsw.IOError("the card has failed")

    with monkeypatch.context() as patch, suppress(ConnectionResetError):
        patch.setattr(log.Log, "_commit", fail)
        assert ward.ask(message) is None
    with closing(Station(gateway, ward.port)) as again:
        assert [again.ask(message)["MSA.F1"] for _ in range(2)] == ["AA", "AA"]
    assert (ward.rates(patient), gateway.values(patient, "systolic")) == ([70], [120])


def test_a_flood_is_slowed_and_answered_in_order(gateway, ward, monkeypatch):
    monkeypatch.setattr(log, "CONGESTED_BYTES", 2000)
    monkeypatch.setattr(listener, "WINDOW", 8)
    patient, now, count = ward.admit(), gateway.now(), 600
    messages = (
        oru(now + at / 500, obx("heart_rate", 70), bed=f"{ward.name}^^1").replace("|42|", f"|{at}|")
        for at in range(count)
    )
    with ward.socket() as connection:
        connection.sendall(b"".join(framed(each.encode()) for each in messages))
        connection.shutdown(socket.SHUT_WR)
        lines = read_to_end(connection).decode().split("\r")
    assert [line for line in lines if line[:3] == "MSA"] == [f"MSA|AA|{at}" for at in range(count)]
    assert len(ward.rates(patient)) == count


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x0bMSH|^~\\&|", "did not end"),
        (b"\x0b" + b"x" * 10 * MAX_BYTES, "too large"),
        (b"GET / HTTP/1.1\r\n\r\n" + framed(b"MSH|^~\\&|"), "outside an MLLP frame"),
    ],
    ids=["unended", "huge", "not-mllp"],
)
def test_a_broken_stream_is_closed_and_shown(gateway, ward, monkeypatch, data, cause):
    monkeypatch.setattr(listener, "FRAME_TIMEOUT_S", 0.1 if "end" in cause else 30)
    with ward.socket() as connection:
        with suppress(ConnectionError):
            connection.sendall(data)
        assert read_to_end(connection) == b""
    assert cause in last_cause(gateway)


def test_only_allowed_addresses_may_connect(gateway, ward):
    ward.rate(70)
    gateway.patch("/api/hl7", senders=[{"name": "Elsewhere", "address": "192.0.2.0/24"}])
    assert read_to_end(ward.client.socket) == b""
    with ward.socket() as connection:
        assert read_to_end(connection) == b""
    assert list(gateway.get("/api/hl7")["turned_away"]) == ["127.0.0.1"]
    assert not gateway.patch("/api/hl7", on=False)["listening"]


@pytest.mark.parametrize("address", ["0.0.0.0/0", "::/0", "monitor", "10.0.4.7/24"])
def test_a_sender_needs_a_narrow_address(gateway, address):
    reply = gateway.api.patch("/api/hl7", json={"senders": [{"name": "A", "address": address}]})
    assert reply.status_code == 422
    assert address in reply.json()["detail"]


def test_a_port_in_use_is_reported(gateway):
    state = gateway.patch("/api/hl7", on=True, host="127.0.0.1", port=gateway.port)
    assert "Cannot listen" in state["fault"]
    checks = {each["name"]: each["ok"] for each in gateway.get("/api/status")["checks"]}
    assert checks["HL7"] is False


def test_a_spot_monitor_charts_by_record_number(gateway):
    ada, ben = (gateway.admit(name, record_number=name) for name in ("Ada", "Ben"))
    with closing(Station(gateway, turn_on(gateway, interval_s=None))) as cart:
        for name, spo2 in (("Ada", 97), ("Ben", 80), ("Ada", 96)):
            gateway.clock.skipped += 60
            cart.send(obx("spo2", spo2), bed="", pid=name, station="Cart")
    assert (gateway.values(ada, "spo2"), gateway.values(ben, "spo2")) == ([97, 96], [80])
    assert "spo2_low" in gateway.alarms(ben)


def test_a_feed_that_is_over_is_retired(gateway, ward):
    ada = ward.admit(number="A")
    ward.rate(70, number="A")
    (feed,) = ward.feeds()
    gateway.post(f"/api/patients/{ada}/discharge")
    gateway.skip(3700)
    eventually(lambda: not ward.feeds())
    assert gateway.get(f"/api/devices/{feed['device_id']}")["retired"]


def test_a_heart_rate_of_zero_sounds_high_once_no_pulse_speaks_against_it(gateway, ward):
    patient, pulse = ward.admit(), "OBX|2|NM|149530^MDC_PULS_OXIM_PULS_RATE^MDC||71"
    ward.rate(70)
    ward.send(obx("heart_rate", 0, flags="INV"))
    ward.send(obx("heart_rate", 0), pulse)
    assert not gateway.alarms(patient)
    ward.rate(0)
    gateway.skip(5)
    alarm = gateway.alarms(patient)["heart_rate_zero"]
    assert (alarm["priority"], alarm["state"], ward.rates(patient)) == ("high", "active", [70])
    gateway.post(f"/api/alarms/{alarm['id']}/close")
    ward.rate(0)
    assert "heart_rate_zero" not in gateway.alarms(patient)
    ward.rate(40)
    ward.rate(0)
    assert "heart_rate_zero" in gateway.alarms(patient)


def test_zeros_beside_a_lasting_pulse_are_leads_that_are_off(gateway, ward):
    patient, pulse = ward.admit(), "OBX|2|NM|149530^MDC_PULS_OXIM_PULS_RATE^MDC||71"
    for _ in range(2):
        ward.send(obx("heart_rate", 0), pulse)
        gateway.skip(61)
    ward.rate(0)
    assert "heart_rate_zero" not in gateway.alarms(patient)


def test_a_held_beds_heart_rate_of_zero_sounds_high(ward):
    ward.rate(70)
    ward.rate(0)
    assert ward.alarms(ward.held())[HELD]["priority"] == "high"


def test_a_philips_centres_beds_stay_apart(gateway, ward):
    patients = [ward.admit(f"Patient {bed}", bed) for bed in "12"]
    ward.rate(61, bed="Bed1&0&0")
    ward.rate(62, bed="Bed2&0&0")
    assert [ward.rates(each) for each in patients] == [[61], [62]]
