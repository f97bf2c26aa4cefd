"""What the tests of data protection share: a plain MQTT client, and a search of a folder."""

import json
import socket
import struct


class Board:
    """An MQTT 3.1.1 client, at an address of its choice on loopback."""

    def __init__(self, gateway, device, address="127.0.0.1", client_id=""):
        self._topic = f"fogward/{device['id']}/vitals"
        self.socket = socket.create_connection(("127.0.0.1", gateway.mqtt_port), 20, (address, 0))
        self._replies = self.socket.makefile("rb")
        names = b"".join(map(_text, (client_id, device["id"], device["token"])))
        self.socket.sendall(_packet(0x10, _text("MQTT") + b"\x04\xc2\0\0" + names))

    def __enter__(self):
        self.admitted = self._replies.read(4)[-1] == 0
        return self

    def __exit__(self, *_):
        self._replies.close()
        self.socket.close()

    def publish(self, *messages):
        """Return whether all were acknowledged."""
        head = _text(self._topic) + b"\0\x01"
        sent = b"".join(_packet(0x32, head + json.dumps(each).encode()) for each in messages)
        try:
            self.socket.sendall(sent)
            return len(self._replies.read(4 * len(messages))) == 4 * len(messages)
        except ConnectionError:
            return False


def _text(text):
    return struct.pack(">H", len(text)) + text.encode()


def _packet(header, body):
    size = len(body)
    return bytes([header, size] if size < 128 else [header, size % 128 + 128, size // 128]) + body


def holding(folder, *secrets):
    """Name the files in which any of these can be read. The gateway must be stopped."""
    files = (each for each in folder.rglob("*") if each.is_file())
    return [f.name for f in files if any(each.encode() in f.read_bytes() for each in secrets)]


def started(harness):
    harness.start(ready=False)
    return harness
