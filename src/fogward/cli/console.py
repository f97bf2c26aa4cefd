"""How a command changes the store: through the running gateway, or one opened for the purpose."""

import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import httpx

from fogward.domain.errors import FogwardError, InvalidError
from fogward.gateway.folder import Console, Folder, InUseError

if TYPE_CHECKING:
    from fogward.gateway.gateway import Part


@contextmanager
def connect(
    data: Path, *, create: bool = False, part: "Part" = "gateway"
) -> Iterator[httpx.Client]:
    """Give a client with an admin's rights, which raises on an error reply."""
    if not create and not data.is_dir():
        raise InvalidError(f"there is no data folder at {data}; name it with --data")
    with ExitStack() as stack:
        console = Folder(data).console() or _open(data, part, stack)
        client = httpx.Client(
            base_url=console.url,
            headers={"Authorization": f"Bearer {console.token}"},
            verify=ssl.create_default_context(cafile=console.ca_file) if console.ca_file else False,
            trust_env=False,
            timeout=600,
            event_hooks={"response": [_raise_problem]},
        )
        try:
            yield stack.enter_context(client)
        except httpx.TransportError as error:
            raise FogwardError(f"the gateway at {console.url} does not answer: {error}") from None


def _open(data: Path, part: "Part", stack: ExitStack) -> Console:
    from fogward.cli.gateway import local_zone
    from fogward.gateway.gateway import Site
    from fogward.web.server import Address, Listeners, in_background

    zone: ZoneInfo = local_zone(None)
    try:
        listeners = Listeners(Address("127.0.0.1", 0), for_command=True)
        gateway = in_background(Site(data, zone, part=part), listeners)
        return stack.enter_context(gateway).console
    except InUseError:  # One started meanwhile.
        if console := Folder(data).console():
            return console
        raise


def _raise_problem(response: httpx.Response) -> None:
    if response.is_error:
        response.read()
        raise FogwardError(response.json()["detail"])
