"""One client's messages, from arrival to acknowledgement. A session can outlive a connection."""

from collections import deque
from typing import Protocol

from fogward.devices.mqtt import wire
from fogward.devices.mqtt.intake import Intake
from fogward.devices.mqtt.wire import PUBACK, PUBCOMP, PUBREC, ProtocolError, Publish, Reason

EXCERPT = 1024
"""How much of a refused payload is set aside."""

_MOST_KINDS = 16


class Peer(Protocol):
    """The connection that a session answers through."""

    v5: bool

    def send(self, reply: bytes) -> None: ...

    def close(self, reason: Reason) -> None: ...

    def evict(self, reason: Reason) -> None: ...


class Session:
    """Hands a client's messages to the intake, and holds each reply back until the commit."""

    def __init__(self, device_id: str, client_id: str, intake: Intake, max_payload: int) -> None:
        self.device_id = device_id
        self.client_id = client_id
        self.peer: Peer | None = None
        self.token = ""
        """What its peer signed in with."""
        self.expires = 0.0
        """When a session with no peer is over, on the monotonic clock."""
        self._intake = intake
        self._max_payload = max_payload
        self._prefix = f"fogward/{device_id}/"
        self._owed: deque[tuple[bytes, int | None]] = deque()
        """Replies in order, each with its QoS 2 packet id or 0; None if it answers a repeat."""
        self._retained: set[str] = set()
        self._unreleased: dict[int, int] = {}
        """QoS 2 messages that may come again: a fingerprint by packet id."""

    @property
    def unanswered(self) -> int:
        return len(self._owed)

    def attach(self, peer: Peer) -> None:
        """Answer through `peer`, which will ask again for whatever was owed to the last one."""
        self.peer = peer
        self._retained.clear()
        self._owed = deque((b"", packet_id) for _, packet_id in self._owed)

    def publish(self, message: Publish, v5: bool) -> None:
        if not message.topic.startswith(self._prefix):
            self._refuse_topic(message, v5)
        elif message.size > self._max_payload or message.size > len(message.payload):
            self._refuse_size(message, v5)
        elif self._promise(message):
            kind = message.topic[len(self._prefix) :]
            replay = message.retain and self._is_first_retained(kind)
            self._intake.submit(self.device_id, kind, message.payload, self._settle, replay)

    def release(self, packet_id: int, v5: bool) -> bytes:
        """End a QoS 2 exchange, and return its last packet."""
        if self._unreleased.pop(packet_id, None) is None and v5:
            return wire.nack(PUBCOMP, packet_id, Reason.UNKNOWN_PACKET_ID)
        return wire.ack(PUBCOMP, packet_id)

    def _is_first_retained(self, kind: str) -> bool:
        """A bridging broker begins each connection by replaying its retained messages."""
        first = kind not in self._retained
        if len(self._retained) < _MOST_KINDS:
            self._retained.add(kind)
        return first

    def _promise(self, message: Publish) -> bool:
        """Queue the message's acknowledgement, and return False if it is a QoS 2 repeat."""
        packet_id = message.packet_id
        if message.qos < 2:
            # QoS 0 takes a place too, or a flood of it would never have to wait.
            self._owed.append((wire.ack(PUBACK, packet_id) if message.qos else b"", 0))
            return True
        reply = wire.ack(PUBREC, packet_id)
        # The id alone is not enough: a board that rebooted starts its ids again, on new readings.
        fingerprint = hash((message.topic, message.payload))
        if self._unreleased.get(packet_id) != fingerprint:
            self._unreleased[packet_id] = fingerprint
            self._owed.append((reply, packet_id))
            return True
        if self._owed:  # The first copy may be among those that are not yet saved.
            self._owed.append((reply, None))
        elif self.peer:
            self.peer.send(reply)
        return False

    def _settle(self, saved: bool) -> None:
        owed = self._owed
        reply, packet_id = owed.popleft()
        while owed and owed[0][1] is None:
            reply += owed.popleft()[0]
        if not saved and packet_id:
            self._unreleased.pop(packet_id, None)
        if self.peer is None:
            return
        if saved:
            self.peer.send(reply)
        else:
            self.peer.close(Reason.FAILED)

    def _refuse_topic(self, message: Publish, v5: bool) -> None:
        cause = f"this device may publish only under {self._prefix}"
        self._owe_refusal(message, Reason.NOT_AUTHORIZED if v5 else None)
        self._set_aside(message, cause)
        if not v5:  # Hanging up is its only way to say no.
            raise ProtocolError(Reason.NOT_AUTHORIZED, cause)

    def _refuse_size(self, message: Publish, v5: bool) -> None:
        if v5:
            self._owe_refusal(message, Reason.NOT_ACCEPTED)
        elif not self._promise(message):  # Left unacknowledged, it would be sent for ever.
            return
        if message.size > self._max_payload:
            cause = f"too large: {message.size:,} bytes, and the limit is {self._max_payload:,}"
        else:
            cause = "too large, with its topic and properties"
        self._set_aside(message, cause)

    def _owe_refusal(self, message: Publish, reason: Reason | None) -> None:
        reply = b""
        if reason and message.qos:
            reply = wire.nack(PUBACK if message.qos == 1 else PUBREC, message.packet_id, reason)
        self._owed.append((reply, 0))

    def _set_aside(self, message: Publish, cause: str) -> None:
        topic, excerpt = message.topic[:EXCERPT], message.payload[:EXCERPT]
        self._intake.set_aside(self.device_id, topic, excerpt, cause, self._settle)
