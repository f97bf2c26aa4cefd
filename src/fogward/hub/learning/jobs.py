"""Runs one attempt in a process of its own, so that training can neither stall nor crash a hub."""

import asyncio
import logging
import sys
from contextlib import suppress
from importlib.util import find_spec

from msgspec import Struct, msgpack

from fogward.domain.models import Trial
from fogward.domain.time import HOUR, span
from fogward.gateway import logs
from fogward.models.packages import Files

logger = logging.getLogger(__name__)

LONGEST_S = 2 * HOUR
NO_LAB = "Training and judging need the lab extra: pip install '.[lab]' in a clone of fogward."
_LAB = ("lightgbm", "pandas", "scipy", "sklearn", "soundfile")


class Job(Struct, kw_only=True):
    kind: str
    current: Files | None
    """None is the shipped model."""
    offered: Files | None
    """None asks for one to be trained on verdicts."""
    sites: dict[str, str]
    """Each one's folder, by its name."""
    folder: str
    datasets: str | None


class Result(Struct):
    outcome: Trial | str
    """Or why no model could be tried."""
    files: Files | None = None


def has_lab() -> bool:
    return all(map(find_spec, _LAB))


async def run_apart(job: Job) -> Result:
    pipe = asyncio.subprocess.PIPE
    worker = (sys.executable, "-P", "-m", "fogward.hub.learning.worker")
    process = await asyncio.create_subprocess_exec(*worker, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        async with asyncio.timeout(LONGEST_S):
            reply, complaints = await process.communicate(msgpack.encode(job))
    except TimeoutError:
        return Result(f"Training was stopped after {span(LONGEST_S)}.")
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        logger.error("Training failed: %s", logs.frames_in(complaints.decode(errors="replace")))
        return Result("Training failed. The hub's log has the cause.")
    return msgpack.decode(reply, type=Result)
