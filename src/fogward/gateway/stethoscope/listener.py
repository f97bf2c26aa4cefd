"""Decodes and analyses sounds in a process of its own, which is kept for the next one.

A decoder can crash, hang or ask for any amount of memory, and none of that may touch the process
that is watching the patients. A new process for each file would take a second to start.
"""

import asyncio
import logging
import multiprocessing
import signal
from collections.abc import AsyncIterable, AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from fogward.analysis.heart_sound import HeartSoundAnalyser
from fogward.analysis.heart_sound.judges import KIND
from fogward.devices.files.audio_containers import identify
from fogward.devices.files.upload import limit_memory
from fogward.domain.errors import FogwardError, InvalidError, StoreError, ThrottledError
from fogward.domain.heart_sound import HeartSoundReport, SoundQuality
from fogward.domain.time import MINUTE
from fogward.gateway.models.in_use import InUse
from fogward.models.packages import Choice

logger = logging.getLogger(__name__)

MOST_BYTES = 500 << 20
"""Ten minutes of 32-bit stereo at 96 kHz fit."""
MOST_AT_ONCE = 16
PATIENCE_S = 60.0
"""For a sender that has gone quiet, and for the analysis of one file."""
_MOST_HELD_BYTES = MOST_BYTES + (100 << 20)
_IN_MEMORY_BYTES = 4 << 20
_START_S = 3 * MINUTE
_IDLE_S = 30 * MINUTE


class Heard(NamedTuple):
    report: HeartSoundReport
    packed: bytes
    """The sound as analysed, with its peak at 1."""
    scale: float
    digest: str


class Listener:
    """The process starts on first use, and ends when idle, as it takes 200 MB."""

    def __init__(self, models: InUse) -> None:
        self._models = models
        self._sent: Choice | None = None
        """The model that the process has."""
        self._thread = ThreadPoolExecutor(1, "listener")
        self.process: BaseProcess | None = None
        self._pipe: Connection
        self._idle: asyncio.TimerHandle | None = None
        self._files = self._held_bytes = 0

    async def hear(self, pieces: AsyncIterable[bytes]) -> Heard:
        heard: Heard = await self._take("hear", pieces)
        return heard

    async def check(self, pieces: AsyncIterable[bytes]) -> SoundQuality:
        """Feedback on a recording under way. It leaves half of the places to finished ones."""
        if self._files >= MOST_AT_ONCE // 2:
            raise _busy()
        quality: SoundQuality = await self._take("check", pieces)
        return quality

    def wake(self) -> None:
        """Start the process ahead of a recording."""
        if self.process is None:
            self._thread.submit(self._start)
        self._put_off_sleep()

    def close(self) -> None:
        if self._idle:
            self._idle.cancel()
        self._thread.shutdown(wait=False, cancel_futures=True)
        if process := self.process:
            process.kill()
        self._thread.shutdown()
        self._stop()

    async def _take(self, job: Literal["hear", "check"], pieces: AsyncIterable[bytes]) -> Any:
        if self._files >= MOST_AT_ONCE:
            raise _busy()
        self._files += 1
        try:
            self.wake()
            async with self._received(aiter(pieces)) as file:
                await self._models.ready(KIND)
                return await asyncio.wrap_future(self._thread.submit(self._ask, job, file))
        finally:
            self._files -= 1

    @asynccontextmanager
    async def _received(self, pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes | Path]:
        """Hold a small file in memory, and a large one on disk."""
        waiting, size, path, clearing = bytearray(), 0, None, ExitStack()
        try:
            while (piece := await _next(pieces)) is not None:
                size += len(piece)
                self._held_bytes += len(piece)
                if self._held_bytes > _MOST_HELD_BYTES:
                    raise _busy()
                waiting += piece
                if len(waiting) > _IN_MEMORY_BYTES:
                    if path is None:
                        identify(bytes(waiting))  # What is no sound at all need not be waited for.
                        path = Path(clearing.enter_context(TemporaryDirectory()), "sound")
                    await asyncio.to_thread(_append, path, waiting)
                    waiting = bytearray()
            if path:
                await asyncio.to_thread(_append, path, waiting)
            yield path or bytes(waiting)
        finally:
            self._held_bytes -= size
            if path:
                await asyncio.to_thread(clearing.close)

    def _put_off_sleep(self) -> None:
        if self._idle:
            self._idle.cancel()
        self._idle = asyncio.get_running_loop().call_later(_IDLE_S, self._thread.submit, self._stop)

    def _ask(self, job: str, file: bytes | Path) -> Any:
        self._start()
        model = self._models.choice(KIND)
        try:
            self._pipe.send((job, file, None if model == self._sent else model))
            self._sent = model
            reply = self._reply(PATIENCE_S)
        except (EOFError, OSError):
            logger.warning("A sound crashed or stalled the listening process, which was ended.")
            self._stop()
            raise InvalidError(
                "this file could not be read in the time and memory allowed; save it as WAV"
            ) from None
        if isinstance(reply, FogwardError):
            raise reply
        return reply

    def _start(self) -> None:
        if self.process and self.process.is_alive():
            return
        self._stop()
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        process = context.Process(target=_serve, args=(far_end,), daemon=True)
        with far_end:
            process.start()
        self.process = process
        try:
            self._reply(_START_S)
        except (EOFError, OSError):
            self._stop()
            raise RuntimeError("the listening process did not start") from None

    def _reply(self, seconds: float) -> Any:
        if not self._pipe.poll(seconds):
            raise TimeoutError
        return self._pipe.recv()

    def _stop(self) -> None:
        process, self.process, self._sent = self.process, None, None
        if process:
            process.kill()
            process.join()
            self._pipe.close()


def _busy() -> ThrottledError:
    return ThrottledError("too many sounds are being sent at once; try again in a moment")


async def _next(pieces: AsyncIterator[bytes]) -> bytes | None:
    try:
        async with asyncio.timeout(PATIENCE_S):
            return await anext(pieces, None)
    except TimeoutError:
        raise InvalidError("the file stopped arriving before its end; send it again") from None


def _append(path: Path, data: bytearray) -> None:
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise StoreError(f"the gateway cannot hold a file this large: {error.strerror}") from None


def _serve(pipe: Connection) -> None:
    """Answer until the gateway goes, however it goes. Ctrl-C is the gateway's to act on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    limit_memory()
    from fogward.gateway.stethoscope import jobs

    analyser = HeartSoundAnalyser()
    jobs.rehearse(analyser)
    with suppress(EOFError, ConnectionError):
        pipe.send(None)
        while True:
            job, file, model = pipe.recv()
            analyser = HeartSoundAnalyser(model) if model else analyser
            try:
                pipe.send(getattr(jobs, job)(analyser, file))
            except FogwardError as error:
                pipe.send(error)
