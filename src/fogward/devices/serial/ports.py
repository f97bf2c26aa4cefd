"""This machine's serial ports, under names that last."""

import errno
import os
import re
from collections import Counter
from pathlib import Path
from typing import Literal

import serial
from msgspec import Struct
from serial.tools.list_ports import comports

from fogward.domain.errors import InvalidError

LINKS = Path("/dev/serial")

_TERMINAL = re.compile(r"/dev/(tty[A-Z.].*|cu\..+|pts/\d+|ttys\d+|rfcomm\d+)")
_STOCK_SERIALS = (None, "", "0", "0000", "0001")
_CAUSES = {
    errno.ENOENT: "it is unplugged",
    errno.EACCES: "the gateway may not open it; add its user to the dialout group",
    errno.EAGAIN: "another program is using it",
    errno.EBUSY: "another program is using it",
}


class Port(Struct, kw_only=True):
    path: str
    description: str
    follows: Literal["board", "socket", "nothing"]
    """What the path stays with when boards are plugged in again, in any order."""


def available() -> list[Port]:
    """List the ports. Boards with no serial number of their own are known by their USB socket.

    Such boards share one name in `by-id`, which goes to whichever was plugged in last.
    """
    found = comports()
    serials = Counter(each.serial_number for each in found)
    by_id, by_path = _links("by-id"), _links("by-path")
    ports = []
    for each in found:
        port = Port(path=each.device, description=each.product or each.name, follows="nothing")
        unique = each.serial_number not in _STOCK_SERIALS and serials[each.serial_number] == 1
        if unique and each.device in by_id:
            port.path, port.follows = by_id[each.device], "board"
        elif each.device in by_path:
            port.path, port.follows = by_path[each.device], "socket"
        ports.append(port)
    return sorted(ports, key=lambda port: (port.follows == "nothing", port.path))


def lasting(path: str) -> str:
    """Return the listed name of a port: `ttyUSB0` may be another patient's board tomorrow."""
    return next((port.path for port in available() if same(port.path, path)), path)


def same(path: str, other: str) -> bool:
    return os.path.realpath(path) == os.path.realpath(other)


def check(path: str) -> None:
    """Refuse what is there and is no serial port. Merely opening some devices sets them off."""
    if re.fullmatch(r"COM\d+", path):
        return
    if not Path(path).is_absolute():
        raise InvalidError("give the port's whole path, as in /dev/serial/by-id/NAME")
    try:
        target = os.path.realpath(path, strict=True)
    except OSError:
        return  # It may be plugged in later.
    if not _TERMINAL.fullmatch(target):
        raise InvalidError("it is not a serial port")


def connect(path: str, baud: int) -> serial.Serial:
    """Open a port for reads and writes that never wait."""
    check(path)
    try:
        return serial.Serial(path, baud, timeout=0, write_timeout=0, exclusive=True)
    except Exception as error:  # pyserial lets termios's and fcntl's own errors through.
        number = getattr(error, "errno", None) or 0
        raise InvalidError(_CAUSES.get(number, "it cannot be opened at that baud rate")) from None


def _links(folder: str) -> dict[str, str]:
    return {os.path.realpath(link): str(link) for link in sorted((LINKS / folder).glob("*"))}
