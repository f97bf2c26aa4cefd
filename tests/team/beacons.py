"""A ward with three ESPresense receivers, played straight into the gateway's bridge."""

import json

from fogward.devices.bridge.link import Message
from fogward.gateway.adapters.bridge import Bridge

UUID = "e2c56db5-dffb-48d2-b060-d0f5a71096e0"
ROOMS = {
    "bay1": {"name": "Bay 1", "ward": "East", "beds": ["1", "2"]},
    "bay2": {"name": "Bay 2", "ward": "east", "beds": ["3"]},
    "canteen": {"name": "Canteen"},
}


def report(minor, rssi=-65):
    return json.dumps({"id": f"iBeacon:{UUID}-1-{minor}", "rssi": rssi, "rssi@1m": -59})


class Floor:
    def __init__(self, gateway, monkeypatch):
        monkeypatch.setattr(Bridge, "state", "connected")
        self.gateway, self.minors, self.users = gateway, {}, {}
        self.places = {}
        """The receiver that each person is beside."""
        self.working = set(ROOMS)
        for receiver, room in ROOMS.items():
            gateway.post("/api/presence/rooms", receiver=receiver, **room)

    def carrier(self, name, contact_id=None, role="clinician"):
        self.gateway.post("/api/tokens", name=name, role=role)
        self.users[name] = user = self.gateway.call(self.gateway.core.accounts.named, name).id
        self.minors[name] = minor = len(self.minors) + 1
        tie = {"beacon": f"{UUID}-1-{minor}", "user_id": user, "contact_id": contact_id}
        return self.gateway.post("/api/presence/beacons", **tie)["id"]

    def publish(self, topic, payload, retained=False, queued=False):
        message = Message(f"espresense/{topic}", payload.encode(), retained, queued)
        self.gateway.call(self.gateway.core.adapters.bridge._take, message, 0)

    def wait(self, seconds, step=5, **moves):
        """Let time pass, with each working receiver reporting at each step."""
        self.places |= moves
        for _ in range(seconds // step):
            self.gateway.skip(step)
            for receiver in self.working:
                self.publish(f"rooms/{receiver}/telemetry", "{}")
            for name, receiver in self.places.items():
                if receiver in self.working:
                    self.publish(f"devices/any/{receiver}", report(self.minors[name]))
        self.gateway.skip(0)

    def states(self):
        return {
            each["user"]: each["state"] for each in self.gateway.get("/api/presence")["beacons"]
        }
