"""Connects the MQTT endpoint to the gateway's intake."""

from collections.abc import Callable

from fogward.devices.mqtt import Done
from fogward.domain.errors import InvalidError
from fogward.gateway.intake import Intake
from fogward.gateway.sentry import Sentry
from fogward.security.accounts import Accounts
from fogward.security.refusals import SLOW_S
from fogward.store.log import Log


class MqttIntake:
    def __init__(self, intake: Intake, accounts: Accounts, sentry: Sentry, log: Log) -> None:
        self._intake, self._accounts, self._sentry, self._log = intake, accounts, sentry, log

    def wrong_token(self, address: str) -> float:
        return SLOW_S if self._sentry.refusals.note("MQTT", address) else 0.0

    def crowded(self) -> None:
        self._sentry.crowded()

    def heard(self, device_id: str, address: str, packets: int, size: int) -> float:
        return self._sentry.traffic.heard(device_id, address, packets, size)

    def authenticate(self, device_id: str, token: str) -> bool:
        principal = self._accounts.identify(token, "device")
        return principal is not None and principal.id == device_id

    def submit(
        self, device_id: str, kind: str, payload: bytes, done: Done | None, replay: bool
    ) -> None:
        try:  # noqa: SIM105 (suppress() would cost a twentieth of a message's time)
            self._intake.from_device(device_id, kind, payload, replay)
        except InvalidError:
            pass  # It has been set aside, and sending it again would not help.
        if done is not None:
            self._log.after_commit(done)

    def set_aside(
        self, device_id: str, topic: str, payload: bytes, cause: str, done: Done | None
    ) -> None:
        self._intake.set_aside(device_id, topic, payload, cause)
        if done is not None:
            self._log.after_commit(done)

    @property
    def congested(self) -> bool:
        return self._log.congested

    def when_clear(self, resume: Callable[[], None]) -> None:
        self._log.when_clear(resume)
