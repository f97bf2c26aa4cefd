"""A message's header and segments, and the acknowledgement that answers it."""

import re
import time
from typing import Literal, NamedTuple

from fogward.devices.hl7.framing import MAX_BYTES
from fogward.domain.errors import InvalidError, TooLargeError

Outcome = Literal["A", "E", "R"]
"""Accepted, in error or rejected: the second letter of MSA-1."""

_MARKS = "|^~\\&"
_ESCAPED = dict(zip("FSRET", _MARKS, strict=True))
_ESCAPE = re.compile(r"\\([FSRET])\\")
_UNSAFE = re.compile(r"[^ -~]|[|^~\\&]")
_HEAD = re.compile(rb"MSH([!-/:-@\[-`{-~]{5})[^\r\n]*")
_MOST_HEADER_BYTES = 2048
_CHARSETS = {f"8859/{part}": f"iso8859-{part}" for part in (*range(2, 10), 15)} | {
    "GB 18030-2000": "gb18030",
    "BIG-5": "big5",
}


class Message(NamedTuple):
    """Whatever delimiters it came with, it has the usual ones here."""

    header: list[str]
    """MSH-n is at n - 1."""
    segments: list[str]
    marks: str
    charset: str

    @property
    def application(self) -> str:
        return self.header[2][:100]

    @property
    def kind(self) -> str:
        return "^".join(self.header[8].split("^")[:2])

    @property
    def is_training(self) -> bool:
        return self.header[10][:1] in ("T", "D")

    def ack(self, outcome: Outcome, now: float, why: str = "") -> bytes | None:
        """Return the answer, unless the sender has asked for none."""
        header = self.header
        mode = _mode(header[14], header[15], outcome == "A")
        if mode is None or header[8].startswith("ACK"):
            return None
        event = header[8].partition("^")[2].partition("^")[0]
        sent = time.strftime("%Y%m%d%H%M%S+0000", time.gmtime(now))
        text = (
            f"MSH|^~\\&|{header[4] or 'fogward'}|{header[5]}|{header[2]}|{header[3]}|{sent}||"
            f"ACK^{event}^ACK|{header[9] or 0}|{header[10] or 'P'}|{header[11] or '2.6'}\r"
            f"MSA|{mode}{outcome}|{header[9]}{why and '|' + _UNSAFE.sub(' ', why[:80])}\r"
        )
        if self.marks != _MARKS:
            text = text.translate({to: mark for mark, to in _to_usual(self.marks).items()})
        return text.encode(self.charset, "replace")


UNREADABLE = Message([""] * 18, [], _MARKS, "ascii")
"""Stands in for a message with no header, so that it can be answered."""


def parse(raw: bytes) -> Message:
    if len(raw) > MAX_BYTES:
        raise TooLargeError(f"the message is too large: the limit is {MAX_BYTES:,} bytes")
    raw = raw.removeprefix(b"\xef\xbb\xbf").lstrip()
    head = _HEAD.match(raw)
    if head is None or len(set(head[1])) < 5:
        raise InvalidError("the message does not start with MSH and five different delimiters")
    if head.end() > _MOST_HEADER_BYTES:
        raise InvalidError("the MSH segment does not end; each segment ends with a CR")
    named = b"".join(head[0].split(head[1][:1])[17:18]).decode("latin-1")
    charset = _CHARSETS.get(named, "utf-8")
    try:
        text = raw.decode(charset)
    except UnicodeDecodeError:
        text, charset = raw.decode("latin-1"), "latin-1"
    if (marks := head[1].decode()) != _MARKS:
        text = text.translate(_to_usual(marks))
    first, *segments = text.replace("\n", "\r").split("\r")
    return Message(first.split("|") + UNREADABLE.header, segments, marks, charset)


def text_of(part: str) -> str:
    """Return the smallest part of a field as a person would read it. `""` is HL7's null."""
    text = _ESCAPE.sub(lambda found: _ESCAPED[found[1]], part).strip()
    return "" if text == '""' else "".join(filter(str.isprintable, text))


def _to_usual(marks: str) -> dict[int, int]:
    """Return a swap of characters, so that a usual delimiter in the text stays text."""
    displaced = "".join(mark for mark in _MARKS if mark not in marks)
    freed = "".join(mark for mark in marks if mark not in _MARKS)
    return str.maketrans(marks + displaced, _MARKS + freed)


def _mode(accept: str, application: str, good: bool) -> str | None:
    """Return MSA-1's first letter. MSH-15 and MSH-16 ask for enhanced mode, and say when."""
    unwanted = ("", "NE", "ER" if good else "SU")
    if accept not in unwanted:
        return "C"
    return "A" if application not in unwanted or not (accept or application) else None
