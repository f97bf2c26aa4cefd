"""Cases that are made from the public data once, and then never change."""

import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from fogward.domain.errors import InvalidError, NotFoundError
from fogward.lab.updates.subjects import Case


def frozen(file: Path, make: Callable[[Path], Iterable[Case]], datasets: Path | None) -> list[Case]:
    """Return the cases in a file. If there is no file yet, it is made first."""
    if not file.exists():
        if datasets is None:
            raise NotFoundError("set FOGWARD_DATASETS to the folder that holds the public data")
        freeze(file, make(datasets))
    try:
        with np.load(file, allow_pickle=False) as stored:
            about = zip(stored["patients"].tolist(), stored["rates"].tolist(), strict=True)
            return [
                Case(patient, stored[f"{n}.data"], stored[f"{n}.truth"], fs)
                for n, (patient, fs) in enumerate(about)
            ]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InvalidError(
            f"{file} is damaged ({error}); delete it, to have it made anew"
        ) from None


def freeze(file: Path, made: Iterable[Case]) -> None:
    if not (cases := list(made)):
        raise NotFoundError("the data hold no such patients")
    arrays = {
        "patients": np.array([c.patient for c in cases]),
        "rates": np.array([c.fs for c in cases]),
    }
    for n, case in enumerate(cases):
        arrays |= {f"{n}.data": case.data, f"{n}.truth": case.truth}
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = file.with_suffix(".new")
    with draft.open("wb") as stream:
        np.savez(stream, allow_pickle=False, **arrays)
    draft.replace(file)
