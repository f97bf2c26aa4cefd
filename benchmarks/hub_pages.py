"""Times a site's pages at the hub, each just after a change, against the same at its gateway."""

import argparse
import time
from statistics import fmean

from benchmarks.rig.district import running_district
from benchmarks.rig.gateway import Gateway
from benchmarks.rig.report import print_table

VITALS = {"heart_rate": 72, "pulse_rate": 72, "spo2": 97, "resp_rate": 16, "temperature": 37.0}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beds", type=int, default=50)
    parser.add_argument("--hours", type=int, default=12, help="of readings, a minute apart")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with running_district() as district:
        clinic, hub, now = district.clinic, district.hub, time.time()
        since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now - 3600 * options.hours))
        for number in range(options.beds):
            device = clinic.admit(number, interval_s=60, since=since)
            for hour in range(options.hours, 0, -1):
                hours = [VITALS | {"time": now - 3600 * hour + 60 * n} for n in range(1, 61)]
                token = {"Authorization": f"Bearer {device.token}"}
                clinic.api.post("/api/ingest/vitals", json=hours, headers=token).raise_for_status()
        district.wait_until_synced()
        site, patient = district.copy.parent.name, f"/patients/{device.patient_id}"

        def took_ms(end: Gateway, path: str) -> float:
            began = end.process.cpu_s
            end.api.get(path, params={"site": site}).raise_for_status()
            return 1000 * (end.process.cpu_s - began)

        def after_a_change(path: str) -> tuple[float, float]:
            hub.post(f"/api{patient}/notes", text="Seen.")
            return took_ms(hub, path), took_ms(clinic, path)

        rows = [["`/api/ward`, the first time", f"{took_ms(hub, '/api/ward'):.0f}", "", ""]]
        for path in ("/api/ward", "/", patient, f"/api{patient}/trends", "/api/devices"):
            runs = [after_a_change(path) for _ in range(options.runs)]
            copied, own = map(fmean, zip(*runs, strict=True))
            name = f"`{path.replace(device.patient_id, 'ID')}`"
            rows.append([name, f"{copied:.0f}", f"{own:.0f}", f"{copied / own:.0f}" if own else ""])
        print_table(["Call", "Hub, CPU ms", "Gateway, CPU ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
