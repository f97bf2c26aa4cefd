"""Reads a search's parameters. Any that would not be applied is refused, and never ignored."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple, Self

import msgspec

from fogward.domain.errors import InvalidError
from fogward.gateway.reports.sources import Sources
from fogward.web.fhir import dates
from fogward.web.fhir.elements import IN_ERROR, Json
from fogward.web.fhir.feeds import END
from fogward.web.fhir.kinds import KINDS, Kind, kind_named
from fogward.web.fhir.parameters import id_in, split

Pairs = list[tuple[str, str]]

DEFAULT_COUNT = 1000
MOST_COUNT = 10_000
MOST_VALUES = 200
CURSOR = "_cursor"

_SHARED_PARTS = {"code", "category", "component-code", "combo-code"}
"""These are the same for every reading of a measure, so they choose which series are read."""
_OF_THE_FORM = {"_format", "_pretty", "_total", "_elements"}
"""These select nothing, and FHIR lets a server send more than `_elements` asks for."""


class Cursor(NamedTuple):
    """When the first page was asked for, and the place of the last resource looked at."""

    began: Annotated[float, msgspec.Meta(ge=0, le=END // 1000)]
    place: tuple[Annotated[int, msgspec.Meta(ge=-END, le=END)], str, str]

    def encode(self) -> str:
        return urlsafe_b64encode(msgspec.json.encode(self)).decode().rstrip("=")

    @classmethod
    def decode(cls, text: str) -> Self:
        try:
            return msgspec.json.decode(urlsafe_b64decode(f"{text}=="), type=cls)
        except (ValueError, msgspec.DecodeError):
            raise InvalidError(f"{CURSOR} must be taken from a bundle's `next` link") from None


@dataclass
class Search:
    kinds: list[Kind]
    patient_ids: frozenset[str] | None = None
    ids: frozenset[str] | None = None
    periods: list[range] = field(default_factory=lambda: [dates.ALWAYS])
    tests: list[tuple[str, Callable[[Json], bool]]] = field(default_factory=list)
    """Each with its parameter's name."""
    chained: list["Search"] = field(default_factory=list)
    """Searches for patients, which the resource's own must match."""
    errors: bool = False
    """What was entered in error is found only by its id, or by asking for that status."""
    includes: set[str] = field(default_factory=set)
    sort: str = ""
    descending: bool = False
    count: int = DEFAULT_COUNT
    cursor: Cursor | None = None

    @classmethod
    def of(cls, kind: Kind, pairs: Pairs, sources: Sources, base: str) -> Self:
        search = cls([kind])
        for name, value in _checked(pairs):
            if name == "_sort":
                search._sort_by(kind, value)
            elif name == "_include":
                search._include(kind, value)
            elif not search._pages_by(name, value):
                search._narrow(kind, name, split(value, ","), sources, base)
        return search

    @classmethod
    def everything(cls, patient_id: str, pairs: Pairs, sources: Sources) -> Self:
        search, types = cls([], frozenset([patient_id])), list[str]()
        for name, value in _checked(pairs):
            if name in ("start", "end"):
                own = dates.period_of(value, sources.zone)
                side = range(own.start, END) if name == "start" else range(-END, own.stop)
                search.periods = dates.common(search.periods, [side])
            elif name == "_type":
                types += value.split(",")
            elif not search._pages_by(name, value):
                raise InvalidError(
                    f"$everything does not take {name!r:.60}; use start, end, _type and _count"
                )
        if unknown := set(types) - KINDS.keys():
            raise InvalidError(f"_type has no {min(unknown)!r:.60}; use {', '.join(KINDS)}")
        search.kinds = [kind_named(name) for name in dict.fromkeys(types or KINDS)]
        search.includes = {"Device"} & set(types or KINDS)
        return search

    def keep_to(self, patient_ids: Iterable[str]) -> None:
        self.patient_ids = _both(self.patient_ids, patient_ids)

    def could_match(self, shared: Json) -> bool:
        return all(test(shared) for name, test in self.tests if name in _SHARED_PARTS)

    def could_be(self, status: str) -> bool:
        asked = all(test({"status": status}) for name, test in self.tests if name == "status")
        return asked and (self.errors or status != IN_ERROR)

    def _pages_by(self, name: str, value: str) -> bool:
        """Take a parameter that selects nothing, or say that it is not one."""
        if name == "_count":
            if not (value.isascii() and value.isdecimal() and len(value) < 20):
                raise InvalidError(f"_count must be a whole number, not {value!r:.40}")
            self.count = self.count and min(int(value), MOST_COUNT)
        elif name == CURSOR:
            self.cursor = Cursor.decode(value)
        elif name == "_summary":
            if value not in ("count", "false", "data"):
                raise InvalidError(f"_summary takes count, data or false, not {value!r:.40}")
            self.count *= value != "count"
        else:
            return name in _OF_THE_FORM
        return True

    def _sort_by(self, kind: Kind, value: str) -> None:
        known = [*filter(None, [kind.when]), *kind.sorts]
        if self.sort or value.removeprefix("-") not in known:
            choices = f"one of {', '.join(known)}, with or without -" if known else "nothing"
            raise InvalidError(f"{kind.name} can be sorted by {choices}")
        self.sort, self.descending = value.removeprefix("-"), value.startswith("-")

    def _include(self, kind: Kind, value: str) -> None:
        known = kind.includes | {f"{name}:{to}": to for name, to in kind.includes.items()}
        if value not in known:
            raise InvalidError(f"_include takes {', '.join(kind.includes) or 'nothing'} here")
        self.includes.add(known[value])

    def _narrow(
        self, kind: Kind, key: str, choices: list[str], sources: Sources, base: str
    ) -> None:
        head, chained, rest = key.partition(".")
        name, _, modifier = head.partition(":")
        if name in kind.whose and modifier == "identifier" and not chained:
            modifier, chained, rest = "", ".", "identifier"
        parameter = kind.parameters.get(name)
        if parameter is None or (chained and name not in kind.whose) or head.endswith(":"):
            known = ", ".join(kind.parameters)
            raise InvalidError(f"{kind.name} cannot be searched by {key!r:.60}; use {known}")
        if name == "_id" and modifier:
            raise InvalidError("_id takes no modifier")
        parameter.check(name, modifier)
        if chained:
            self.chained.append(inner := Search([KINDS["Patient"]]))
            inner._narrow(inner.kinds[0], rest, choices, sources, base)
        elif name in kind.whose:
            self.keep_to(id_in(each, "Patient", base) for each in choices)
        elif name == "_id":
            self.ids, self.errors = _both(self.ids, choices), True
        elif name == kind.when:
            chosen = [period for each in choices for period in dates.selected(each, sources.zone)]
            self.periods = dates.common(self.periods, chosen)
        else:
            self.tests.append((name, parameter.test(modifier, choices, sources.zone, base)))
            self.errors |= not modifier and any(each.endswith(IN_ERROR) for each in choices)


def _both(these: frozenset[str] | None, those: Iterable[str]) -> frozenset[str]:
    return frozenset(those) if these is None else these.intersection(those)


def _checked(pairs: Pairs) -> Pairs:
    """FHIR lets a server ignore `patient=`, but a script's unset variable must not get everyone."""
    values = [(name, each) for name, value in pairs for each in split(value, ",")]
    if len(values) > MOST_VALUES:
        raise InvalidError(f"a search takes {MOST_VALUES} values at most")
    for name, value in values:
        blank_identifier = "identifier" in name and not split(value, "|")[-1].strip()
        if blank_identifier or not value.strip(" |"):
            raise InvalidError(f"{name!r:.60} has an empty value")
    return pairs
