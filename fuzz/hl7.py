"""Fuzzes HL7 framing and decoding: `python -m fuzz.hl7 -max_total_time=30 -timeout=2`."""

import math
import sys
from datetime import UTC
from fractions import Fraction

import atheris

with atheris.instrument_imports(include=["fogward.devices.hl7"]):
    from fogward.devices.hl7 import items
    from fogward.devices.hl7.framing import END, START, Framer, framed
    from fogward.devices.hl7.message import parse
    from fogward.devices.hl7.oru import Report, reports

from fogward.domain.errors import InvalidError
from fogward.domain.measures import MEASURES

NOW = 1_800_000_000.0
HEAD = b"MSH|^~\\&|A|B|||20270115080000||ORU^R01|1|P|2.6|||AL|NE\r"
WHOLE = HEAD + (
    b"PID|||7^^^H||Obi^Ada||19800102\rPV1||I|ICU^2^A\rOBR|1||||||20270115080000.5+0100\r"
    b"OBX|1|NM|150344^T^MDC||98.6|266560^F^MDC||N|||R\r"
    b"OBX|2|SN|8480-6^^LN||^120|mm[Hg]|||||F|||202701150730\r"
)


def decode(raw: bytes) -> list[Report]:
    """Whatever comes, it is refused or gives possible numbers, and its answer is one frame."""
    try:
        message = parse(raw)
        found = reports(message, UTC, NOW)
    except InvalidError:
        return []
    ack = message.ack("E", NOW, raw.decode("latin-1"))
    assert ack is None or (ack.count(b"\r") == 2 and START not in ack and END not in ack)
    for report in found:
        assert not (report.demo and report.observations)
        for part in items.items(report, continuous=True, repeat=False):
            for item in part:
                assert math.isfinite(item.pop("time") or 0)
                for name, number in item.items():
                    measure = MEASURES[name]
                    assert number is None or measure.lowest <= number <= measure.highest
    return found


def frames(stream: bytes, size: int) -> list[bytes]:
    framer, found = Framer(), []
    for at in range(0, len(stream), size):
        framer.feed(stream[at : at + size])
        found += (each for each in iter(framer.take, None) if isinstance(each, bytes))
    return found


def check_value(value: bytes) -> None:
    """A number that is read is the one that was written, by another way of reading it."""
    value = value.translate(None, b"|\r\n\x0b\x1c")
    for report in decode(HEAD + b"OBX|1|NM|147842||" + value + b"|264864"):
        for each in report.observations:
            if each.number is not None:
                written = value.decode("latin-1").encode("ascii", "ignore").decode()
                assert each.number == float(Fraction(written.strip().replace(",", ".")))


def one_input(data: bytes) -> None:
    way, at, cut, rest = *data[:3].ljust(3, b"\0"), data[3:]
    if way % 3 == 0:
        check_value(rest)
        return
    at = at * len(WHOLE) // 256
    stream = framed(WHOLE[:at] + rest + WHOLE[at + cut % 16 :]) if way % 3 == 1 else rest
    whole = frames(stream, len(stream) + 1)
    assert frames(stream, 16 + cut) == whole
    for raw in whole:
        decode(raw)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
