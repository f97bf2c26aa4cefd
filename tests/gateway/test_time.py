"""Late data, and clocks that are wrong: the device's or the gateway's."""

from datetime import datetime

import pytest

HOUR = 3600


@pytest.fixture
def patient(gateway):
    return gateway.admit()


@pytest.fixture(params=[None, 1], ids=["spot", "continuous"])
def device(request, gateway, patient):
    return gateway.device(patient, interval_s=request.param, since=gateway.iso(-24 * HOUR))


def clinical(gateway):
    return {kind: a for kind, a in gateway.alarms(state="all").items() if not a["technical"]}


def test_a_backlog_that_ends_well_fills_history_in_silence(gateway, patient, device):
    for ago, spo2 in ((900, 70), (800, 72), (700, 97)):
        gateway.send(device, {"time": gateway.now(-ago), "spo2": spo2})
    gateway.skip(12)
    assert clinical(gateway) == {}
    assert [reading["late"] for reading in gateway.readings(patient)] == [True] * 3
    assert gateway.tile(patient)["vitals"]["spo2"]["state"] in ("late", "expired")


def test_a_late_emergency_that_nothing_has_overtaken_alarms_once(gateway, patient, device):
    gateway.send(device, {"time": gateway.now(-900), "spo2": 70})
    gateway.skip(11)
    alarm = clinical(gateway)["spo2_low"]
    assert alarm["happened"] == gateway.readings(patient)[0]["time"]
    # A spot reading stands until it expires or the next one comes, but a stream's has long gone.
    closing = gateway.api.post(f"/api/alarms/{alarm['id']}/close")
    assert closing.status_code == (200 if device["interval_s"] else 409)
    gateway.restart()
    gateway.skip(11)
    assert clinical(gateway)["spo2_low"]["id"] == alarm["id"]


def test_an_older_reading_that_arrives_last_is_not_the_latest(gateway, patient, device):
    gateway.send(device, {"time": gateway.now(), "spo2": 97})
    gateway.send(device, {"time": gateway.now(-30), "spo2": 70})
    assert gateway.tile(patient)["vitals"]["spo2"]["value"] == 97
    gateway.skip(12)
    assert clinical(gateway) == {}
    assert gateway.values(patient, "spo2") == [70, 97]


@pytest.mark.parametrize("ahead", [100, 4_000_000_000])
def test_a_future_time_never_stays_the_latest(gateway, patient, device, ahead):
    gateway.send(device, {"time": gateway.now(ahead), "spo2": 99})
    gateway.send(device, {"time": gateway.now(0.1), "spo2": 97})
    assert gateway.tile(patient)["vitals"]["spo2"]["value"] == 97


@pytest.mark.parametrize(
    "clock",
    [lambda t: t - HOUR, lambda t: t + HOUR, lambda t: t % 1e6, lambda t: 0],
    ids=["behind", "ahead", "unset", "stopped"],
)
def test_a_steadily_wrong_clock_is_timed_by_arrival_and_flagged(gateway, patient, clock):
    device = gateway.device(patient, interval_s=1)
    for _ in range(20):
        gateway.send(device, {"time": clock(gateway.now()), "spo2": 75})
        gateway.skip(1)
    alarms = gateway.alarms()
    assert alarms.keys() == {"spo2_low", "device_clock"}
    assert alarms["spo2_low"]["holds"]
    assert gateway.tile(patient)["vitals"]["spo2"]["state"] == "live"
    last = gateway.readings(patient)[-1]
    assert abs(datetime.fromisoformat(last["time"]).timestamp() - gateway.now()) < 4
    assert last["device_time"] is not None
    gateway.stream(device, 1, spo2=75)
    assert "device_clock" not in gateway.alarms()


def test_a_wrong_clock_does_not_double_a_repeat_after_a_restart(gateway, patient):
    device = gateway.device(patient, interval_s=1)
    for _ in range(4):
        gateway.send(device, message := {"time": gateway.now(HOUR), "spo2": 97})
        gateway.skip(1)
    gateway.restart()
    assert gateway.send(device, message)["duplicates"] == 1


def test_a_waveform_with_time_zero_falls_back_on_arrival(gateway, patient):
    device = gateway.device(patient, interval_s=1)
    for _ in range(4):
        assert gateway.send(device, {"time": 0, "fs": 250, "samples": [1] * 250}, "ecg")["stored"]
        gateway.skip(1)
    traces = gateway.get(f"/api/patients/{patient}/ecg")["traces"]
    assert len(traces) == 4
    assert abs(traces[-1]["time"] - gateway.now()) < 5
    assert "device_clock" in gateway.alarms()


def jump(gateway, seconds):
    gateway.clock.error += seconds
    gateway.skip(0)
    gateway.call(gateway.core.tick, 0)


