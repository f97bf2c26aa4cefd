"""The listening sockets, and the endpoint as the gateway sees it."""

import asyncio
import ssl

from fogward.devices.mqtt.connection import Connection
from fogward.devices.mqtt.intake import Intake
from fogward.devices.mqtt.roster import Roster
from fogward.devices.mqtt.tls import Tls
from fogward.devices.mqtt.wire import Reason

BACKLOG = 4096
"""After a power cut, every device connects in the same second."""


class MqttEndpoint:
    """Takes `fogward/<device id>/<kind>` from devices. It is no broker: nothing is passed on."""

    def __init__(self, intake: Intake, max_payload: int) -> None:
        self._intake = intake
        self._max_payload = max_payload
        self._roster = Roster(intake, max_payload)
        self._servers: list[asyncio.Server] = []
        self._everyone: set[Connection] = set()

    @property
    def connections(self) -> int:
        """How many clients are signed in."""
        return sum(connection.session is not None for connection in self._everyone)

    @property
    def serving(self) -> bool:
        return bool(self._servers) and all(server.is_serving() for server in self._servers)

    @property
    def bound(self) -> list[str]:
        """Each listener's address in numbers, in the order in which they were opened."""
        return [server.sockets[0].getsockname()[0] for server in self._servers]

    async def listen(self, host: str, port: int, tls: ssl.SSLContext | None) -> int:
        """Listen on one more address, and return its port."""

        def accept() -> Connection:
            cipher = Tls(tls) if tls else None
            return Connection(self._intake, self._roster, self._max_payload, self._everyone, cipher)

        server = await asyncio.get_running_loop().create_server(accept, host, port, backlog=BACKLOG)
        self._servers.append(server)
        return int(server.sockets[0].getsockname()[1])

    def disconnect(self, device_id: str) -> None:
        """Drop the connections and sessions of a device whose token was revoked."""
        self._roster.expel(device_id)

    def check_again(self, device_id: str) -> None:
        """Drop those of a device's connections whose token has ended."""
        self._roster.check_again(device_id)

    async def close(self) -> None:
        """Stop listening and drop every client. Call it while the intake still takes messages."""
        while self._servers:
            self._servers.pop().close()
        while everyone := list(self._everyone):
            for connection in everyone:
                connection.evict(Reason.SHUTTING_DOWN)
            await asyncio.wait([connection.gone for connection in everyone])
