"""Who is connected, and which sessions are kept for a client's return."""

import secrets
import time

from fogward.devices.mqtt.intake import Intake
from fogward.devices.mqtt.lobby import Lobby
from fogward.devices.mqtt.session import Peer, Session
from fogward.devices.mqtt.wire import Connect, ProtocolError, Reason

MAX_CLIENTS_PER_DEVICE = 64


class Roster:
    """Sessions by device and then by client id, so that no device can reach another's."""

    def __init__(self, intake: Intake, max_payload: int) -> None:
        self._intake = intake
        self._max_payload = max_payload
        self.lobby = Lobby()
        self._devices: dict[str, dict[str, Session]] = {}

    def admit(self, hello: Connect, peer: Peer) -> tuple[Session, bool]:
        """Return the session of a client that proves who it is, and whether it was resumed."""
        self._check(hello)
        device_id, client_id = hello.user_name, hello.client_id or secrets.token_hex(8)
        sessions = self._devices.setdefault(device_id, {})
        if (earlier := sessions.get(client_id)) and earlier.peer:
            earlier.peer.evict(Reason.TAKEN_OVER)
        kept = sessions.pop(client_id, None)
        if kept and not hello.clean_start and time.monotonic() < kept.expires:
            session = kept
        else:
            session = Session(device_id, client_id, self._intake, self._max_payload)
        self._make_room(sessions)
        sessions[client_id] = session
        session.token = hello.password
        session.attach(peer)
        return session, session is kept

    def leave(self, session: Session, keep_s: float) -> None:
        session.peer = None
        session.expires = time.monotonic() + keep_s
        if not keep_s:
            self._devices.get(session.device_id, {}).pop(session.client_id, None)

    def expel(self, device_id: str) -> None:
        for session in self._devices.pop(device_id, {}).values():
            if session.peer:
                session.peer.close(Reason.NOT_AUTHORIZED)

    def check_again(self, device_id: str) -> None:
        """Close the connections whose token has ended. Their sessions wait for the next one."""
        for session in list(self._devices.get(device_id, {}).values()):
            if session.peer and not self._intake.authenticate(device_id, session.token):
                session.peer.evict(Reason.NOT_AUTHORIZED)

    def _check(self, hello: Connect) -> None:
        if hello.extended_authentication:
            raise ProtocolError(Reason.BAD_AUTHENTICATION_METHOD, "only a password is accepted")
        if not self._intake.authenticate(hello.user_name, hello.password):
            raise ProtocolError(Reason.BAD_CREDENTIALS, "the device id or the token is wrong")
        if not (hello.client_id or hello.clean_start or hello.v5):
            raise ProtocolError(Reason.BAD_CLIENT_ID, "a kept session needs a client id")

    @staticmethod
    def _make_room(sessions: dict[str, Session]) -> None:
        """Drop the oldest session, an absent one if possible.

        Refusing the newcomer instead would let a board's dead connections lock it out.
        """
        if len(sessions) >= MAX_CLIENTS_PER_DEVICE:
            oldest = min(sessions.values(), key=lambda session: session.peer is not None)
            del sessions[oldest.client_id]
            if oldest.peer:
                oldest.peer.evict(Reason.QUOTA_EXCEEDED)