@pytest.mark.parametrize("seconds", [-HOUR, HOUR])
def test_when_the_gateways_clock_jumps_timers_keep_their_length(gateway, patient, seconds):
    monitor = gateway.device(patient, interval_s=1)
    gateway.stream(monitor, 11, spo2=80, heart_rate=70)
    gateway.post(f"/api/alarms/{gateway.alarms()['spo2_low']['id']}/pause", seconds=60)
    jump(gateway, seconds)
    assert gateway.alarms().keys() == {"spo2_low", "gateway_clock"}
    gateway.stream(monitor, 11, spo2=80, heart_rate=30)
    assert "heart_rate_low" in gateway.alarms()
    assert gateway.alarms()["spo2_low"]["paused_until"]
    gateway.skip(50)
    gateway.call(gateway.core.tick, 0)
    assert gateway.alarms()["spo2_low"]["paused_until"] is None


@pytest.mark.parametrize("interval_s", [None, 1])
def test_a_right_clock_is_believed_after_ours_goes_back(gateway, patient, interval_s):
    device = gateway.device(patient, interval_s=interval_s)
    jump(gateway, -HOUR)
    gateway.post(f"/api/alarms/{gateway.alarms()['gateway_clock']['id']}/close")
    message = {"time": gateway.now(HOUR), "spo2": 70}
    assert [gateway.send(device, message)["stored"] for _ in range(2)] == [1, 0]
    assert gateway.send(device, {"time": gateway.now(HOUR / 2), "spo2": 99})["rejected"]
    assert gateway.values(patient, "spo2") == [70]
    assert interval_s or "spo2_low" in gateway.alarms(patient)


def test_a_gateway_that_boots_with_the_wrong_date_alarms_and_says_so(gateway, patient):
    cuff, true_time = gateway.device(patient), gateway.now()
    gateway.send(cuff, {"spo2": 97})
    gateway.stop()
    gateway.clock.error = -20 * 365 * 24 * HOUR
    gateway.start()
    gateway.send(cuff, {"time": true_time + 60, "spo2": 70})
    assert gateway.alarms().keys() == {"spo2_low", "gateway_clock"}


def play(gateway, device, seconds, lag, spo2):
    sent = []
    for _ in range(seconds):
        sent.append({"time": gateway.now(-lag), "spo2": spo2})
        gateway.send(device, sent[-1])
        gateway.skip(1)
    return sent


def test_a_clock_a_minute_slow_does_not_chart_on_the_last_patient(gateway, patient):
    device, second = gateway.device(patient, interval_s=1), gateway.admit("Second")
    play(gateway, device, 8, 60, 97)
    gateway.patch(f"/api/devices/{device['id']}", patient_id=second)
    gateway.skip(1)
    play(gateway, device, 12, 60, 75)
    assert set(gateway.values(patient, "spo2")) == {97}
    assert gateway.alarms()["spo2_low"]["patient_id"] == second


def test_a_backlog_at_its_own_pace_stays_with_its_patient_and_is_not_doubled(gateway, patient):
    device = gateway.device(patient, interval_s=1, since=gateway.iso(-HOUR))
    second = gateway.admit("Second")
    gateway.patch(f"/api/devices/{device['id']}", patient_id=second)
    sent = play(gateway, device, 12, 600, 75)
    assert (len(gateway.readings(patient)), gateway.readings(second)) == (12, [])
    assert gateway.send(device, sent)["duplicates"] == 12


def test_a_repeat_is_known_before_and_after_a_clock_is_corrected(gateway, patient):
    device = gateway.device(patient, interval_s=1, since=gateway.iso(-HOUR))
    sent = play(gateway, device, 12, 600, 97)
    assert gateway.send(device, sent)["duplicates"] == 12
    gateway.restart()
    assert gateway.send(device, sent)["duplicates"] == 12


def test_a_frozen_clock_does_not_hide_a_critical_value(gateway, patient):
    device, frozen = gateway.device(patient, interval_s=1), gateway.now()
    for second in range(12):
        gateway.send(device, {"time": frozen, "heart_rate": 170 + second / 10})
        gateway.skip(1)
    assert "heart_rate_high" in gateway.alarms()


def test_a_spot_reading_from_before_the_assignment_is_not_lost_in_silence(gateway, patient):
    gateway.send(gateway.device(patient), {"time": gateway.now(-30), "spo2": 70})
    gateway.skip(1)
    assert "waits on Rounds" in gateway.alarms(patient)["bad_data"]["reason"]
    assert gateway.get("/api/waiting")["items"][0]["values"] == {"spo2": 70}


def test_an_emergency_charted_a_little_late_holds(gateway, patient):
    gateway.post(f"/api/patients/{patient}/observations", time=gateway.iso(-180), spo2=78)
    gateway.skip(4)
    alarm = gateway.alarms()["spo2_low"]
    assert (alarm["holds"], bool(alarm["happened"])) == (True, True)
