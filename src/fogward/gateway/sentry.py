"""The security alarms: wrong credentials, a device in two places, floods, and lost secrets."""

from fogward.domain.conditions import Condition, Sign, Verdict, Verdicts
from fogward.domain.records import Priority
from fogward.domain.sealed import has_lost_secret
from fogward.domain.time import MINUTE, Clock
from fogward.gateway.intake import Intake
from fogward.gateway.registry import Registry
from fogward.security.refusals import Refusals
from fogward.security.traffic import Traffic
from fogward.store.store import Store
from fogward.store.vault import KEY_FILE

_MOST_NAMED = 3
_LOST = {
    "AuditKey": "the audit log's key",
    "Broker": "the broker's password",
    "Channel": "message channels",
    "Enrolment": "the link to the hub",
    "Factors": "authenticator apps",
    "Heartbeat": "the heartbeat",
    "HubKey": "the signing of models",
    "StampKey": "phones that come through the hub",
}


class Sentry:
    """Its alarms latch, so that what happened in the night is still there in the morning."""

    def __init__(self, store: Store, registry: Registry, intake: Intake, clock: Clock) -> None:
        self._store, self._devices, self._clock = store, registry.devices, clock
        self.refusals = Refusals(clock)
        self.traffic = Traffic(lambda device_id: intake.timing.dated.get(device_id, 0.0), clock)
        self._crowded = float("-inf")
        # The audit log replaces a lost key as it begins, and that must not hide the loss.
        self._lost_at_start = self._lost()

    def crowded(self) -> None:
        """Note that connections had to be dropped, as too many have not signed in."""
        self._crowded = self._clock.steady()

    def verdicts(self) -> Verdicts:
        self.traffic.review()
        self._store.log.vault.keep_file()
        return {
            "bad_credentials": self._guessing(),
            "device_in_two_places": self._doubled(),
            "flood": self._flood(),
            "secrets_lost": self._secrets(),
            "secrets_unsealed": self._unsealed(),
        }

    def _guessing(self) -> Verdict:
        if (source := self.refusals.source) is None:
            return Sign.CLEAR
        return _alarm(
            "low",
            f"Wrong passwords or tokens keep coming {source}. It may be a device with an old "
            "token, or someone guessing. Those with the right ones are not held up.",
        )

    def _doubled(self) -> Verdict:
        found = [*self.traffic.doubled.items()][:_MOST_NAMED]
        if not found:
            return Sign.CLEAR
        named = "; ".join(f"{self._name(each)} from {a} and {b}" for each, (a, b) in found)
        return _alarm(
            "medium",
            f"One token is in use in two places: {named}. Its readings may be false, or another "
            "patient's. Check the patient, and give the device a new token.",
        )

    def _flood(self) -> Verdict:
        if flooding := self.traffic.flooding[:_MOST_NAMED]:
            return _alarm(
                "medium",
                f"Far too many messages are coming from {', '.join(map(self._name, flooding))}. "
                "Its own readings may be late. Restart it, or give it a new token.",
            )
        if self._clock.steady() - self._crowded < MINUTE:
            return _alarm("medium", "Thousands of MQTT connections are open, and do not sign in.")
        return Sign.CLEAR

    def _secrets(self) -> Verdict:
        lost, self._lost_at_start = self._lost() | self._lost_at_start, set()
        if not lost:
            return Sign.CLEAR
        return _alarm(
            "high" if "Channel" in lost else "medium",
            f"{KEY_FILE} was lost or damaged. Monitoring goes on, but this affects "
            f"{', '.join(sorted(_LOST.get(kind, kind) for kind in lost))}. "
            "Put the file back and restart, or set those up again.",
        )

    def _unsealed(self) -> Verdict:
        if (fault := self._store.log.vault.fault) is None:
            return Sign.CLEAR
        return _alarm("low", f"Secrets are stored unencrypted, as {fault}. Mend it, and restart.")

    def _lost(self) -> set[str]:
        tables = ((name, each) for name, each in self._store.tables.items() if each.kind.secrets)
        return {name for name, table in tables if any(map(has_lost_secret, table))}

    def _name(self, device_id: str) -> str:
        device = self._devices.get(device_id)
        return device.name if device else f"the sensor {device_id}"


def _alarm(priority: Priority, reason: str) -> Condition:
    return Condition(priority, reason, technical=True, latching=True)
