"""Boards on pseudo-terminals, read by a real gateway."""

from types import SimpleNamespace

import numpy as np
import pytest

from fogward.devices.serial import ports
from tests.harness import eventually
from tests.protocols.boards import Board, ad8232, at_rate, in_steps, pulse_sketch, stepped_gateway

LINKS = "/api/serial/links"


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with stepped_gateway(tmp_path_factory.mktemp("serial")) as gateway:
        yield gateway


@pytest.fixture
def board(gateway, tmp_path):
    board = Board(gateway, tmp_path / "usb-Arduino")
    yield board
    for link in gateway.get(LINKS)["items"]:
        assert gateway.api.delete(f"{LINKS}/{link['id']}").is_success
    board.unplug()


def degrees(celsius, seconds=3):
    return in_steps(at_rate([b"Temperature: %.2f *C" % celsius] * 2 * seconds, 2))


def test_bare_counts_wait_for_a_person_and_then_give_the_heart_rate(gateway, board):
    board.connect().play(in_steps(ad8232(3)))
    assert board.view["state"] == "asking"
    assert not gateway.readings(board.patient)
    aside = eventually(lambda: gateway.get("/api/set-aside", device_id=board.device)["items"])
    assert [each["cause"][:24] for each in aside] == ["the numbers have no unit"]

    assert gateway.api.put(f"{LINKS}/{board.id}", json=board.body | {"bare": "ecg"}).is_success
    board.opened().play(in_steps(ad8232(20, rate=84)))
    eventually(lambda: len(board.values("heart_rate")) > 1)
    assert np.array(board.values("heart_rate")) == pytest.approx(84, abs=2)
    assert board.view["rates"]["ecg"] == pytest.approx(192, abs=1)


def test_a_lead_off_alarms_and_what_it_proved_outlasts_a_restart(gateway, board):
    board.connect().play(in_steps(ad8232(15, off=(0, 15))))
    eventually(lambda: "lead_off" in gateway.alarms(board.patient))
    assert (board.view["state"], gateway.readings(board.patient)) == ("no_signal", [])
    gateway.restart()
    board.opened().play(in_steps(ad8232(20)))
    assert eventually(lambda: board.values("heart_rate"))[-1] == pytest.approx(72, abs=2)


def test_the_baud_rate_is_found_and_no_finger_gives_no_reading(gateway, board):
    board.baud = 115_200
    board.connect().play(in_steps(pulse_sketch([(4, False)])))
    assert (board.view["baud_now"], board.view["sketch"]) == (115_200, "MAX30102 pulse")
    board.play(in_steps(pulse_sketch([(9, True), (5, False)])))
    rates = eventually(lambda: board.values("pulse_rate"))
    assert 3 <= len(rates) <= 6
    assert set(rates) <= {71, 72}
    assert board.view["state"] == "no_signal"


def test_a_sketch_that_waits_for_a_key_is_given_one(board):
    prompt = b"\nPress any key to start conversion\r\n"
    board.connect().play([prompt] + [b""] * 40)
    assert eventually(board.typed) == b"\n"


def test_a_real_finger_gives_its_pulse(gateway, board, datasets):
    red, ir = (np.loadtxt(datasets / f"wild/vitals/max30102_{c}.log") for c in ("red", "ir"))
    lines = [b"red=%d, ir=%d" % pair for pair in zip(red, ir, strict=True)]
    board.connect().play(in_steps(at_rate(lines[:600], 25)))
    eventually(lambda: len(board.values("pulse_rate")) > 2)
    assert np.median(board.values("pulse_rate")) == pytest.approx(64, abs=3)


def test_a_pulled_cable_alarms_and_reading_resumes_when_it_is_back(gateway, board):
    board.connect().play(degrees(36.6))
    eventually(lambda: board.values("temperature"))
    board.unplug()
    eventually(lambda: board.view["detail"] == "The port is closed: it is unplugged.")
    gateway.skip(20)
    assert "device_silent" in gateway.alarms(board.patient)
    checks = {check["name"]: check["ok"] for check in gateway.get("/api/status")["checks"]}
    assert checks["Serial: usb-Arduino"] is False
    board.plug_in()
    board.opened().play(degrees(37.1))
    eventually(lambda: board.values("temperature")[-1] == 37.1)
    eventually(lambda: "device_silent" not in gateway.alarms(board.patient))


def test_a_retired_device_frees_its_port(gateway, board):
    gateway.post(f"/api/devices/{board.connect().device}/retire")
    eventually(lambda: not gateway.get(LINKS)["items"])
    board.connect().play(degrees(36.6))
    assert set(eventually(lambda: board.values("temperature"))) == {36.6}


def test_links_that_cannot_work_are_refused(gateway, board, tmp_path):
    board.connect()
    (tmp_path / "notes").touch()
    modem = gateway.post("/api/channels", name="Modem", port=str(tmp_path / "modem"))
    free = {"port": str(tmp_path / "later"), "device_id": gateway.device()["id"]}
    for change, status, cause in [
        ({"port": str(board.path.resolve())}, 409, "already has a device"),
        ({"device_id": board.device}, 409, "already on a port"),
        ({"device_id": gateway.device(shared=True)["id"]}, 409, "cannot be shared"),
        ({"device_id": "nothing"}, 404, "no device"),
        ({"port": modem["port"]}, 409, "modem"),
        ({"port": str(tmp_path / "notes")}, 422, "not a serial port"),
        ({"port": "loop://"}, 422, "whole path"),
    ]:
        reply = gateway.api.post(LINKS, json=free | change)
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    nurse = gateway.client(gateway.token_for("clinician"))
    assert nurse.post(LINKS, json=free).status_code == 403


def test_boards_that_share_a_name_are_known_by_their_sockets(gateway, tmp_path, monkeypatch):
    serials = {"genuine": "7573530", "clone": None, "twin-a": "A1", "twin-b": "A1"}
    for folder in ("by-id", "by-path"):
        (tmp_path / folder).mkdir()
        for name in serials:
            (tmp_path / folder / name).symlink_to(tmp_path / name)
    found = [
        SimpleNamespace(device=str(tmp_path / name), name=name, product=None, serial_number=serial)
        for name, serial in serials.items()
    ]
    monkeypatch.setattr(ports, "LINKS", tmp_path)
    monkeypatch.setattr(ports, "comports", lambda: found)
    link = gateway.post(LINKS, port=found[1].device, device_id=gateway.device()["id"])
    assert link["port"] == f"{tmp_path}/by-path/clone"
    free = [port["path"] for port in gateway.get("/api/serial/ports")["items"]]
    assert free == [
        f"{tmp_path}/{n}" for n in ("by-id/genuine", "by-path/twin-a", "by-path/twin-b")
    ]
