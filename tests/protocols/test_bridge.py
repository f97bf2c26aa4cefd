"""The bridge between a real gateway and a real Mosquitto, through restarts of each."""

import json
import subprocess
import threading

import apsw
import pytest

from fogward.domain.bridge import Broker
from fogward.gateway.adapters import bridge as adapter
from tests.harness import eventually
from tests.protocols.mosquitto import PASSWORD, Mosquitto


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


class Ward:
    """One patient with one device, whose pulse is the field `hr` of the topic `bed/1`."""

    def __init__(self, gateway, broker, **device):
        self.gateway, self.broker, self._marks = gateway, broker, 0
        self.patient = gateway.admit()
        self.device = gateway.device(self.patient, **device)["id"]
        self._marker = gateway.device(gateway.admit("Marker"))
        self.map("bed/1", "hr", "heart_rate")
        self.map("mark", "mark", "heart_rate", device_id=self._marker["id"])
        assert gateway.api.put("/api/bridge", json=broker.login).is_success
        self.settle()

    def map(self, topic, field, measure, **more):
        details = {"topic": topic, "field": field, "measure": measure, "device_id": self.device}
        return self.gateway.post("/api/bridge/mappings", **details | more)

    def send(self, *messages, **options):
        self.broker.publish("bed/1", *map(json.dumps, messages), **options)

    def settle(self):
        """Wait until the bridge is up to date with all that has been published."""
        bridge = self.gateway.core.adapters.bridge
        eventually(lambda: bridge._keeping_up and not bridge._link._asked)
        self._marks += 1
        self.broker.publish("mark", json.dumps({"mark": 60 + self._marks}))
        marker = self._marker["patient_id"]
        eventually(lambda: 60 + self._marks in self.gateway.values(marker, "heart_rate"))

    def values(self, measure="heart_rate"):
        self.settle()
        return self.gateway.values(self.patient, measure)

    def causes(self):
        found = self.gateway.get("/api/set-aside", device_id=self.device, limit=1000)["items"]
        return [each["cause"] for each in found]


@pytest.fixture
def ward(gateway, broker):
    return Ward(gateway, broker)


def test_a_technician_picks_from_what_the_three_firmwares_publish(gateway, broker):
    zigbee = {"temperature": 21.4, "battery": "88.00", "linkquality": 90, "note": "private"}
    tasmota = {"Time": "2020-01-01T09:00:00", "DS18B20": {"Temperature": 98.6}, "TempUnit": "F"}
    messages = {
        "zigbee2mqtt/room 3": json.dumps(zigbee),
        "tele/probe/SENSOR": json.dumps(tasmota),
        "node/sensor/heart_rate/state": "71",
        "zigbee2mqtt/bridge/info": '{"channel": 11}',
    }
    for topic, payload in messages.items():
        broker.publish(topic, payload, retain=True)
    ward = Ward(gateway, broker)

    def offered():
        topics = gateway.get("/api/bridge/topics")["items"]
        found = {t["topic"]: {f["field"]: f["suggestion"] for f in t["fields"]} for t in topics}
        return len(found) >= 4 and found

    assert eventually(offered) == {
        "zigbee2mqtt/room 3": {
            "temperature": "room_temperature",
            "battery": "battery",
            "linkquality": None,
        },
        "tele/probe/SENSOR": {"DS18B20.Temperature": "room_temperature"},
        "node/sensor/heart_rate/state": {"": "heart_rate"},
        "mark": {"mark": None},
    }
    ward.map("zigbee2mqtt/room 3", "temperature", "room_temperature")
    ward.map("tele/probe/SENSOR", "DS18B20.Temperature", "temperature", on_body=True, unit="°C")
    ward.map("node/sensor/heart_rate/state", "", "heart_rate")
    ward.settle()
    assert gateway.readings(ward.patient) == []
    assert sum(each["retained"] for each in gateway.get("/api/bridge/mappings")["items"]) == 3

    for topic, payload in messages.items():
        broker.publish(topic, payload, retain=True)
    broker.publish("node/sensor/heart_rate/state", "nan", "None", "")
    assert ward.values("temperature") == [37.0]
    assert ward.values() == [71]
    assert ward.causes() == []
    assert not any(each["retained"] for each in gateway.get("/api/bridge/mappings")["items"])


def test_bad_mappings_and_bad_messages_are_refused_with_the_cause(gateway, ward):
    good = {"topic": "a", "field": "t", "measure": "spo2", "device_id": ward.device}
    for wrong, cause in [
        ({"measure": "temperature"}, "on the body"),
        ({"topic": "bed/+"}, "one topic"),
        ({"measure": "mood"}, "unknown measure"),
        ({"unit": "kPa"}, "no unit"),
        ({"device_id": "none"}, "no device"),
        ({"topic": "bed/1", "field": "hr"}, "already mapped"),
        ({"topic": "bed/1", "measure": "heart_rate"}, "already takes"),
    ]:
        assert cause in gateway.api.post("/api/bridge/mappings", json=good | wrong).json()["detail"]
    ward.broker.publish("bed/1", '{"hr": 7', "72", '{"hr": 900}', b"{" * 200_000, '{"other": 1}')
    ward.send({"hr": 190})
    assert ward.values() == [190]
    for cause, expected in zip(
        reversed(ward.causes()), ["not JSON", "JSON object", "impossible", "too large"], strict=True
    ):
        assert expected in cause
    assert "heart_rate_high" in gateway.alarms(ward.patient)


