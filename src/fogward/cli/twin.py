"""What `fogward hub check` and `fogward hub rebuild` do and say."""

import sys
from pathlib import Path
from typing import Any

import httpx
from rich.console import Console

from fogward.cli.console import connect
from fogward.cli.hub import site_named
from fogward.domain.errors import FogwardError, InvalidError
from fogward.gateway.folder import Folder
from fogward.gateway.uplink import twin_rebuild
from fogward.store.site_log import SITES_FOLDER

_SHOWN = 60
_AFTER_A_REBUILD = """\
Its users, and its devices' tokens, work as before. These were never sent, so set them up again:
  - Message channels and the heartbeat. Until then no alarm leaves this machine.
  - Certificates: it has a new authority, which phones and devices that use TLS must trust.
  - Passkeys and one-time codes. Until then a password alone signs in. An admin who
    had one can do no admin work before `fogward user reset NAME` on this machine.
  - The schedule of backups, and the idle lock.
  - Any broker bridge, HL7 port, serial port or Bluetooth pairing, and any cap on bandwidth.
The hub will alarm once that its audit log has a new key.
Check that each device is on the right patient."""


def check(name: str | None, data: Path) -> None:
    if not data.is_dir() or Folder(data).console() is None:
        raise InvalidError(f"nothing is running on {data}, and a check needs both ends")
    with connect(data) as client:
        if not (data / SITES_FOLDER).is_dir():
            sites = {"This gateway": "/api/hub"}
        elif name:
            sites = {name: f"/api/sites/{site_named(client, name)}"}
        else:
            listed = client.get("/api/sites", params={"limit": 10_000}).json()["items"]
            sites = {it["name"]: f"/api/sites/{it['id']}" for it in listed if not it["revoked"]}
        alike = [_check_one(client, title, path) for title, path in sites.items()]
    if not all(alike):
        sys.exit(1)


def rebuild(url: str, code: str, data: Path) -> None:
    rows = 0

    def count(more: int) -> None:
        nonlocal rows
        rows += more
        status.update(f"{rows:,} rows")

    with Console(stderr=True).status("Joining") as status:
        done = twin_rebuild.rebuild(url, code, data, count)
    print(f"Rebuilt {done.name} in {data}. Patients: {done.patients}. Devices: {done.devices}.")
    print(_AFTER_A_REBUILD)


def _check_one(client: httpx.Client, title: str, path: str) -> bool:
    try:
        last = client.post(f"{path}/check", timeout=None).json()["last"]
    except FogwardError as error:
        print(f"{title}: not checked: {error}.")
        return False
    found = f"{last['repaired']:,} repaired, {last['open']:,} still differ"
    ending = "" if last["whole"] else " There may be more: check again once these are settled."
    print(
        f"{title}: {last['rows']:,} rows in {last['seconds']:.1f} s, "
        f"{found if last['repaired'] or last['open'] else 'all alike'}.{ending}"
    )
    listed = client.get(f"{path}/differences").json()["items"]
    if last["repaired"]:
        settled = {"settled": True, "limit": min(last["repaired"], 1000)}
        listed += client.get(f"{path}/differences", params=settled).json()["items"]
    for each in listed:
        kept = f"; the {each['kept']}'s is kept" if each["kept"] else ""
        print(f"  {each['table']} {each['row_id']}: {each['what']}{_columns(each)}{kept}")
    if last["open"]:
        print("  Settle each at the hub: fogward hub repair NAME ROW --keep gateway|hub")
    return bool(last["whole"] and not last["open"] and not last["repaired"])


def _columns(difference: dict[str, Any]) -> str:
    gateway, hub = difference["gateway"], difference["hub"]
    return "".join(
        f", {name} is {gateway[name]!r:.{_SHOWN}} at the gateway "
        f"and {hub[name]!r:.{_SHOWN}} at the hub"
        for name in difference["columns"]
    )
