"""`fogward hub opt-in`, `opt-out` and `train`: federated training of the heart-risk model."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from fogward.cli.analyze.tables import read
from fogward.cli.files import Encoding, Repeated
from fogward.cli.options import DEFAULT_DATA, DEFAULT_HUB_DATA, Data, HubData
from fogward.domain.errors import ConflictError, InvalidError, TooLargeError

_OFFER = "/api/hub/training"


def opt_in(
    file: Path,
    /,
    *,
    data: Data = DEFAULT_DATA,
    label: str | None = None,
    codes: Literal["uci", "kaggle"] | None = None,
    unit: Repeated = (),
    column: Repeated = (),
    sheet: str | None = None,
    encoding: Encoding = None,
) -> None:
    """Let this gateway's hub train on a labelled heart table. The hub gets sums, and no rows.

    Args:
        file: A table as for `analyze heart-risk`, with a column that says who was ill.
        label: That column's name, if it is not disease, label or num.
        codes: Whose key the numbers in cp, restecg, slope, ca and thal follow.
        unit: The unit of a column that names none, as in cholesterol=mmol/L.
        column: What a column holds, as in "Pain=chest_pain" or "BP=ignore".
        sheet: The sheet to read, in a workbook with several.
    """
    import msgspec

    from fogward.cli.console import connect
    from fogward.devices.files.heart.labelled import read_labelled
    from fogward.domain.federated import MOST_ROWS

    options = {"label": label, "codes": codes, "sheet": sheet, "encoding": encoding}
    table = read(read_labelled, file, unit, column, **options)
    if not (usable := table.usable()):
        raise InvalidError(f"no row of {file} has a label")
    if len(usable) > MOST_ROWS:
        raise TooLargeError(f"the table has over {MOST_ROWS:,} patients; offer a sample of them")
    patients = [{"findings": table.findings(row), "ill": table.labels[row]} for row in usable]
    with connect(data) as client:
        offer = client.put(_OFFER, json={"patients": msgspec.to_builtins(patients)}).json()
    print(f"Opted in with {offer['rows']:,} patients, of whom {offer['ill']:,} were ill.")
    if unused := len(table.rows) - offer["rows"]:
        print(f"Rows not used: {unused:,} (unlabelled, empty, a child's, or repeated).")
    if offer["declines"]:
        print(f"This site will decline to train, as {offer['declines']}.")


def opt_out(*, data: Data = DEFAULT_DATA) -> None:
    """Take no further part in training, and delete the gateway's copy of the table."""
    from fogward.cli.console import connect

    with connect(data) as client:
        client.delete(_OFFER)
    print("Opted out. Models that were already trained keep what they learned.")


def train(*, out: Path, data: HubData = DEFAULT_HUB_DATA) -> None:
    """Train a heart-risk model with the sites that have opted in. It is not put in force.

    Args:
        out: A new or empty folder for the model package.
    """
    import msgspec

    from fogward.cli.console import connect
    from fogward.gateway.folder import Folder
    from fogward.hub.federated.training import Trained

    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InvalidError(f"{out} is in use; name a new or empty folder")
    if not data.is_dir() or Folder(data).console() is None:
        raise ConflictError(f"no hub is running in {data}, and training needs its links")
    with connect(data, part="hub") as client:
        trained = msgspec.json.decode(client.post("/api/training/heart-risk").content, type=Trained)
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, content in trained.files.items():
            (out / name).write_bytes(content)
    except OSError as error:
        raise InvalidError(f"cannot write a model package in {out}: {error.strerror}") from None
    for each in trained.sites:
        print(f"{each.site}: {each.rows:,} patients, {each.ill:,} ill; AUC there {each.auc:.2f}")
    for site, cause in sorted(trained.left_out.items()):
        print(f"{site} took no part: {cause}")
    print(f"Wrote {trained.version} to {out}. It is not in force anywhere.")


COMMANDS: list[Callable[..., None]] = [opt_in, opt_out, train]
