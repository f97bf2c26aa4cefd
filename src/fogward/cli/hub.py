"""`fogward hub`: running a hub, and enrolling gateways with it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from fogward.cli import cluster
from fogward.cli.gateway import (
    greet_first_admin,
    listeners_and_origin,
    local_zone,
    run_until_stopped,
)
from fogward.cli.options import DEFAULT_DATA, DEFAULT_HUB_DATA, DEFAULT_HUB_HTTP, Data, HubData
from fogward.domain.errors import InvalidError

if TYPE_CHECKING:
    import httpx

app = App(name="hub", help="Gather many gateways on one hub.")

app.command(cluster.migrate)
app.command(cluster.cassandra)


@app.command
def serve(
    *,
    data: HubData = DEFAULT_HUB_DATA,
    http: str = DEFAULT_HUB_HTTP,
    name: Annotated[tuple[str, ...], Parameter(negative="", show_default=False)] = (),
    zone: str | None = None,
    public_url: str | None = None,
    proxy: Annotated[tuple[str, ...], Parameter(negative="", show_default=False)] = (),
    certificate: Path | None = None,
    key: Path | None = None,
    store: cluster.CassandraOptions = cluster.AS_BEFORE,
) -> None:
    """Run a hub.

    Args:
        http: Where gateways, the pages and the API are served. Off loopback, with TLS.
        name: A further host name for the certificate.
        zone: The hub's time zone, as in Asia/Bangkok. By default, this machine's.
        public_url: Where phones at home find the hub, as in https://hub.example.org.
        proxy: The address or network of a reverse proxy, whose forwarded headers are believed.
        certificate: A PEM certificate chain for the public name. Renewals are picked up.
        key: That certificate's private key.
    """
    from fogward.gateway.gateway import Site

    listeners, origin = listeners_and_origin(http, name, public_url, proxy, certificate, key)
    site = Site(data, local_zone(zone), public_url=origin, part="hub")
    store.remember(data)
    run_until_stopped(site, listeners, greet_first_admin)


@app.command
def invite(name: str, /, *, data: HubData = DEFAULT_HUB_DATA) -> None:
    """Print a code that enrols one gateway, once, within a week.

    Args:
        name: What the hub will call the site. A name that is taken lets that site in again.
    """
    from fogward.cli.console import connect

    with connect(data, create=True, part="hub") as client:
        print(client.post("/api/sites/invitations", json={"name": name}).json()["code"])


@app.command
def revoke(name: str, /, *, data: HubData = DEFAULT_HUB_DATA) -> None:
    """Cut a gateway off. What it has sent stays at the hub.

    Args:
        name: The site's name, or its id.
    """
    from fogward.cli.console import connect

    with connect(data, part="hub") as client:
        client.post(f"/api/sites/{site_named(client, name)}/revoke")
    print(f"{name} can no longer reach this hub.")


@app.command
def join(
    url: str, code: str, /, *, data: Data = DEFAULT_DATA, cap_kbit_s: float | None = None
) -> None:
    """Enrol this gateway with a hub. It works whether or not the gateway is running.

    Args:
        url: The hub, as in https://hub.example.org:8480.
        code: What `fogward hub invite` printed there.
        cap_kbit_s: The most bandwidth that sync may use.
    """
    from fogward.cli.console import connect

    with connect(data, create=True) as client:
        joining = {"url": url, "code": code, "cap_kbit_s": cap_kbit_s}
        state = client.post("/api/hub", json=joining).json()
    print(f"Joined {state['url']} as {state['name']}.")


@app.command
def leave(*, data: Data = DEFAULT_DATA) -> None:
    """Stop this gateway's sync. The hub keeps what it has."""
    from fogward.cli.console import connect

    with connect(data) as client:
        client.delete("/api/hub")
    print("This gateway no longer syncs. Revoke it at the hub, or it will alarm there as quiet.")


@app.command
def rebuild(url: str, code: str, /, *, data: Data = DEFAULT_DATA) -> None:
    """Make a dead gateway's data folder anew from the hub. If it is cut short, run it again.

    Args:
        url: The hub, as in https://hub.example.org:8480.
        code: What `fogward hub invite` printed there for the dead gateway's name.
    """
    from fogward.cli import twin

    twin.rebuild(url, code, data)


@app.command
def check(name: str | None = None, /, *, data: HubData | None = None) -> None:
    """Compare gateways with the hub's copies now. It exits with 1 unless all are alike.

    Args:
        name: At a hub, one site's name or id. By default, every site.
        data: The data folder of a running hub, or of a running gateway.
    """
    from fogward.cli import twin

    twin.check(name, data or (DEFAULT_HUB_DATA if DEFAULT_HUB_DATA.is_dir() else DEFAULT_DATA))


@app.command
def repair(
    name: str,
    row: int,
    /,
    *,
    keep: Literal["gateway", "hub"],
    data: HubData = DEFAULT_HUB_DATA,
) -> None:
    """Settle a row that differs. Both versions are kept as evidence.

    Args:
        name: The site's name, or its id.
        row: The row's id, as `fogward hub check` printed it.
        keep: Whose version both are to hold. If that side lacks the row, it is deleted.
    """
    from fogward.cli.console import connect

    with connect(data, part="hub") as client:
        path = f"/api/sites/{site_named(client, name)}/differences"
        found = [each for each in client.get(path).json()["items"] if each["row_id"] == row]
        if len(found) != 1:
            raise InvalidError(f"{name} has {len(found)} open differences in a row {row}, not one")
        client.post(f"{path}/{found[0]['id']}/settle", json={"keep": keep})
    print(f"Both now hold {found[0]['table']} {row} as the {keep} had it.")


def site_named(client: "httpx.Client", name: str) -> str:
    """Return the id of one of a hub's sites."""
    for site in client.get("/api/sites", params={"limit": 10_000}).json()["items"]:
        if name.strip().casefold() in (site["name"].casefold(), site["id"]):
            return str(site["id"])
    raise InvalidError(f"this hub has no site called {name!r}")
