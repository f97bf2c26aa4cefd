"""One client's socket: when to read from it, when to make it wait, and when to hang up."""

import asyncio
import logging
from contextlib import suppress
from typing import cast

from fogward.devices.mqtt import wire
from fogward.devices.mqtt.framing import Framer
from fogward.devices.mqtt.intake import Intake
from fogward.devices.mqtt.roster import Roster
from fogward.devices.mqtt.session import Session
from fogward.devices.mqtt.tls import Tls
from fogward.devices.mqtt.wire import PUBLISH, ProtocolError, Reason

logger = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 20.0
"""It includes any TLS handshake, which takes a small board several seconds."""

CLOSE_TIMEOUT_S = 1.0

WINDOW = 256
"""How many unsaved messages a client may have before it must wait. MQTT 5's Receive Maximum."""

TURN = 64
"""How many packets of one client are handled before the others have their turn."""


class Connection(asyncio.Protocol):
    """Reads in turns, and stops reading rather than drop or hoard: TCP then slows the sender."""

    def __init__(
        self,
        intake: Intake,
        roster: Roster,
        max_payload: int,
        everyone: set["Connection"],
        tls: Tls | None,
    ) -> None:
        self.v5 = False
        self.session: Session | None = None
        self._loop = asyncio.get_running_loop()
        self.gone: asyncio.Future[None] = self._loop.create_future()
        self._intake = intake
        self._roster = roster
        self._everyone = everyone
        self._tls = tls
        self._framer = Framer(max_payload)
        self._replies: list[bytes] = []
        self._keep_session_s = 0
        self._patience_s = 0.0
        self._heard = 0.0
        self._address = ""
        self._wait_s = 0.0
        """How long the next turn is put off, because the device is flooding."""
        self._paused = False
        self._stalled = False
        """Paused until replies have gone out."""
        self._deaf = False
        """The client is not reading its replies."""
        self._parting: Reason | None = None
        """Set once no more packets will be handled."""
        self._closed = False

    # What the transport tells us

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._timer = self._loop.call_later(CONNECT_TIMEOUT_S, self.close, Reason.FAILED)
        self._everyone.add(self)
        self._address = (transport.get_extra_info("peername") or ("",))[0]
        if self._roster.lobby.enter(self, self._address):
            self._intake.crowded()

    def data_received(self, data: bytes) -> None:
        if self._parting is not None:
            return
        self._heard = self._loop.time()
        if self._tls:
            try:
                data = self._tls.decrypt(data)
            except ProtocolError as error:
                self._object(error)
                return
            if self._tls.has_output:
                self.send(b"")
        self._framer.feed(data)
        if not self._paused:
            self._proceed()

    def pause_writing(self) -> None:
        self._deaf = True

    def resume_writing(self) -> None:
        self._deaf = False
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self.evict(Reason.SUCCESS)
        self._timer.cancel()
        self._everyone.discard(self)
        self.gone.set_result(None)

    # Reading

    def _proceed(self) -> None:
        if self.session is None:
            self._take_turn(1)
        elif self._deaf or self.session.unanswered > WINDOW:
            self._pause()
            self._stalled = True
        elif self._wait_s:
            self._pause()
            self._loop.call_later(self._wait_s, self._proceed)
            self._wait_s = 0.0
        elif self._intake.congested:
            self._pause()
            # A whole turn, without asking again: else the first to wake would starve the rest.
            self._intake.when_clear(self._take_turn)
        else:
            self._take_turn()

    def _take_turn(self, packets: int = TURN) -> None:
        taken = size = 0
        try:
            while taken < packets:
                if self._parting is not None:
                    return
                frame = self._framer.take()
                if frame is None:
                    self._resume()
                    return
                taken, size = taken + 1, size + frame[2]
                self._handle(*frame)
        except ProtocolError as error:
            self._object(error)
        except Exception:
            logger.exception("Could not handle an MQTT packet from %s", self._who())
            self._keep_session_s = 0  # Its replies may no longer be in step with the commits.
            self.close(Reason.FAILED)
        else:
            self._pause()
            self._loop.call_soon(self._proceed)
        finally:
            if taken and self.session:
                self._wait_s = self._intake.heard(
                    self.session.device_id, self._address, taken, size
                )

    def _pause(self) -> None:
        if not self._paused and not self._transport.is_closing():
            self._paused = True
            self._transport.pause_reading()

    def _resume(self) -> None:
        if self._paused:
            self._paused = False
            self._heard = self._loop.time()
            self._transport.resume_reading()

    def _wake(self) -> None:
        if self._stalled:
            self._stalled = False
            self._proceed()

    def _handle(self, header: int, body: bytes, size: int) -> None:
        session = self.session
        if session is None:
            self._greet(wire.read_connect(body))
        elif header & 0xF0 == PUBLISH:
            session.publish(wire.read_publish(header, body, size, self.v5), self.v5)
        elif header == wire.PUBREL:
            self.send(session.release(wire.read_packet_id(body), self.v5))
        elif header == wire.PINGREQ:
            self.send(wire.packet(wire.PINGRESP))
        elif header in (wire.SUBSCRIBE, wire.UNSUBSCRIBE):
            self.send(wire.decline(header, body, self.v5))
        elif header == wire.DISCONNECT:
            if (keep_s := wire.read_disconnect(body)) is not None:
                self._keep_session_s = keep_s
            self._part(Reason.SUCCESS)
        else:
            raise ProtocolError(Reason.PROTOCOL_ERROR, f"packet {header:#04x} is out of place")

    def _greet(self, hello: wire.Connect) -> None:
        self.v5 = hello.v5
        self.session, resumed = self._roster.admit(hello, self)
        self._roster.lobby.leave(self, self._address)
        self._keep_session_s = hello.session_expiry_s
        assigned_id = None if hello.client_id else self.session.client_id
        self.send(wire.welcome(self.v5, resumed, WINDOW, assigned_id))
        self._timer.cancel()
        if hello.keep_alive_s:
            self._patience_s = 1.5 * hello.keep_alive_s
            self._timer = self._loop.call_later(self._patience_s, self._check_alive)

    def _check_alive(self) -> None:
        # A client that we are keeping waiting is not silent, unless the wait is its own doing.
        silent_s = 0 if self._paused and not self._deaf else self._loop.time() - self._heard
        if silent_s < self._patience_s:
            self._timer = self._loop.call_later(self._patience_s - silent_s, self._check_alive)
        else:
            self.close(Reason.KEEP_ALIVE_TIMEOUT)

    def _who(self) -> object:
        return self.session.device_id if self.session else self._address

    # Replying

    def send(self, reply: bytes) -> None:
        """Send a reply, in one write with all the others of the same commit."""
        if not self._replies:
            self._loop.call_soon(self._flush)
        self._replies.append(reply)

    def _flush(self) -> None:
        self._write()
        if self._parting is None:
            self._wake()
        elif self.session:
            self._part(self._parting)

    def _write(self) -> None:
        data = b"".join(self._replies)
        self._replies.clear()
        if self._tls:
            data = self._tls.encrypt(data, last=self._closed)
        if data and not self._transport.is_closing():
            self._transport.write(data)

    # Closing

    def _object(self, error: ProtocolError) -> None:
        wrong = error.reason is Reason.BAD_CREDENTIALS
        if wrong and (wait_s := self._intake.wrong_token(self._address)):
            self._parting = error.reason
            self._timer.cancel()
            self._timer = self._loop.call_later(wait_s, self.close, error.reason)
            return
        logger.info("Closing the MQTT connection of %s: %s", self._who(), error)
        self._part(error.reason)

    def _part(self, reason: Reason) -> None:
        """Close, once the messages that came before have been answered."""
        self._parting = reason
        if not (self.session and self.session.unanswered):
            self.close(reason)

    def evict(self, reason: Reason) -> None:
        """Close now, but keep any QoS 0 messages still waiting: no one will send those again."""
        with suppress(ProtocolError):
            while self.session and self._parting is None and (frame := self._framer.take()):
                if frame[0] in (PUBLISH, PUBLISH | wire.RETAIN):
                    self._handle(*frame)
        self.close(reason)

    def close(self, reason: Reason) -> None:
        """Close now. Whatever has not been acknowledged stays with the sender."""
        if self._closed:
            return
        self._closed = True
        self._roster.lobby.leave(self, self._address)
        self._parting = reason
        if self.session:
            self._roster.leave(self.session, self._keep_session_s)
        self._replies.append((wire.farewell if self.session else wire.refusal)(self.v5, reason))
        self._write()
        self.session = None
        self._transport.close()
        self._timer.cancel()
        # A polite close waits for the client to read, which it may never do.
        self._timer = self._loop.call_later(CLOSE_TIMEOUT_S, self._transport.abort)
