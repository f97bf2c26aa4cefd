"""Times the help button to the gateway's alarm, through a hub and directly."""

import argparse
import threading
import time
from datetime import datetime
from uuid import uuid4

import httpx

from benchmarks.rig.district import running_district
from benchmarks.rig.gateway import Gateway
from benchmarks.rig.report import percentile, print_table

CLINIC = {"name": "the clinic", "number": "+66 2 555 0100"}


def joined(door: Gateway, patient_id: str, client: httpx.Client) -> dict[str, str]:
    """Return the headers of a phone that joined at a gateway or a hub."""
    link = door.post(f"/api/patients/{patient_id}/phones", role="patient", helpline=CLINIC)["link"]
    reply = client.post(f"{door.url}/api/phone", json={"secret": link.partition("#join=")[2]})
    client.cookies.clear()
    cookie = "; ".join(map("=".join, reply.raise_for_status().cookies.items()))
    return {"Cookie": cookie, "X-CSRF-Token": reply.json()["csrf_token"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100, help="on each way")
    calls = parser.parse_args().calls
    with running_district() as district, httpx.Client(timeout=30, trust_env=False) as client:
        gateway, hub = district.clinic, district.hub
        patients = [gateway.post("/api/patients", name=f"P {n}")["id"] for n in range(calls)]
        last = f"/api/patients/{patients[-1]}"
        hub.process.wait_until(lambda: hub.api.get(last).is_success, "the patients to arrive")
        phones = {
            door: [joined(door, each, client) for each in patients] for door in (gateway, hub)
        }

        def call(door: Gateway, number: int) -> tuple[float, float]:
            """Return the milliseconds to the alarm, by the gateway's own note, and to the reply."""
            patient, began = patients[number], time.time()
            client.post(
                f"{door.url}/api/patients/{patient}/home/entries",
                json={"id": str(uuid4()), "time": began, "help": True},
                headers=phones[door][number],
            ).raise_for_status()
            answered = time.time()
            alarms = gateway.items("/api/alarms", patient_id=patient)
            alarm = next(each for each in alarms if each["kind"] == "help")
            gateway.post(f"/api/alarms/{alarm['id']}/close")
            raised = datetime.fromisoformat(alarm["started"]).timestamp()
            return 1000 * (raised - began), 1000 * (answered - began)

        direct, passed = zip(*((call(gateway, n), call(hub, n)) for n in range(calls)), strict=True)

        stop, guesses = threading.Event(), []
        stamp = phones[hub][0]["Cookie"].rpartition("_")[2]

        def guess() -> None:
            with httpx.Client(base_url=hub.url, trust_env=False) as stranger:
                while not stop.is_set():
                    body = {"secret": f"{uuid4().hex}_{stamp}"}
                    guesses.append(stranger.post("/api/phone", json=body).status_code)

        strangers, began = [threading.Thread(target=guess) for _ in range(4)], time.time()
        for each in strangers:
            each.start()
        try:
            crowded = tuple(call(hub, n) for n in range(calls))
        finally:
            stop.set()
        rate = len(guesses) / (time.time() - began)
        for each in strangers:
            each.join()
    ways = {
        "Directly": direct,
        "Through the hub": passed,
        f"The same, among {rate:.0f} false codes a second": crowded,
    }
    floor = percentile([alarm for alarm, _ in direct], 50)
    rows = []
    for name, pairs in ways.items():
        ms = [percentile(list(times), p) for times in zip(*pairs, strict=True) for p in (50, 99)]
        rows.append([name, *(f"{each:.1f} ms" for each in ms), f"{ms[0] / floor:.1f}×"])
    print_table(["Way", "To the alarm", "p99", "To the reply", "p99", "Alarm, to direct"], rows)


if __name__ == "__main__":
    main()
