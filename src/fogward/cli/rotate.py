"""`fogward rotate`: new tokens, keys and certificates, with no gap in monitoring."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App

from fogward.cli.options import DEFAULT_DATA, Data
from fogward.domain.errors import ConflictError, NotFoundError

if TYPE_CHECKING:
    import httpx

app = App(name="rotate", help="Change a token, a key or a certificate while monitoring goes on.")


@app.command
def device(name: str, /, *, hours: float = 168, data: Data = DEFAULT_DATA) -> None:
    """Print a device's next token. For one that was stolen, use New token on Devices instead.

    Args:
        name: The device's name or id.
        hours: How long the old token works, unless the new one is used first.
    """
    _succeed("devices", "device", name, hours, data)


@app.command
def token(name: str, /, *, hours: float = 168, data: Data = DEFAULT_DATA) -> None:
    """Print the successor of an API token.

    Args:
        name: The token's name or id.
        hours: How long the old token works, unless the new one is used first.
    """
    _succeed("tokens", "API token", name, hours, data)


@app.command
def hub_token(*, data: Data = DEFAULT_DATA) -> None:
    """Change the token with which this gateway dials its hub. The link must be up."""
    _rotate("hub-token", data, "The hub now takes only the new token. Make a new backup.")


@app.command
def secrets_key(*, data: Data = DEFAULT_DATA) -> None:
    """Encrypt the store's secrets under a new key, and destroy the old one."""
    _rotate("secrets-key", data, "The secrets are under a new key. Each backup holds its own.")


@app.command
def audit_key(*, data: Data = DEFAULT_DATA) -> None:
    """Sign the audit log with a new key. Earlier entries still verify."""
    _rotate("audit-key", data, "The audit log has a new key. A hub will ask if that was meant.")


@app.command
def model_key(*, data: Data = DEFAULT_DATA) -> None:
    """Replace a hub's lost or stolen key for signing models. Every gateway must then join again."""
    _rotate("model-key", data, "The hub has a new key. Invite each gateway, and join it again.")


@app.command
def certificate(*, data: Data = DEFAULT_DATA) -> None:
    """Serve a new key and certificate. Devices and browsers need no change."""
    _rotate("certificate", data, "New connections get a new certificate.")


@app.command
def authority(*, finish: bool = False, force: bool = False, data: Data = DEFAULT_DATA) -> None:
    """Print the next certificate authority, to be installed beside the present one.

    Args:
        finish: Change over to it, once every device and browser has it.
        force: Finish although some of a hub's sites lack it. They must then join again.
    """
    with _connect(data) as client:
        if finish:
            client.post("/api/rotate/authority/finish", json={"force": force})
            print("The new authority is in force. Remove the old one from devices and browsers.")
            return
        print(client.post("/api/rotate/authority").json()["certificate"], end="")
    print("Install this beside the old one, then run this again with --finish.", file=sys.stderr)


def _rotate(what: str, data: Path, done: str) -> None:
    with _connect(data) as client:
        client.post(f"/api/rotate/{what}")
    print(done)


def _succeed(path: str, noun: str, name: str, hours: float, data: Path) -> None:
    with _connect(data) as client:
        items = client.get(f"/api/{path}", params={"limit": 10_000}).json()["items"]
        wanted = name.strip().casefold()
        ids = [
            each["id"]
            for each in items
            if wanted in (each["id"], each["name"].casefold()) and not each.get("retired")
        ]
        if not ids:
            raise NotFoundError(f"there is no {noun} called {name!r}")
        if len(ids) > 1:
            raise ConflictError(f"{name!r} is more than one {noun}; give one of {', '.join(ids)}")
        made = client.post(f"/api/{path}/{ids[0]}/rotate", json={"hours": hours}).json()
    print(f"The old token works until this one is used, or {made['old_ends']}.", file=sys.stderr)
    print(made["token"])


def _connect(data: Path) -> AbstractContextManager["httpx.Client"]:
    from fogward.cli.console import connect
    from fogward.store.site_log import SITES_FOLDER

    return connect(data, part="hub" if (data / SITES_FOLDER).is_dir() else "gateway")
