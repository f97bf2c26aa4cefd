"""`fogward export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fogward.cli.options import DEFAULT_DATA, Data
from fogward.domain.errors import FogwardError, InvalidError

_FORMATS = {".edf": "edf", ".hea": "wfdb", ".zip": "wfdb"}


def export(
    file: Path,
    /,
    *,
    patient: str,
    signal: str = "ecg",
    since: str | None = None,
    until: str | None = None,
    data: Data = DEFAULT_DATA,
    replace: Annotated[bool, Parameter(negative="", show_default=False)] = False,
) -> None:
    """Write a patient's recording as EDF or WFDB. It works whether or not the gateway is running.

    Args:
        file: NAME.edf; NAME.hea for a WFDB record, with NAME.dat beside it; or NAME.zip for both.
        patient: The patient's id in the gateway.
        signal: ecg, ppg, motion, eeg or emg. Where several devices gave it, one recording's id.
        since: A day, or a time with its zone. By default, the first sample that is stored.
        until: The last day, or a time with its zone. By default, the last sample.
        replace: Go on if the file exists.
    """
    from tempfile import TemporaryDirectory
    from urllib.parse import quote
    from zipfile import ZipFile

    from fogward.cli.console import connect

    suffix = file.suffix.lower()
    if suffix not in _FORMATS:
        raise InvalidError(f"the file's name must end in {', '.join(_FORMATS)}, for its format")
    targets = [file.with_suffix(".dat"), file] if suffix == ".hea" else [file]
    query = {"since": since or "", "until": until or ""}
    if _FORMATS[suffix] == "wfdb":
        query["name"] = file.stem
    path = f"/api/patients/{quote(patient, safe='')}/recordings/{quote(signal, safe='')}"
    try:
        if not replace and (taken := [each for each in targets if each.exists()]):
            raise InvalidError(f"{taken[0]} exists; add --replace to write over it")
        # Beside the file, so that it appears whole or not at all.
        with TemporaryDirectory(dir=file.parent) as folder, connect(data) as client:
            whole = Path(folder, "download")
            with (
                client.stream("GET", f"{path}/{_FORMATS[suffix]}", params=query) as reply,
                whole.open("wb") as written,
            ):
                written.writelines(reply.iter_bytes())
            if suffix == ".hea":
                with ZipFile(whole) as archive:
                    for each in targets:
                        Path(archive.extract(each.stem + each.suffix.lower(), folder)).replace(each)
            else:
                whole.replace(file)
    except OSError as error:
        raise FogwardError(f"{file} could not be written: {error.strerror}") from None
    size = sum(each.stat().st_size for each in targets)
    print(f"Wrote {size / 1e6:,.1f} MB to {' and '.join(map(str, targets))}.")
