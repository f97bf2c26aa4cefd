"""A technician connects a board from the devices page."""

from playwright.sync_api import expect

from fogward.devices.serial import ports
from tests.browser.support import press, submit
from tests.harness import eventually
from tests.protocols.boards import Board, at_rate, in_steps


def test_a_board_is_picked_from_a_list_and_its_bare_numbers_are_named(
    gateway, visit, tmp_path, monkeypatch
):
    board = Board(gateway, tmp_path / "usb-Arduino_Uno_7573530-if00")
    port = ports.Port(path=str(board.path), description="Arduino Uno", follows="board")
    monkeypatch.setattr(ports, "available", lambda: [port])
    board.patient = gateway.admit()
    device = gateway.device(board.patient, name="Thermometer")["id"]
    page = visit("/devices", role="admin")
    panel = page.locator("#serial")

    panel.locator("summary").click()
    press(panel, "Connect a port")
    submit(page, "Save", port=port.path, device_id=device)
    board.id = eventually(lambda: gateway.get("/api/serial/links")["items"])[0]["id"]
    board.opened().play(in_steps(at_rate([b"36.62", b"36.62"], 1)))
    expect(panel).to_contain_text("Needs a setting")

    press(panel, "Settings")
    expect(page.get_by_role("dialog")).to_contain_text("Last line: 36.62")
    submit(page, "Save", bare="celsius")
    eventually(lambda: board.view["bare"])
    board.opened().play(in_steps(at_rate([b"36.62"] * 4, 1)))
    expect(panel).to_contain_text("LM35 temperature")
    assert eventually(lambda: board.values("temperature"))[0] == 36.62

    press(panel, "Settings")
    submit(page, "Disconnect")
    expect(panel).to_contain_text("No port is connected")
    board.unplug()


def test_a_flat_line_in_counts_is_not_given_in_millivolts(gateway, visit):
    patient = gateway.admit()
    board = gateway.device(patient, since=gateway.iso(-60))
    gateway.send(board, {"time": gateway.now(-4), "fs": 250, "samples": [511, 514] * 500}, "ecg")
    expect(visit(f"/patients/{patient}").locator("#strip")).to_contain_text("Not in mV")
