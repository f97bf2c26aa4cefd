"""Fuzzes the beacon decoders: `python -m fuzz.beacons -max_total_time=30 -timeout=2`."""

import json
import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["fogward"]):
    from fogward.devices import beacons
    from fogward.domain.errors import InvalidError

ID = b'{"id":"iBeacon:e2c56db5-dffb-48d2-b060-d0f5a71096e0-1-7"'
STARTS = [b"", b'{"id":"', ID[:-4], ID + b',"rssi":', ID + b',"rssi":-60,"rssi@1m":', ID + b',"x":']
ENDS = [b"", b"}", b'","rssi":-60}']


def check_one_beacon(data):
    """The air and ESPresense must give one beacon the same name and level."""
    body, rssi = data.ConsumeBytes(21).ljust(21, b"\0"), data.ConsumeIntInRange(-127, -1)
    text = body.hex()
    uuid = "-".join(text[a:b] for a, b in [(0, 8), (8, 12), (12, 16), (16, 20), (20, 32)])
    name = f"{uuid}-{int(text[32:36], 16)}-{int(text[36:40], 16)}"
    power = int.from_bytes(body[20:], signed=True)
    report = json.dumps({"id": f"iBeacon:{name}", "rssi": rssi, "rssi@1m": power})
    heard = beacons.advertised({0x4C: b"\x02\x15" + body}, rssi)
    assert heard == beacons.reported(report.encode())
    assert heard.beacon == name


def check(raw):
    data = atheris.FuzzedDataProvider(raw)
    if data.ConsumeBool():
        check_one_beacon(data)
        return
    start, end = data.PickValueInList(STARTS), data.PickValueInList(ENDS)
    rest = data.ConsumeBytes(len(raw))
    heard = [beacons.advertised({0x4C: rest}, -60)]
    with suppress(InvalidError):
        heard.append(beacons.reported(start + rest + end))
    with suppress(InvalidError):
        beacons.named(rest.decode(errors="replace"))
    for beacon, level in filter(None, heard):
        assert beacons.named(beacon) == beacon
        assert -110 < level < 100


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
