"""Fuzzes the serial reader: `python -m fuzz.serial_lines -max_total_time=30 -timeout=5`.

Whatever comes, and however it is timed, every number that is read must be one that was sent.
"""

import math
import re
import sys
from binascii import crc_hqx
from collections.abc import Iterator

import atheris

from fogward.devices import payloads

with atheris.instrument_imports(include=["fogward.devices.serial"]):
    from fogward.devices.serial import Message, Reader

BARE = (None, "ecg", "ppg", "celsius", "fahrenheit")
WAITS_S = (0.02, 0.02, 0.1, 0.1, 0.1, 0.3, 0.3, 0, 1, 11, -5, 1e-6)
LINES = (
    b"%d",
    b"!",
    b"Temperature: %d.5 *C",
    b"Temp (F): %d",
    b"IR=99000, BPM=%d.25, Avg BPM=70",
    b"red=%d, ir=99000, HR=71, HRvalid=1, SPO2=97, SPO2Valid=1",
    b"$ecg,%d,5,,7",
    b"$ppg,%d,5:6,7:8",
    b"$motion,%d,5:6:7,-1:0:1",
    b"$vitals,1,spo2=%d,temperature=",
)
WAVES = ((b"ecg", 1), (b"ppg", 2), (b"motion", 3))
_DIGITS = re.compile(rb"-?\d+(?:\.\d+)?")


def next_bytes(fuzzed: atheris.FuzzedDataProvider) -> bytes:
    """Return noise, or a true line that may be altered. Frames get their checksum afterwards."""
    choice = fuzzed.ConsumeIntInRange(0, len(LINES))
    if choice == len(LINES):
        return fuzzed.ConsumeBytes(fuzzed.ConsumeIntInRange(0, 300))
    line = LINES[choice].replace(b"%d", b"%d" % fuzzed.ConsumeIntInRange(0, 255))
    if fuzzed.ConsumeBool():
        at = fuzzed.ConsumeIntInRange(0, len(line))
        line = line[:at] + fuzzed.ConsumeBytes(2) + line[at + fuzzed.ConsumeIntInRange(0, 2) :]
    if line.startswith(b"$"):
        line += b"*%04X" % crc_hqx(line[1:], 0xFFFF)
    return (line + b"\r\n") * fuzzed.ConsumeIntInRange(1, 12)


def next_frames(fuzzed: atheris.FuzzedDataProvider) -> Iterator[bytes]:
    """Give a few seconds of one waveform's frames, numbered in turn but for some that are lost."""
    kind, width = fuzzed.PickValueInList(list(WAVES))
    first, size = fuzzed.ConsumeIntInRange(0, 65535), fuzzed.ConsumeIntInRange(2, 9)
    row = b":".join(b"%d" % fuzzed.ConsumeIntInRange(-2000, 2000) for _ in range(width))
    rows = [row] * size + [fuzzed.PickValueInList([row, row, b"", b":".join([b"7"] * width)])]
    lost = fuzzed.ConsumeIntInRange(0, 100)
    for number in range(50):
        body = b"%b,%d,%b" % (kind, (first + number * len(rows)) % 65536, b",".join(rows))
        yield b"" if number == lost else b"$%b*%04X\r\n" % (body, crc_hqx(body, 0xFFFF))


def check(message: Message, sent: bytes) -> None:
    numbers = {float(digits) for digits in _DIGITS.findall(sent)}
    if message.kind == "vitals":
        for name, value in message.item.items():
            if name != "time" and value is not None and value not in numbers:
                assert name == "temperature"
                assert any(abs((each - 32) / 1.8 - value) < 0.01 for each in numbers)
        return
    samples = payloads.waveform(message.kind, message.item).samples  # type: ignore[arg-type]
    known = [each for each in samples.ravel().tolist() if not math.isnan(each)]
    assert not known or min(numbers) <= min(known) <= max(known) <= max(numbers)


def try_one(data: bytes) -> None:
    fuzzed = atheris.FuzzedDataProvider(data)
    reader = Reader(fuzzed.PickValueInList([1200, 9600]), fuzzed.PickValueInList(list(BARE)))
    now, sent = 1.8e9, b""
    for _ in range(8):
        if not fuzzed.remaining_bytes():
            break
        if fuzzed.ConsumeIntInRange(0, 3) == 3:
            pieces, wait_s = list(next_frames(fuzzed)), 0.1
        else:  # Waveforms take seconds to time.
            pieces = [next_bytes(fuzzed)] * fuzzed.ConsumeIntInRange(1, 24)
            wait_s = fuzzed.PickValueInList(list(WAITS_S))
        for piece in pieces:
            now += wait_s
            sent += piece
            for each in reader.feed(piece, now):
                if isinstance(each, Message):
                    check(each, sent)


if __name__ == "__main__":
    atheris.Setup(sys.argv, try_one)
    atheris.Fuzz()
