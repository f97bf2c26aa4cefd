"""Fuzzes the Bluetooth decoders: `python -m fuzz.ble -max_total_time=30 -timeout=2`."""

import sys

import atheris

with atheris.instrument_imports(include=["fogward.devices.ble"]):
    from tests.protocols import ble_oracle


def one_input(data: bytes) -> None:
    for number in ble_oracle.LAYOUTS:
        ble_oracle.check(number, data)
    ble_oracle.check_others(data)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
