"""Decodes the Bluetooth health profiles: bytes in, values out, and no radio."""
