"""`python -m benchmarks.rig.skewed FILE ...` is `fogward ...`, its date out by FILE's seconds."""

import mmap
import struct
import sys
import time
from pathlib import Path

from fogward.cli import main
from fogward.domain.time import Clock

if __name__ == "__main__":
    with Path(sys.argv.pop(1)).open("rb") as file:
        error = mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ)
    Clock.now = lambda _: time.time() + struct.unpack("d", error)[0]
    main()
