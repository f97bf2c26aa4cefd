"""Fuzzes MQTT's framing and packets: `python -m fuzz.mqtt -max_total_time=30`.

However a stream is cut it must give the same frames, and a PUBLISH must come back as it was sent.
"""

import sys
from contextlib import suppress
from itertools import cycle

import atheris

with atheris.instrument_imports(include=["fogward.devices.mqtt"]):
    from fogward.devices.mqtt import wire
    from fogward.devices.mqtt.framing import HEAD, Frame, Framer
    from fogward.devices.mqtt.wire import ProtocolError, Reason

MAX_PAYLOAD = 64
HELLO = wire.packet(wire.CONNECT, b"\0\4MQTT\4\2\0\0\0\0")


def frames(stream: bytes, cuts: list[int]) -> list[Frame | Reason]:
    """Return the frames, and last the reason for hanging up if there is one."""
    framer, found, at = Framer(MAX_PAYLOAD), [], 0
    try:
        for size in cycle(cuts):
            if at >= len(stream):
                break
            framer.feed(stream[at : (at := at + size)])
            for frame in iter(framer.take, None):
                found.append(frame)
    except ProtocolError as error:
        found.append(error.reason)
    return found


def read_every_way(header: int, body: bytes, size: int) -> None:
    for read in (wire.read_connect, wire.read_disconnect, wire.read_packet_id):
        with suppress(ProtocolError):
            read(body)
    for v5 in (False, True):
        with suppress(ProtocolError):
            wire.decline(header, body, v5)
        with suppress(ProtocolError):
            publish = wire.read_publish(header, body, size, v5)
            assert body.endswith(publish.payload)
            assert len(publish.payload) <= publish.size < size


def check_publish(flags: int, payload: bytes, cuts: list[int]) -> None:
    qos, v5, topic = flags % 3, bool(flags & 8), "fogward/é/" + "x" * (flags >> 4)
    packet_id = 1 + flags * 257 // 2 if qos else 0
    body = len(topic.encode()).to_bytes(2) + topic.encode()
    body += (packet_id.to_bytes(2) if qos else b"") + (b"\2\1\1" if v5 else b"") + payload
    stream = HELLO + wire.packet(wire.PUBLISH | qos << 1, body) + wire.packet(wire.PINGREQ)
    _, frame, ping = frames(stream, cuts)
    kept = payload if len(body) <= MAX_PAYLOAD + HEAD else body[len(body) - len(payload) : HEAD]
    sent = wire.Publish(topic, qos, packet_id, False, kept, len(payload))
    assert (wire.read_publish(*frame, v5), ping) == (sent, (wire.PINGREQ, b"", 0))


def try_one(data: bytes) -> None:
    if len(data) < 4:
        return
    flags, cuts, stream = data[0], [1 + data[1] % 7, 1 + data[2] * 8], data[3:]
    check_publish(flags, stream * (1 + data[2] * (flags & 4)), cuts)
    stream = HELLO * (flags & 1) + stream
    whole = frames(stream, [len(stream)])
    assert frames(stream, cuts) == whole
    for frame in whole:
        if not isinstance(frame, Reason):
            read_every_way(*frame)


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-timeout=5", *sys.argv[1:]], try_one)
    atheris.Fuzz()
