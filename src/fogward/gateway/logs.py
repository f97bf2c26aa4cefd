"""The program's log. It says what failed and where, and quotes nothing that it was given."""

import logging
import os
import re
import traceback
from typing import Any

import apsw


class Discreet(logging.Formatter):
    """Libraries and exceptions quote values freely, so their words are left out."""

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.partition(".")[0] == "fogward"
        said = record.getMessage() if ours else f"{record.name}, {record.filename}:{record.lineno}"
        line = f"{self.formatTime(record)} {record.levelname} {said}"
        error = record.exc_info[1] if record.exc_info else None
        return f"{line}\n{_traced(error, set())}" if error else line


def begin() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Discreet())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("fogward").setLevel(logging.INFO)


def frames_in(output: str) -> str:
    """Return of another Python's error output only where it failed, and the exception's type."""
    kept = re.findall(r'(?m)^  File ".*", line \d+.*|^[\w.]+(?:Error|Exception)\b', output)
    return "\n".join(["", *kept[-40:]])


def _traced(error: BaseException, seen: set[int]) -> str:
    seen.add(id(error))
    inner: list[Any] = [error.__cause__ or error.__context__]
    if isinstance(error, BaseExceptionGroup):
        inner += error.exceptions
    causes = [_traced(each, seen) + "\n" for each in inner if each and id(each) not in seen]
    frames = traceback.format_tb(error.__traceback__)
    return "".join([*causes, "Traceback (most recent call last):\n", *frames, _named(error)])


def _named(error: BaseException) -> str:
    name = type(error).__qualname__
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f"{name}: {os.strerror(error.errno)}"
    # Values are bound, so SQLite's words name only tables and columns.
    return f"{name}: {error}" if isinstance(error, apsw.Error) else name
