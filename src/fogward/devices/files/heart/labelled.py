"""Reads a heart table that also says who proved to be ill."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fogward.devices.files.columns import Column
from fogward.devices.files.grid import Grid, Header
from fogward.devices.files.heart import words
from fogward.devices.files.heart.codes import Codes
from fogward.devices.files.heart.header import find_header
from fogward.devices.files.heart.table import HeartTable, read_heart
from fogward.devices.files.text import Text, Warn, is_blank, number
from fogward.domain.errors import InvalidError
from fogward.domain.heart import INPUTS

# Kaggle's `target` is not here, since its 1 means well.
_NAMES = ("disease", "heartdisease", "label", "num")
_WORDS = {
    **dict.fromkeys(("no", "n", "false", "absent", "absence"), False),
    **dict.fromkeys(("yes", "y", "true", "present", "presence"), True),
}
_UCI_GRADES = range(5)


@dataclass(frozen=True, slots=True)
class LabelledTable(HeartTable):
    labels: list[bool | None]

    def usable(self) -> list[int]:
        """Return the rows with a label. Of a patient with several, only the last counts."""
        labelled = (row for row, label in enumerate(self.labels) if label is not None)
        return sorted({self.patients[row] or row: row for row in labelled}.values())


def read_labelled(
    path: Path,
    *,
    label: str | None = None,
    codes: Codes | None = None,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    warn: Warn = warnings.warn,
) -> LabelledTable:
    """Read as `read_heart` does. `label` names the column of labels, if its name is unusual."""
    table = read_heart(
        path, codes=codes, units=units, columns=columns, encoding=encoding, sheet=sheet, warn=warn
    )
    text = Text(path, encoding, sheet)
    header = find_header(text.head(), words.Names(columns or {}))
    at = _place(header, label)
    only = {at: Column(header.names[at], "label", 0, None)}
    grid = Grid(text, header._replace(columns=only), words.unit_of, lambda _: None)
    _, distinct, places = grid.cells["label"]
    cells = {line: distinct[place] for line, place in zip(grid.lines, places, strict=True)}
    labels = [_label(cells.get(line, ""), line) for line in table.lines]
    ignored = [name for name in table.ignored if name != header.names[at]]
    return LabelledTable(
        table.rows, table.lines, table.patients, table.problems, table.notes, ignored, labels
    )


def _place(header: Header, label: str | None) -> int:
    names = list(map(words.key, header.names))
    for name in [words.key(label)] if label else _NAMES:
        if name in names:
            return names.index(name)
    if label:
        raise InvalidError(f"no column is named {label!r:.40}")
    after_findings = max(header.columns) + 1
    if not header.named and len(INPUTS) <= after_findings < len(names):
        return after_findings
    raise InvalidError("no column says who was ill; call it disease, or name it with --label")


def _label(cell: str, line: int) -> bool | None:
    if words.key(cell) in _WORDS:
        return _WORDS[words.key(cell)]
    if is_blank(cell):
        return None
    if (grade := number(cell)) in _UCI_GRADES:
        return bool(grade)
    raise InvalidError(f"line {line}: a label must be yes, no, or 0 to 4, not {cell!r:.40}")
