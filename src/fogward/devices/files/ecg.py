"""ECG recordings: WFDB, EDF, or text."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from fogward.devices.files import workbooks
from fogward.devices.files.columns import MEASURED, Vocabulary
from fogward.devices.files.layout import Layout
from fogward.devices.files.leads import MILLIVOLTS, check_length, choose_lead, names_a_lead
from fogward.devices.files.sampled import Kind, check_rate, note_own_rate, read_columns
from fogward.devices.files.sheets import best_header
from fogward.devices.files.spool import BLOCK, gather
from fogward.devices.files.text import Text, Warn, plain, require_file
from fogward.domain.errors import FogwardError, InvalidError
from fogward.domain.recordings import EDF_MARKS_GAPS, Recording

MAX_TEXT_BYTES = 2**31
"""Room for a day at 1,000 Hz, with a time on each row."""

_ECG = Kind("ECG", "lead off", 25, 10_000)


def read_ecg(
    path: Path,
    *,
    fs: float | None = None,
    lead: str | None = None,
    encoding: str | None = None,
    warn: Warn = warnings.warn,
) -> Recording:
    """Read one lead, in mV where the file gives a unit. `fs` serves a file that gives no rate."""
    check_rate(fs)
    if header := _wfdb_header(path):
        recording = _read_wfdb(header, lead)
    elif path.suffix.lower() == ".edf":
        recording = _read_edf(path, lead, warn)
    else:
        recording = _read_text(Text(path, encoding, limit=MAX_TEXT_BYTES), fs, lead, warn)
    if not len(recording.samples) or not 0 < recording.fs < math.inf:
        raise InvalidError("the file holds no samples")
    note_own_rate(recording.fs, fs, warn)
    return recording


def holds_ecg(path: Path, encoding: str | None = None) -> bool:
    """Say whether a file is better read as an ECG than as a table of vital signs."""
    if _wfdb_header(path) or path.suffix.lower() == ".edf":
        return True
    if path.suffix.lower() in workbooks.SUFFIXES:
        return False
    text = Text(path, encoding, limit=MAX_TEXT_BYTES)
    try:
        layout = Layout.of(text)
    except InvalidError:
        return False
    # A named lead settles it, since a chest strap logs its own heart rate beside the trace.
    if layout.traced:
        return True
    _, columns = best_header(text, Vocabulary({}))
    return len(layout.signals) == 1 and not any(column.role in MEASURED for column in columns)


def _read_text(text: Text, fs: float | None, lead: str | None, warn: Warn) -> Recording:
    layout = Layout.of(text)
    index = layout.signals[choose_lead([layout.names[i] for i in layout.signals], lead)]
    read = read_columns(text, layout, [index], _ECG, fs, warn, layout.millivolts(index))
    return Recording(read.samples.reshape(-1), read.fs, read.start, layout.names[index] or None)


def _wfdb_header(path: Path) -> Path | None:
    """Return the header of the record that a path names: 100.hea, 100.dat or just 100."""
    if path.suffix.lower() == ".hea":
        return path
    header = Path(f"{path.with_suffix('') if path.suffix == '.dat' else path}.hea")
    with suppress(OSError):
        return header if header.is_file() else None
    return None


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """Name the cause of a failure. On a damaged file, these libraries raise almost anything."""
    try:
        yield
    except FogwardError:
        raise
    except FileNotFoundError as error:
        raise InvalidError(
            f"the record needs the file {error.filename}, which is missing"
        ) from None
    except Exception as error:
        raise InvalidError(f"the file is damaged, or is not {kind} ({error})") from None


def _read_wfdb(path: Path, lead: str | None) -> Recording:
    import wfdb  # Imported late: it brings in pandas, which takes a second.

    require_file(path)
    path = path.absolute()  # wfdb would fetch a name that looks like a URL.
    with _reading("WFDB"):
        header, channels = wfdb.read_header(path), wfdb.read_channel_header(path).signals
        check_length(header.n_frames or 0)
        names = [channel.name or "" for channel in channels]
        # The format exists for ECGs, and many records do not name their leads.
        unnamed = lead is None and not any(map(names_a_lead, names))
        index = 0 if unnamed and channels[0].units == "mV" else choose_lead(names, lead)
        scale = MILLIVOLTS.get(plain(channels[index].units or ""), 1.0)
        # A header need not give the length, and then the record can only be read whole.
        edges = [*range(0, header.n_frames or 1, BLOCK), None]
        parts = (
            wfdb.read_record(
                path, layout="expanded", start=start, stop=stop, channels=[index], resolution=32
            ).signals
            for start, stop in pairwise(edges)
        )
        first = next(parts)
        samples = gather((part.values[0] * scale for part in chain([first], parts)), np.float32)
    fs = float(header.fs * first.samples_per_frame[0])
    return Recording(samples, fs, header.base_datetime, names[index] or None)


def _read_edf(path: Path, lead: str | None, warn: Warn) -> Recording:
    import edfio

    # Each block opens the file anew. A file that stayed mapped would fill memory as it was read.
    opened = partial(edfio.read_edf, path, header_encoding="latin-1")
    require_file(path)
    with _reading("EDF"), warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        edf = opened()
        if edf.reserved.startswith("EDF+D") and not opened().is_continuous:
            raise InvalidError("the recording is in pieces (EDF+D); export it as continuous EDF")
        signal = edf.signals[index := choose_lead(edf.labels, lead)]
        check_length(length := signal.samples_per_data_record * edf.num_data_records)
        fs, scale = signal.sampling_frequency, MILLIVOLTS.get(plain(signal.physical_dimension), 1.0)
        parts = (
            opened().signals[index].get_data_slice(start / fs, stop / fs) * scale
            for start, stop in pairwise([*range(0, length, BLOCK), length])
        )
        if signal.transducer_type == EDF_MARKS_GAPS:
            step = (signal.physical_max - signal.physical_min) / (
                signal.digital_max - signal.digital_min
            )
            floor = (signal.physical_min + step / 2) * scale
            parts = (np.where(part < floor, np.nan, part) for part in parts)
        samples = gather(parts, np.float32)
        began = _edf_start(path, edf.bytes_in_header_record, edf.num_data_records)
    for complaint in dict.fromkeys(str(complaint.message) for complaint in complaints):
        warn(complaint)
    return Recording(samples, fs, began, signal.label)


def _edf_start(path: Path, header_bytes: int, records: int) -> datetime | None:
    """Read it from the header and one record. Given them all, edfio would load them all."""
    import edfio

    with path.open("rb") as file:
        head = file.read(header_bytes + path.stat().st_size // max(records, 1))
    # An anonymised file has no date.
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        return edfio.read_edf(head, header_encoding="latin-1").startdatetime
    return None
