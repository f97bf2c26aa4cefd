"""Writing files that only their owner can read, and that outlast a power cut."""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO


def create_private(path: Path) -> BinaryIO:
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))


def make_durable(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def make_names_durable(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network disks cannot, and have no need.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace_private(path: Path, content: bytes) -> None:
    """A power cut leaves the old file or the new one."""
    draft = path.with_name(f"{path.name}.new")
    with create_private(draft) as file:
        file.write(content)
        make_durable(file)
    draft.replace(path)
    make_names_durable(path.parent)
