"""One connection to a broker: paho's thread on one side, and the event loop on the other."""

import asyncio
import ssl
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from fogward.devices.bridge.fields import MAX_BYTES
from fogward.devices.bridge.settings import tls_context
from fogward.domain.bridge import Broker

KEEPALIVE_S = 15
_CONNECT_S = 15.0
_GOODBYE_S = 2.0
_MOST_WAITING = 256
_LONGEST_BACKLOG_S = 60.0
_NO_TOPIC = "fogward/nothing"


class LinkError(Exception):
    """The connection could not be made, or has ended, for the reason given."""


class Message(NamedTuple):
    topic: str
    payload: bytes
    """Cut off one byte past the limit on size."""
    retained: bool
    """The broker's copy of the topic's last message, of any age."""
    queued: bool
    """It may have waited at the broker since the last connection."""
    qos: int = 0
    packet_id: int = 0


class Link:
    """It never reconnects: a packet id means nothing to the next connection."""

    def __init__(self, broker: Broker, client_id: str, *, persistent: bool) -> None:
        self.resumed = False
        """Whether the broker still had our session."""
        self.refused: set[str] = set()
        """The subscriptions that the broker turned down."""
        self.unsaved = False
        """Set once a message has been left unacknowledged, for the next connection to bring."""
        self._on_caught_up: Callable[[], None] = lambda: None
        self._broker, self._loop = broker, asyncio.get_running_loop()
        self._inbox: asyncio.Queue[Message | LinkError] = asyncio.Queue()
        self._room = threading.Semaphore(_MOST_WAITING)
        self._answered, self._ended = asyncio.Event(), asyncio.Event()
        self._closed = False
        self._asked: dict[int | None, str] = {}
        self._backlog_until = 0.0
        self._probe: int | None = None
        self._probed = self._quiet = False
        self._unacknowledged = 0
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=not persistent,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.username_pw_set(broker.username, broker.password)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_message = self._on_message
        client.on_disconnect = lambda *_: self._soon(self.end, "the connection was lost")
        client.on_subscribe = lambda _, __, mid, codes, ___: self._soon(self._granted, mid, codes)
        client.on_unsubscribe = lambda _, __, mid, *___: self._soon(self._probe_returned, mid)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        if self._broker.tls:
            self._client.tls_set_context(await tls_context(self._broker))
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_S)
        self._client.loop_start()
        try:
            try:
                async with asyncio.timeout(_CONNECT_S):
                    await self._answered.wait()
            except TimeoutError:
                raise LinkError("it did not answer as an MQTT broker does") from None
            if self._ended.is_set():
                await self.receive()
            yield
        finally:
            self._closed = True
            self._room.release()
            self._client.disconnect()
            if self._answered.is_set():  # The last acknowledgements go out ahead of the goodbye.
                with suppress(TimeoutError):
                    async with asyncio.timeout(_GOODBYE_S):
                        await self._ended.wait()
            del self._client  # It closes its sockets only when freed, and it refers back to us.

    async def receive(self) -> Message:
        """Return the next message, or raise why there are no more."""
        await asyncio.sleep(0)  # A full inbox must not keep the loop to itself.
        message = await self._inbox.get()
        if isinstance(message, LinkError):
            raise message
        self._room.release()
        return message

    def acknowledge(self, message: Message) -> None:
        if message.qos and not self._closed:
            self._client.ack(message.packet_id, message.qos)
            self._unacknowledged -= 1
            self._send_probe()

    def subscribe(self, topic: str, qos: int) -> None:
        self._asked[self._client.subscribe(topic, qos)[1]] = topic

    def unsubscribe(self, topic: str) -> None:
        self.refused.discard(topic)
        self._client.unsubscribe(topic)

    def end(self, reason: str) -> None:
        if not self._ended.is_set():
            self._ended.set()
            self._answered.set()
            self._inbox.put_nowait(LinkError(reason))

    # MQTT does not mark the end of a backlog. But a broker sends more of it as soon as the last is
    # acknowledged, so it has ended when a request then goes there and back and meets no message.

    def when_caught_up(self, callback: Callable[[], None]) -> None:
        """Call back once the backlog, and every subscription so far, has been answered."""
        self._on_caught_up = callback
        self._send_probe()

    def _send_probe(self) -> None:
        if self._backlog_until and self._probe is None and not self._unacknowledged:
            self._quiet, self._probe = True, self._client.unsubscribe(_NO_TOPIC)[1]

    def _probe_returned(self, packet_id: int) -> None:
        if packet_id == self._probe and not self._closed:
            self._probe, self._probed = None, True
            if self._quiet or not self.resumed:
                self._catch_up()
            self._send_probe()

    def _catch_up(self) -> None:
        if self._backlog_until:
            self._backlog_until = 0.0
            if not self.unsaved:
                self._on_caught_up()

    def _connected(self, resumed: bool) -> None:
        self.resumed, self._backlog_until = resumed, time.monotonic() + _LONGEST_BACKLOG_S
        self._answered.set()

    def _granted(self, packet_id: int, codes: list[ReasonCode]) -> None:
        topic = self._asked.pop(packet_id, None)
        if topic and any(code.is_failure for code in codes):
            self.refused.add(topic)

    def _arrived(self, topic: str, message: MQTTMessage) -> None:
        if time.monotonic() > self._backlog_until:
            self._catch_up()
        if message.qos:
            self._unacknowledged, self._quiet = self._unacknowledged + 1, False
        # A broker that keeps QoS 0 for us has nothing to wait for, and sends it all at once.
        queued = self.resumed and bool(self._backlog_until and (message.qos or not self._probed))
        payload, retained = bytes(message.payload), bool(message.retain)
        self._inbox.put_nowait(Message(topic, payload, retained, queued, message.qos, message.mid))

    # The rest runs on paho's thread.

    def _soon(self, callback: Callable[..., None], *arguments: Any) -> None:
        with suppress(RuntimeError):  # A slow attempt to connect can outlive the loop.
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _on_connect(
        self, client: Client, _: Any, flags: ConnectFlags, code: ReasonCode, __: Any
    ) -> None:
        if self._closed:
            client.disconnect()
        elif code in ("Not authorized", "Bad user name or password"):
            self._soon(self.end, "it refused the user name and password")
        elif code.is_failure:
            self._soon(self.end, f"it refused the connection: {code}")
        else:
            self._soon(self._connected, flags.session_present)

    def _on_connect_fail(self, client: Client, _: Any) -> None:
        error = sys.exception()
        if isinstance(error, ssl.SSLCertVerificationError):
            self._soon(self.end, f"its certificate is not trusted: {error.verify_message}")
        else:
            self._soon(self.end, f"it cannot be reached: {getattr(error, 'strerror', 0) or error}")
        client.disconnect()

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        if self._closed:
            return
        self._room.acquire()  # While this waits, TCP slows the broker.
        message.payload = message.payload[: MAX_BYTES + 1]
        try:
            topic = message.topic
        except UnicodeDecodeError:
            topic = ""
        self._soon(self._arrived, topic, message)
