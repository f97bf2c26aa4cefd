"""Wrong credentials, a token in two hands, and floods: alarmed on and slowed, but only they."""

import socket
from contextlib import ExitStack

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from fogward.security import refusals, traffic
from fogward.security.traffic import Traffic
from tests.harness import Harness, eventually
from tests.team.protecting import Board, started

SECURITY = {"bad_credentials", "device_in_two_places", "flood"}


@pytest.fixture
def site(tmp_path):
    harness = started(Harness(tmp_path / "data"))
    yield harness
    harness.stop()


def raised(site):
    site.skip(1)
    return SECURITY & set(site.alarms())


def test_wrong_tokens_are_slowed_and_a_good_device_at_their_address_is_not(site):
    device, stranger = site.device(site.admit()), site.client("wrong")
    for _ in range(30):
        assert site.client().get("/api/ward").status_code == 401
    assert not raised(site)
    replies = [stranger.post("/api/ingest/vitals", json={}).status_code for _ in range(22)]
    assert replies == [401] * 20 + [429] * 2
    assert raised(site) == {"bad_credentials"}
    with Board(site, device | {"token": "wrong"}) as slowed, Board(site, device) as good:
        assert not slowed.admitted
        assert good.publish({"spo2": 97})
    assert site.send(device, {"spo2": 96})["stored"] == 1
    site.skip(refusals.WINDOW_S)
    assert not site.alarms()["bad_credentials"]["holds"]


@pytest.mark.parametrize("way", ["sign-in", "MQTT", "the hub link"])
def test_each_way_in_counts(tmp_path, way):
    site = started(Harness(tmp_path / "data", part="hub" if "hub" in way else "gateway"))
    for _ in range(refusals.ALARM_FROM_ONE):
        if way == "sign-in":
            site.client().post("/api/session", json={"name": "Nia", "password": "a wrong guess"})
        elif way == "MQTT":
            with Board(site, {"id": "nobody", "token": "wrong"}):
                pass
        else:
            url = f"ws://127.0.0.1:{site.port}/api/sync/link"
            with connect(url, proxy=None) as link, pytest.raises(ConnectionClosed):
                link.recv(10)
    site.skip(1)
    reason = site.core.alarms.of("")["bad_credentials"].reason
    site.stop()
    assert f"from 127.0.0.1, by {way}" in reason


def test_a_device_may_roam_but_not_be_in_two_places(site):
    patient = site.admit()
    device = site.device(patient, name="Oximeter 4")
    for last in (1, 1, 2, 1, 1, 3, 2, 1):
        with Board(site, device, f"127.0.0.{last}") as board:
            assert board.publish({"spo2": 97})
    assert not raised(site)
    site.skip(300)
    with Board(site, device) as real, Board(site, device, "127.0.0.9") as copy:
        for _ in range(4):
            assert real.publish({"spo2": 97})
            assert copy.publish({"spo2": 98})
        assert raised(site) == {"device_in_two_places"}
        assert real.publish({"spo2": 97})
        assert copy.publish({"spo2": 98})
    reason = site.alarms()["device_in_two_places"]["reason"]
    assert "Oximeter 4 from 127.0.0.1 and 127.0.0.9" in reason
    assert len(site.values(patient, "spo2")) == 18


def test_a_backlog_is_no_flood_and_a_flood_loses_nothing(site, monkeypatch):
    monkeypatch.setattr(traffic, "BURST", 2000.0)
    patient = site.admit()
    device, good, start = site.device(patient), site.device(site.admit()), site.now()
    site.skip(10_000)
    with Board(site, device) as board:
        for batch in range(4):
            times = range(1500 * batch, 1500 * (batch + 1))
            assert board.publish(*({"spo2": 97, "time": start + each} for each in times))
            assert not raised(site)
        assert len(site.values(patient, "spo2")) == 6000
        site.send(good, {"spo2": 97})
        eventually(lambda: board.publish(*[{"resp_rate": 16}] * 3000) and raised(site), 60)
        assert raised(site) == {"flood"}
        assert site.call(site.core.sentry.traffic.heard, device["id"], "127.0.0.1", 1, 0) > 0
        assert site.call(site.core.sentry.traffic.heard, good["id"], "127.0.0.1", 1, 0) == 0
        assert board.publish(*[{"spo2": 96}] * 200)
        assert site.send(device, {"spo2": 96})["stored"] == 1
    assert site.values(patient, "spo2").count(96) == 201


class Stopwatch:
    time = 0.0

    def steady(self):
        return self.time


def test_a_flood_is_held_to_its_rate_until_it_stops():
    clock = Stopwatch()
    watched = Traffic(lambda device_id: clock.time, clock)

    def second(flooded):
        clock.time += 1
        wait = watched.heard("flood", "a", flooded, 0)
        assert watched.heard("good", "a", 20, 20_000) == 0
        watched.review()
        return wait

    assert [second(10_000) for _ in range(4)] == [0, 0, 0, traffic.LONGEST_WAIT_S]
    for _ in range(200):
        second(450)
    assert watched.flooding == ["flood"]
    assert [second(1) for _ in range(70)][-1] == 0
    assert watched.flooding == []


@pytest.mark.parametrize(("devices", "rate"), [(1, 20_000), (8, 3000), (1000, 20)])
def test_a_load_test_is_neither_slowed_nor_alarmed_on(devices, rate):
    clock = Stopwatch()
    watched = Traffic(lambda device_id: clock.time, clock)
    watched.heard("one that has since finished", "a", 1, 0)
    for second in range(70):
        clock.time += 1
        for device in range(min(devices, 2**second)):
            assert watched.heard(str(device), "a", rate, 100 * rate) == 0
        watched.review()
        assert watched.flooding == []


def test_idle_connections_make_room_for_a_device(site, monkeypatch):
    monkeypatch.setattr("fogward.devices.mqtt.lobby.MOST_WAITING", 10)
    device = site.device(site.admit())
    with ExitStack() as stack, Board(site, device) as early:
        for _ in range(30):
            stack.enter_context(socket.create_connection(("127.0.0.1", site.mqtt_port)))
        with Board(site, device) as late:
            assert early.publish({"spo2": 97})
            assert late.publish({"spo2": 97})
    assert raised(site) == {"flood"}
