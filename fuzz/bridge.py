"""Fuzzes the bridge's decoder: `python fuzz/bridge.py -max_total_time=30 -timeout=2`."""

import json
import sys

import atheris
import msgspec

with atheris.instrument_imports(include=["fogward"]):
    from fogward.devices import payloads
    from fogward.devices.bridge import fields
    from fogward.devices.bridge.catalogue import Catalogue
    from fogward.domain.bridge import Mapping
    from fogward.domain.errors import InvalidError

STARTS = [b"", b'{"t":', b'{"t":"', b'{"t":37,"last_seen":', b'{"t":37,"TempUnit":"', b'{"']
ENDS = [b"", b"}", b'"}', b'":1}']


def temperature(payload, field):
    found = fields.read(payload)
    catalogue = Catalogue()
    catalogue.note("topic", found, None)
    msgspec.json.encode(catalogue.topics(""))
    mapping = Mapping(id="", topic="topic", field=field, device_id="", measure="temperature")
    item = fields.item(found, [mapping])
    payloads.identity(item)
    return payloads.vitals(item)[0].get("temperature")


def check_known_number(data):
    """Bury a known temperature among other numbers. Exactly that must come back."""
    degrees, fahrenheit = data.ConsumeIntInRange(100, 470) / 10, data.ConsumeBool()
    sent = round(degrees * 1.8 + 32, 2) if fahrenheit else degrees
    message, keys = str(sent) if data.ConsumeBool() else sent, []
    for _ in range(data.ConsumeIntInRange(1, 4)):
        key = "k" + "".join(filter(str.isprintable, data.ConsumeUnicode(4)))
        keys.insert(0, key.replace("\\", "\\\\").replace(".", "\\."))
        decoy = ".".join([key, *keys[1:]]) + data.ConsumeUnicode(2)
        message = {key: message} | ({} if decoy == key else {decoy: 20})
    message["TempUnit"] = "F" if fahrenheit else "C"
    assert temperature(json.dumps(message).encode(), ".".join(keys)) == degrees, message


def check(raw):
    data = atheris.FuzzedDataProvider(raw)
    if data.ConsumeBool():
        check_known_number(data)
        return
    start, end = data.PickValueInList(STARTS), data.PickValueInList(ENDS)
    payload = start + data.ConsumeBytes(len(raw)) + end
    try:
        number = temperature(payload, "t" if start else fields.BARE)
    except InvalidError:
        return
    if number is not None and not start:
        assert number == float(payload.strip().strip(b'"')), payload


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
