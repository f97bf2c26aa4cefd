"""Fetches Cassandra with Maven, and runs one node of it on loopback, for trials and tests."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from fogward.domain.errors import ConflictError, FogwardError

VERSION = "5.0.9"
_HOST = "127.0.0.1"
_START_S = 240

_POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>node</artifactId><version>1</version>
<dependencies><dependency><groupId>org.apache.cassandra</groupId>
<artifactId>cassandra-all</artifactId><version>{VERSION}</version></dependency></dependencies>
</project>"""

_LOGGING = """<configuration>
<appender name="out" class="ch.qos.logback.core.ConsoleAppender">
<encoder><pattern>%date %level %msg%n</pattern></encoder></appender>
<root level="WARN"><appender-ref ref="out"/></root></configuration>"""

# Cassandra reaches into these parts of Java 17.
_OPENED = (
    *("java.base/java.io", "java.base/java.lang", "java.base/java.lang.reflect"),
    *("java.base/java.math", "java.base/java.net", "java.base/java.nio", "java.base/java.util"),
    *("java.base/java.util.concurrent", "java.base/java.util.concurrent.atomic"),
    *("java.base/jdk.internal.misc", "java.base/jdk.internal.ref", "java.base/sun.nio.ch"),
    *("java.base/jdk.internal.loader", "java.base/jdk.internal.reflect"),
    *("java.management/com.sun.jmx.remote.security", "java.rmi/sun.rmi.registry"),
    *("java.rmi/sun.rmi.server", "jdk.management/com.sun.management.internal"),
)


def missing() -> str | None:
    """Return the name of a program that a node needs and this machine lacks."""
    needed = ["java"] if _jars().is_dir() else ["java", "mvn"]
    return next((name for name in needed if not shutil.which(name)), None)


def fetch() -> Path:
    """Return the folder of Cassandra's jars. The first call gets them, by Maven's own settings."""
    if name := missing():
        raise FogwardError(f"running Cassandra needs Java 17 and Maven, and `{name}` is not here")
    if not (jars := _jars()).is_dir():
        jars.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=jars.parent) as draft:
            Path(draft, "pom.xml").write_text(_POM)
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime"]
            command = ["mvn", "--batch-mode", "--quiet", *goal, "-DoutputDirectory=jars"]
            done = subprocess.run(command, cwd=draft, capture_output=True, text=True)
            if done.returncode:
                raise FogwardError(f"Maven could not fetch Cassandra: {done.stdout[:1000]}")
            Path(draft, "jars").rename(jars)
    return jars


class Node:
    """Its data, settings and `node.log` are in `folder`. Port 0 takes a free one."""

    def __init__(self, folder: Path, port: int = 0, heap_mb: int = 512) -> None:
        self.folder, self.port, self._heap_mb = folder.resolve(), _free(port), heap_mb
        self.settings: dict[str, object] = {}
        """Further lines of cassandra.yaml, for the next start."""
        self.process: subprocess.Popen[bytes]

    @property
    def address(self) -> str:
        return f"{_HOST}:{self.port}"

    def start(self) -> None:
        """Return once it takes connections."""
        jars, log = fetch(), self.folder / "node.log"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / "triggers").mkdir(mode=0o700, exist_ok=True)
        for name in ("cassandra.yaml", "logback.xml", log.name):
            (self.folder / name).touch(mode=0o600)
        (self.folder / "cassandra.yaml").write_text(json.dumps(self._configuration()))
        (self.folder / "logback.xml").write_text(_LOGGING)
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self._command(jars), cwd=self.folder, stdout=output, stderr=output, umask=0o077
            )
        deadline = time.monotonic() + _START_S
        try:
            while not self._listens():
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise FogwardError(f"Cassandra did not start; {log} has the cause")
                time.sleep(0.2)
        except BaseException:
            self.kill()
            raise

    @contextmanager
    def running(self) -> Iterator[Self]:
        """It is killed at the end, which loses nothing: each write is on disk once confirmed."""
        self.start()
        try:
            yield self
        finally:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((_HOST, self.port)) == 0

    def _configuration(self) -> dict[str, object]:
        peers = self.folder / "storage_port"  # A node that has started once may not change it.
        if not peers.exists():
            peers.write_text(str(_free(0)))
        seeds = [{"seeds": f"{_HOST}:{peers.read_text()}"}]
        provider = "org.apache.cassandra.locator.SimpleSeedProvider"
        return {
            "cluster_name": "fogward",
            "num_tokens": 1,
            "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
            "endpoint_snitch": "SimpleSnitch",
            "seed_provider": [{"class_name": provider, "parameters": seeds}],
            "listen_address": _HOST,
            "rpc_address": _HOST,
            "storage_port": int(peers.read_text()),
            "native_transport_port": self.port,
            "commitlog_sync": "batch",
            "commitlog_total_space": "256MiB",
            "auto_snapshot": False,
            **self.settings,
        }

    def _command(self, jars: Path) -> list[str]:
        properties = {
            "cassandra-foreground": "yes",
            "cassandra.config": (self.folder / "cassandra.yaml").as_uri(),
            "cassandra.storagedir": self.folder,
            "cassandra.triggers_dir": self.folder / "triggers",
            "cassandra.skip_wait_for_gossip_to_settle": 0,
            "cassandra.superuser_setup_delay_ms": 0,
            "logback.configurationFile": self.folder / "logback.xml",
        }
        return [
            *("java", f"-Xmx{self._heap_mb}m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
            "-XX:+ExitOnOutOfMemoryError",
            f"-javaagent:{next(jars.glob('jamm-*.jar'))}",
            *(f"--add-opens={part}=ALL-UNNAMED" for part in _OPENED),
            *(f"-D{name}={value}" for name, value in properties.items()),
            *("-cp", str(jars / "*"), "org.apache.cassandra.service.CassandraDaemon"),
        ]


def _jars() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "fogward", f"cassandra-{VERSION}")


def _free(port: int) -> int:
    try:
        with socket.create_server((_HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        raise ConflictError(f"port {port} is in use, or is not ours to take") from None
