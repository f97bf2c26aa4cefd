"""The record access control point, which asks a device for what is in its memory."""

import struct

from fogward.devices.ble.fields import Fields, uuid
from fogward.domain.errors import InvalidError

CONTROL_POINT = uuid(0x2A52)

_REPORT, _RESPONSE = 1, 6
_ALL, _AT_LEAST = 1, 3
_BY_SEQUENCE = 1
_SUCCESS, _NO_RECORDS = 1, 6
_REFUSALS = {
    2: "it does not report records",
    3: "it calls the operator invalid",
    4: "it does not support the operator",
    5: "it calls the operand invalid",
    8: "it could not finish",
    9: "it does not support the operand",
}

REPORT_ALL = bytes([_REPORT, _ALL])


def report_from(sequence: int) -> bytes:
    return struct.pack("<BBBH", _REPORT, _AT_LEAST, _BY_SEQUENCE, sequence)


def refusal(data: bytes) -> str | None:
    """Read the answer to a report. None means that every record asked for has been sent."""
    fields = Fields(data)
    operation, _, request, code = (fields.whole(1) for _ in range(4))
    if (operation, request) != (_RESPONSE, _REPORT):
        raise InvalidError("the device answered a request that was not made")
    return None if code in (_SUCCESS, _NO_RECORDS) else _REFUSALS.get(code, f"error {code}")