def test_what_is_sent_while_the_gateway_restarts_arrives_once(gateway, ward):
    ward.send({"hr": 61})
    ward.settle()
    gateway.stop()
    ward.send(*({"hr": rate} for rate in range(62, 162)))
    gateway.start()
    assert sorted(ward.values()) == list(range(61, 162))
    gateway.restart()
    assert len(ward.values()) == 101


def test_after_a_long_outage_only_a_message_with_a_time_is_charted(gateway, ward):
    gateway.stop()
    measured = gateway.iso(60)
    ward.send({"hr": 64, "last_seen": measured}, *[{"hr": 190}] * 150)
    gateway.clock.skipped += 3600
    gateway.start()
    assert ward.values() == [64]
    assert gateway.readings(ward.patient)[0]["late"]
    assert (
        ward.causes()
        == ["it has no time of its own, and waited at the broker for up to 60 min"] * 150
    )
    ward.send({"hr": 65})
    assert ward.values() == [64, 65]


def test_a_queued_message_is_not_given_to_the_devices_next_patient(gateway, ward):
    successor = gateway.admit("Ben Ito")
    gateway.api.put("/api/bridge", json=ward.broker.login | {"password": "wrong"})
    eventually(lambda: gateway.get("/api/bridge")["state"] == "failed")
    ward.send({"hr": 66})
    gateway.patch(f"/api/devices/{ward.device}", patient_id=successor)
    gateway.api.put("/api/bridge", json=ward.broker.login)
    assert ward.values() == gateway.values(successor, "heart_rate") == []
    assert "changed hands" in ward.causes()[0]


def test_a_lost_broker_alarms_and_its_retained_copy_revives_no_sensor(gateway, broker):
    ward = Ward(gateway, broker, interval_s=1)
    ward.send({"hr": 70}, retain=True)
    assert ward.values() == [70]
    broker.stop()
    eventually(lambda: gateway.get("/api/bridge")["state"] == "failed")
    assert "broker_lost" not in gateway.alarms()
    gateway.skip(61)
    assert {"broker_lost", "device_silent"} <= gateway.alarms().keys()
    broker.start()
    assert ward.values() == [70]
    gateway.skip(1)
    assert "broker_lost" not in gateway.alarms()
    assert "device_silent" in gateway.alarms()
    ward.send({"hr": 71})
    assert ward.values() == [70, 71]


def test_a_message_that_was_not_saved_is_not_acknowledged(gateway, ward, monkeypatch):
    monkeypatch.setattr(adapter, "_STORE_RETRY_S", 0.05)
    log, failed = gateway.core.store.log, threading.Event()
    commit = log._commit

    def fail_once(batch, index_to):
        if batch.readings and not failed.is_set():
            failed.set()
            raise apsw.IOError("the disk failed")
        return commit(batch, index_to)

    monkeypatch.setattr(log, "_commit", fail_once)
    ward.send({"hr": 67})
    assert eventually(lambda: gateway.values(ward.patient, "heart_rate")) == [67]
    assert failed.is_set()


def test_other_code_listens_on_the_same_connection(gateway, ward):
    heard, bridge = [], gateway.core.adapters.bridge
    stop = gateway.call(bridge.subscribe, "espresense/devices/+/+", heard.append)
    ward.broker.stop()
    eventually(lambda: bridge.state == "failed")
    ward.broker.start()
    ward.settle()
    ward.broker.publish("espresense/devices/badge/ward", b"1")
    ward.settle()
    gateway.call(stop)
    [mapping, _] = gateway.get("/api/bridge/mappings")["items"]
    gateway.api.delete(f"/api/bridge/mappings/{mapping['id']}")
    ward.broker.publish("espresense/devices/badge/ward", b"2")
    ward.send({"hr": 68})
    assert ward.values() == []
    assert [message.payload for message in heard] == [b"1"]


def test_the_password_is_kept_but_never_shown_or_sent_elsewhere(gateway, broker):
    def put(**settings):
        return gateway.api.put("/api/bridge", json=settings)

    def detail(state):
        eventually(lambda: gateway.get("/api/bridge")["state"] == state)
        return gateway.get("/api/bridge")["detail"]

    put(**broker.login | {"password": "wrong"})
    assert "refused the user name and password" in detail("failed")
    assert PASSWORD not in put(**broker.login).text
    assert put(**broker.address, username="fogward").is_success
    assert detail("connected") == f"127.0.0.1:{broker.port}: connected."
    assert "again" in put(host="localhost", port=broker.port, username="fogward").text
    assert "without mqtt://" in put(host="mqtt://127.0.0.1").text
    assert "filter" in put(**broker.login, browse="a/#/b").text
    for path in ("/api/bridge", "/api/status"):
        assert PASSWORD not in gateway.api.get(path).text
    assert Broker.local
    assert gateway.client(gateway.token_for("clinician")).get("/api/bridge").status_code == 403
    gateway.api.delete("/api/bridge")
    assert detail("off") is None


def test_tls_trusts_only_the_authority_given(gateway, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=broker -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    with Mosquitto(tmp_path, f"certfile {certificate}\nkeyfile {key}") as broker:
        settings = broker.login | {"tls": True}
        assert "PEM" in gateway.api.put("/api/bridge", json=settings | {"ca": "text"}).text
        gateway.api.put("/api/bridge", json=settings)
        eventually(lambda: "not trusted" in gateway.get("/api/bridge")["detail"])
        gateway.api.put("/api/bridge", json=settings | {"ca": certificate.read_text()})
        eventually(lambda: gateway.get("/api/bridge")["state"] == "connected")
