"""Search parameters, and how each type of them is matched against a resource."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

from fogward.devices.files.text import plain
from fogward.domain.errors import InvalidError
from fogward.web.fhir import dates
from fogward.web.fhir.elements import Json

_MODIFIERS = {"token": ("not", "text"), "string": ("exact", "contains")}


class Parameter(NamedTuple):
    type: Literal["token", "string", "date", "reference"]
    paths: str = ""
    """Where its values lie in a resource, with a space between paths."""
    about: str = ""
    """What a client could not assume. For a reference, the type that it points to."""
    system: str = ""
    """The system of a token that is a bare code."""

    def values(self, resource: Json) -> Iterator[Any]:
        for path in self.paths.split():
            nodes = [resource]
            for step in path.split("."):
                inner = [node[step] for node in nodes if step in node]
                nodes = [each for one in inner for each in (one if type(one) is list else [one])]
            yield from nodes

    def check(self, name: str, modifier: str) -> None:
        typed = (self.about,) if self.type == "reference" else ()
        if modifier and modifier not in _MODIFIERS.get(self.type, typed):
            raise InvalidError(f"{name} does not take the modifier {modifier!r:.40}")

    def test(
        self, modifier: str, choices: list[str], zone: ZoneInfo, base: str
    ) -> Callable[[Json], bool]:
        """Return the test that a resource has any of the choices."""
        tests = [self._test(modifier, choice, zone, base) for choice in choices]
        wanted = modifier != "not"
        return lambda resource: wanted == any(t(v) for v in self.values(resource) for t in tests)

    def _test(self, modifier: str, text: str, zone: ZoneInfo, base: str) -> Callable[[Any], bool]:
        if self.type == "date":
            periods = dates.selected(text, zone)
            return lambda day: any(dates.period_of(str(day), zone).start in p for p in periods)
        if self.type == "reference":
            target = f"{self.about}/{id_in(text, self.about, base)}"
            return lambda value: bool(value.get("reference") == target)
        if self.type == "string":
            return _string_test(modifier, unescaped(text))
        if modifier == "text":
            begins = _string_test("", unescaped(text))
            return lambda value: isinstance(value, dict) and begins(value.get("text", ""))
        *systems, code = map(unescaped, split(text, "|"))
        if len(systems) > 1:
            raise InvalidError(f"{text!r:.60} is not a code; write CODE or SYSTEM|CODE")
        return lambda value: any(
            systems in ([], [system]) and code in ("", own) for system, own in self._codes(value)
        )

    def _codes(self, value: Any) -> list[tuple[str, str]]:
        """Return the systems and codes of a code, a boolean, an Identifier or a concept."""
        if not isinstance(value, dict):
            return [(self.system, str(value).lower())]
        if "value" in value:
            return [(value["system"], value["value"])]
        return [(each["system"], each["code"]) for each in value.get("coding", ())]


def split(text: str, separator: str) -> list[str]:
    """Split where a backslash does not forbid it, keeping the backslashes."""
    parts = [""]
    for piece in re.findall(r"\\?.", text, re.DOTALL):
        if piece == separator:
            parts.append("")
        else:
            parts[-1] += piece
    return parts


def unescaped(text: str) -> str:
    return re.sub(r"\\([,|$\\])", r"\1", text)


def id_in(reference: str, kind: str, base: str) -> str:
    """Return the id in `ID`, `Kind/ID` or our own full address. Any other then matches nothing."""
    return reference.removeprefix(f"{base}/").removeprefix(f"{kind}/")


def _string_test(modifier: str, wanted: str) -> Callable[[str], bool]:
    if modifier == "exact":
        return wanted.__eq__
    # A name is kept as one text, so each of its words counts as a start.
    start = "" if modifier == "contains" else r"(?<!\w)"
    if not (letters := plain(wanted)):
        raise InvalidError(f"{wanted!r:.40} has nothing to search for")
    pattern = re.compile(start + re.escape(letters))
    return lambda text: pattern.search(plain(text)) is not None
