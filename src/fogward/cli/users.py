"""`fogward user`: the way back in when no admin can sign in."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import App

from fogward.cli.options import DEFAULT_DATA, Data
from fogward.domain.errors import NotFoundError

if TYPE_CHECKING:
    import httpx

app = App(name="user", help="Manage users, whether or not the gateway is running.")

_DEFAULT_URL = "http://127.0.0.1:8470"


@app.command(name="list")
def list_(*, data: Data = DEFAULT_DATA) -> None:
    """List the users and wall displays."""
    from fogward.cli.console import connect

    with connect(data) as client:
        for user in _users(client):
            print(f"{user['role']:<10} {user['state']:<11} {user['name']}")


@app.command
def add(
    name: str,
    /,
    *,
    role: Literal["admin", "clinician", "viewer", "officer", "display"],
    data: Data = DEFAULT_DATA,
) -> None:
    """Add a user, and print the one-time link with which they choose a password.

    Args:
        name: What they sign in as.
        role: What they may do. A display's link needs no password.
    """
    from fogward.cli.console import connect

    with connect(data, create=True) as client:
        user = client.post("/api/users", json={"name": name, "role": role}).json()
    _print_link(user, data)


@app.command
def reset(name: str, /, *, data: Data = DEFAULT_DATA) -> None:
    """End a user's sessions, and print a one-time link with which they choose a new password.

    Their passkeys and codes are removed too, so this lets in an admin who has lost them all.

    Args:
        name: What they sign in as. A disabled user is enabled again.
    """
    from fogward.cli.console import connect

    with connect(data) as client:
        ids = {user["name"].casefold(): user["id"] for user in _users(client)}
        user_id = ids.get(name.strip().casefold())
        if user_id is None:
            raise NotFoundError(f"there is no user called {name!r}; see `fogward user list`")
        client.patch(f"/api/users/{user_id}", json={"disabled": False})
        user = client.post(f"/api/users/{user_id}/reset", json={"clear_factors": True}).json()
    print(f"{user['name']} now has no password and no second factor.", file=sys.stderr)
    _print_link(user, data)


def _users(client: "httpx.Client") -> list[dict[str, Any]]:
    users = client.get("/api/users", params={"limit": 10_000}).json()["items"]
    return sorted(users, key=lambda user: user["name"].casefold())


def _print_link(user: dict[str, Any], data: Path) -> None:
    from fogward.gateway.folder import Folder

    running = Folder(data).console()
    print(f"This link is for {user['name']}. It works once, within a day.", file=sys.stderr)
    if running is None:
        print("Start the gateway first. If its address is another, use that.", file=sys.stderr)
    print((running.url if running else _DEFAULT_URL) + user["link"])
