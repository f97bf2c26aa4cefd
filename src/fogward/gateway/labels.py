"""Exports the verdicts as a training set: a table of labels, and a WFDB record for each clip."""

import csv
import hashlib
import io
import json
from collections.abc import Container
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from fogward.domain.verdicts import Clip, Excerpt, FindingVerdict, excerpt_id
from fogward.gateway.exports.wfdb import Record
from fogward.store import waveforms
from fogward.store.queries import Queries

_COLUMNS = (
    "label",
    "patient",
    "kind",
    "answer",
    "analyser",
    "record",
    "start",
    "end",
    "inputs",
    "instead",
)


def write_labels(queries: Queries, patients: Container[str], file: IO[bytes]) -> None:
    """Write a zip with no name, date, note or id in it.

    What was entered in error is on no patient's chart. It is left out, as nobody knows whose it is.
    """
    table = io.StringIO()
    rows = csv.DictWriter(table, _COLUMNS)
    rows.writeheader()
    given = [v for v in queries.filed(FindingVerdict) if v.answer and v.patient_id in patients]
    with ZipFile(file, "w") as archive:

        def add(name: str, content: str | bytes) -> None:
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)

        for verdict in sorted(given, key=lambda each: _opaque(each.id)):
            name = _opaque(verdict.id)
            excerpt = queries.record(Excerpt, excerpt_id(verdict.finding_id)) or Excerpt()
            row: dict[str, object] = {
                "label": name,
                "patient": _opaque(verdict.patient_id),
                "kind": verdict.kind,
                "answer": verdict.answer,
                "instead": verdict.instead,
                "analyser": verdict.analyser,
                "inputs": json.dumps(excerpt.inputs) if excerpt.inputs else None,
            }
            if clip := excerpt.clip:
                header, data = _wfdb(name, clip)
                add(f"records/{name}.hea", header)
                add(f"records/{name}.dat", data)
                row["record"] = f"records/{name}"
                row["start"] = round(verdict.start.timestamp() - clip.time, 3)
                row["end"] = verdict.end and round(verdict.end.timestamp() - clip.time, 3)
            rows.writerow(row)
        add("labels.csv", table.getvalue())


def _opaque(record_id: str) -> str:
    """An id holds the time at which it was made, and 64 random bits that keep this one-way."""
    return "x" + hashlib.sha256(record_id.encode()).hexdigest()[:15]


def _wfdb(name: str, clip: Clip) -> tuple[str, bytes]:
    """Return a record's header, and its samples."""
    samples = waveforms.unpack(clip.packed, clip.scale).astype(np.float64)
    peak = float(np.nanmax(np.abs(samples), initial=0))
    record = Record(name, clip.fs, [clip.signal], clip.unit, peak, clip.scale)
    data = record.data(samples[:, None])
    return record.header(), data
