"""`fogward model`: the models in force, and at a hub the trying of new ones."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

from fogward.cli.options import DEFAULT_DATA, DEFAULT_HUB_DATA, HubData
from fogward.domain.errors import FogwardError

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    import httpx

app = App(name="model", help="See, retrain, roll out and roll back models.")

AnyData = Annotated[Path, Parameter(env_var="FOGWARD_DATA", help="A gateway's folder, or a hub's.")]
View = dict[str, Any]

_ORIGINS = {"shipped": "shipped", "hub": "signed by the hub", "setting": "set on this machine"}
_POLL_S = 1.0


@app.command(name="list")
def list_(*, data: AnyData = DEFAULT_DATA) -> None:
    """List the version in force of each kind of model."""
    with _connect(data) as client:
        models = client.get("/api/models").json()
    for view in models["items"]:
        print(f"{view['kind']:<12} {view['version']:<24} {_ORIGINS[view['origin']]}")
        for note in filter(None, (view["trouble"], view["learning"])):
            print(f"  {note}")
    if models["key"]:
        print(f"The hub's key is {models['key']}.")


@app.command
def show(kind: str, /, *, data: AnyData = DEFAULT_DATA) -> None:
    """Print the card of the model in force, and the candidates with their scores."""
    with _connect(data) as client:
        view = _view(client, kind)
    print(f"{view['version']} is in force, {_ORIGINS[view['origin']]}.\n\n{view['card']}")
    for candidate in view["candidates"]:
        print(_described(candidate))
    for site in view["sites"]:
        print(f"{site['name']}: {site['version'] or 'its own model'}. {site['note'] or ''}".strip())


@app.command
def retrain(kind: str, /, *, data: HubData = DEFAULT_HUB_DATA) -> None:
    """Have a running hub train on its verdicts now. The status is 0 if a model is promoted.

    Args:
        kind: heart-sound or rhythm.
    """
    with _connect(data, at_hub=True) as client:
        _await_gate(
            client, client.post(f"/api/models/{_view(client, kind)['kind']}/retrain").json()
        )


@app.command
def offer(folder: Path, /, *, data: HubData = DEFAULT_HUB_DATA) -> None:
    """Put a model to a running hub's gate. The status is 0 if it is promoted.

    Args:
        folder: A package, as `fogward lab train` writes one.
    """
    import msgspec

    from fogward.models import packages

    files = msgspec.to_builtins(packages.read(folder))
    with _connect(data, at_hub=True) as client:
        _await_gate(client, client.post("/api/models", json=files).json())


@app.command
def rollback(kind: str, /, *, data: AnyData = DEFAULT_DATA) -> None:
    """Go back to the model before: on one gateway, or from a hub on them all."""
    with _connect(data) as client:
        view = _view(client, kind)
        path = f"/api/models/{view['kind']}/rollback"
        now = client.post(path, json={"version": view["version"]}).json()
    print(f"{view['version']} is rolled back. {now['version']} is in force.")


def _connect(data: Path, *, at_hub: bool = False) -> "AbstractContextManager[httpx.Client]":
    from fogward.cli.console import connect
    from fogward.store.site_log import SITES_FOLDER

    is_hub = (data / SITES_FOLDER).is_dir()
    if at_hub and data.is_dir() and not is_hub:
        raise FogwardError(f"{data} is not a hub's folder; a gateway takes its models from a hub")
    return connect(data, part="hub" if is_hub else "gateway")


def _view(client: "httpx.Client", kind: str) -> View:
    from fogward.analysis.kinds import kind_named

    name = kind_named(kind).name
    views: list[View] = client.get("/api/models").json()["items"]
    return next(each for each in views if each["kind"] == name)


def _await_gate(client: "httpx.Client", view: View) -> None:
    print("The hub is at work. It goes on if this is stopped.", file=sys.stderr)
    before = view["candidates"] if view["busy"] else None
    while view["busy"]:
        time.sleep(_POLL_S)
        view = _view(client, view["kind"])
    if view["candidates"] == before:
        raise FogwardError("the attempt failed; the hub's log has the cause")
    print(_described(view["candidates"][0]))
    if view["candidates"][0]["state"] != "in_force":
        sys.exit(1)


def _described(candidate: View) -> str:
    trial, state = candidate["trial"], candidate["state"].replace("_", " ")
    version, date = candidate["version"] or "No model", candidate["time"][:10]
    lines = [f"{version}, {date}: {state}. {trial['reason']}"]
    for name, scores in (
        ("Judging patients", trial["judged"]),
        ("Reference set", trial["reference"]),
    ):
        if scores:
            both = f"{scores['candidate']:.3f}, and {trial['against']} {scores['current']:.3f}"
            lines.append(f"  {name} ({scores['patients']:,}): {both}")
    return "\n".join(lines)
