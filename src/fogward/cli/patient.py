"""`fogward patient`: all that is held on one patient."""

import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from cyclopts import App

from fogward.cli.options import DEFAULT_DATA, Data
from fogward.domain.errors import FogwardError, InvalidError

if TYPE_CHECKING:
    import httpx

app = App(name="patient", help="Export or erase all that is held on one patient.")


@app.command
def export(patient: str, file: Path, /, *, data: Data = DEFAULT_DATA) -> None:
    """Write a zip of a patient's record, readings, waveforms, heart sounds and history.

    Args:
        patient: The patient's id.
        file: A file that does not exist yet.
    """
    from tempfile import TemporaryDirectory

    try:
        if file.exists():
            raise InvalidError(f"{file} exists; choose another name")
        # Beside the file, so that it appears whole or not at all.
        with TemporaryDirectory(dir=file.parent) as folder, _connect(data) as client:
            (whole := Path(folder, "download")).touch(mode=0o600)
            with (
                client.stream("GET", f"{_path(patient)}/everything.zip") as reply,
                whole.open("wb") as written,
            ):
                written.writelines(reply.iter_bytes())
            whole.replace(file)
    except OSError as error:
        raise FogwardError(f"{file} could not be written: {error.strerror}") from None
    print(f"Wrote {file.stat().st_size / 1e6:,.1f} MB to {file}.")


@app.command
def erase(patient: str, /, *, confirm: str | None = None, data: Data = DEFAULT_DATA) -> None:
    """Erase a discharged patient for good, at the gateway and at its hub.

    Args:
        patient: The patient's id.
        confirm: The patient's name. Without this it is asked for.
    """
    with _connect(data) as client:
        if confirm is None:
            name = client.get(_path(patient)).json()["name"]
            try:
                confirm = input(f"This cannot be undone. To erase {name}, type that name: ")
            except EOFError:
                raise InvalidError("give the patient's name with --confirm") from None
        reply = client.post(f"{_path(patient)}/erasure", json={"confirm": confirm})
        if waiting := reply.status_code == 202:
            print("Not erased yet. The order waits at the hub until the site can be reached.")
        while True:
            report = client.get("/api/erasures").json()
            if waiting or any(
                e["finished"] and e["patient_id"] == patient for e in report["items"]
            ):
                break
            time.sleep(0.5)
    if not waiting:
        print("Erased here. The other end of a link to a hub follows as soon as it can.")
    if report["out_of_reach"]:
        print("These may still hold the patient:", *report["out_of_reach"], sep="\n  ")


def _path(patient: str) -> str:
    return f"/api/patients/{quote(patient, safe='')}"


def _connect(data: Path) -> AbstractContextManager["httpx.Client"]:
    from fogward.cli.console import connect
    from fogward.store.site_log import SITES_FOLDER

    return connect(data, part="hub" if (data / SITES_FOLDER).is_dir() else "gateway")
