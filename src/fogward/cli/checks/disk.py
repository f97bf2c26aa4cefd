"""Has the data's disk room, is it fit for a store, and is it encrypted?"""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fogward.cli.checks.visit import Finding, Visit, fault, ok, warning
from fogward.gateway.pruner import low_disk

MOUNTS, BLOCK_DEVICES = Path("/proc/self/mountinfo"), Path("/sys/class/block")
GUIDE = "docs/disk-encryption.md in fogward's manual"

_REMOTE = {"nfs", "nfs4", "cifs", "smb3", "9p", "ceph", "fuse.sshfs"}
_IN_MEMORY = {"tmpfs", "ramfs"}
_ENCRYPTING = {"ecryptfs", "fuse.gocryptfs", "fuse.encfs"}
_GET_FLAGS, _ENCRYPTED_FLAG = 0x80086601, 0x800
"""FS_IOC_GETFLAGS and FS_ENCRYPT_FL, by which a folder says that fscrypt has it."""


class Mount(NamedTuple):
    number: str
    """The device's, as `major:minor`."""
    point: Path
    kind: str
    source: str


def space(visit: Visit) -> Iterator[Finding]:
    place, own = visit.place, visit.own("Disk")
    usage, mount = shutil.disk_usage(place), _mount_of(place)
    free = f"{usage.free / 1e9:,.1f} GB free of {usage.total / 1e9:,.1f}"
    make_room = "Free some space, or keep waveforms for fewer days on the Status page."
    if own and not own.ok:
        yield fault(own.detail, make_room)
    elif usage.free < low_disk(usage.total):
        yield fault(f"Nearly full: {free}.", make_room)
    else:
        days = visit.status.get("days_left")
        yield ok(f"{free}, enough for about {days:,.0f} days." if days else f"{free}.")
    move = "Stop the gateway, and move the data folder to a disk in this machine."
    if mount and mount.kind in _REMOTE:
        yield fault(f"The data is on {mount.kind}, over which SQLite's WAL is not safe.", move)
    elif mount and mount.kind in _IN_MEMORY:
        yield warning(f"The data is in memory ({mount.kind}), and is lost at a restart.", move)


def encryption(visit: Visit) -> Iterator[Finding]:
    place = visit.place
    mount = _mount_of(place)
    device = mount and _block_device(mount)
    if mount and mount.kind in _ENCRYPTING:
        yield ok(f"Encrypted by {mount.kind}.")
    elif device and _is_encrypted(device):
        yield ok("Encrypted by dm-crypt.")
    elif _has_fscrypt(place):
        yield ok("Encrypted by fscrypt.")
    elif device:
        yield warning(
            f"This system does not encrypt {device.name}. Whoever takes the disk can read every "
            "patient's record.",
            f"Encrypt it: see {GUIDE}.",
        )
    else:
        yield warning("Cannot tell whether the disk is encrypted.", f"See {GUIDE}.")


def _mount_of(path: Path) -> Mount | None:
    if not MOUNTS.exists():
        return None
    mounts = []
    for line in os.fsdecode(MOUNTS.read_bytes()).splitlines():
        before, _, after = (part.split(" ") for part in line.partition(" - "))
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), before[4])
        if path.is_relative_to(point):
            mounts.append(Mount(before[2], Path(point), after[0], after[1]))
    # Of two on one point, the later hides the earlier.
    return max(reversed(mounts), key=lambda mount: len(mount.point.parts), default=None)


def _block_device(mount: Mount) -> Path | None:
    """Btrfs gives a number of its own making, so the device's name is tried too."""
    name = Path(mount.source).resolve().name if mount.source.startswith("/dev/") else None
    for number in BLOCK_DEVICES.glob("*/dev"):
        if number.read_text().strip() == mount.number or number.parent.name == name:
            return number.parent
    return None


def _is_encrypted(device: Path) -> bool:
    """A volume over several disks counts only if every one of them does."""
    with suppress(FileNotFoundError):
        # Verity and integrity volumes are also named CRYPT-, and hide nothing.
        if re.match("CRYPT-(LUKS|PLAIN|BITLK|TCRYPT)", (device / "dm/uuid").read_text()):
            return True
    below = [BLOCK_DEVICES / each.name for each in device.glob("slaves/*")]
    return bool(below) and all(map(_is_encrypted, below))


def _has_fscrypt(folder: Path) -> bool:
    if sys.platform != "linux":
        return False
    import fcntl

    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            flags = fcntl.ioctl(handle, _GET_FLAGS, bytes(8))
        finally:
            os.close(handle)
        return bool(int.from_bytes(flags[:4], sys.byteorder) & _ENCRYPTED_FLAG)
    return False
