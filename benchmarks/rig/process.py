"""A server in a process of its own, and what it costs."""

import resource
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil

HOST = "127.0.0.1"


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def allow_many_sockets() -> None:
    """Lift the usual limit of 1,024 open files, for this process and the servers it starts."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = 20_000 if hard == resource.RLIM_INFINITY else min(hard, 20_000)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))


def wait_until(ready: Callable[[], object], what: str, timeout_s: float = 120) -> None:
    deadline = time.monotonic() + timeout_s
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s:g} s for {what}")
        time.sleep(0.02)


class Process:
    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        self.log = log
        with log.open("a") as output:
            self._child = subprocess.Popen(command, stdout=output, stderr=output)

    def wait_until(self, ready: Callable[[], object], what: str) -> None:
        """Wait for the server, and show its log at once if it dies instead."""

        def ready_or_dead() -> object:
            if self._child.poll() is not None:
                raise RuntimeError(
                    f"the server ended before {what}:\n{self.log.read_text()[-3000:]}"
                )
            return ready()

        wait_until(ready_or_dead, what)

    @property
    def cpu_s(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self._family())

    @property
    def memory_mb(self) -> float:
        return sum(each.memory_info().rss for each in self._family()) / 1e6

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._child.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._child.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def stop(self) -> None:
        self._child.terminate()
        try:
            self._child.wait(15)
        except subprocess.TimeoutExpired:
            self.kill()

    def _family(self) -> list[psutil.Process]:
        parent = psutil.Process(self._child.pid)
        return [parent, *parent.children(recursive=True)]
