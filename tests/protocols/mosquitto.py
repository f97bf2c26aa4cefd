"""A real Mosquitto on loopback, which keeps its sessions on disk and can be restarted."""

import getpass
import shutil
import socket
import subprocess

import pytest
from paho.mqtt import publish

from tests.harness import eventually

USER, PASSWORD = "fogward", "a secret of the site"


class Mosquitto:
    def __init__(self, folder, settings=""):
        self._program = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")
        if self._program is None:
            pytest.skip("needs mosquitto")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        passwords, self._settings = folder / "passwords", folder / "mosquitto.conf"
        subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, USER, PASSWORD], check=True)
        self._settings.write_text(
            f"user {getpass.getuser()}\npassword_file {passwords}\nlog_dest none\n"
            f"persistence true\npersistence_location {folder}/\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )
        self.address = {"host": "127.0.0.1", "port": self.port}
        self.login = self.address | {"username": USER, "password": PASSWORD}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._process = subprocess.Popen([self._program, "-c", self._settings])
        eventually(self._listens)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def publish(self, topic, *payloads, qos=1, retain=False):
        publish.multiple(
            [(topic, payload, qos, retain) for payload in payloads],
            "127.0.0.1",
            self.port,
            auth={"username": USER, "password": PASSWORD},
        )

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
