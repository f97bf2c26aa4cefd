"""Which staff are near which beds, from the beacons that they carry."""

from fogward.gateway.presence.presence import Presence

__all__ = ["Presence"]
