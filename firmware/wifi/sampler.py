"""Reads the MCP3008 on a timer: ECG at 250 Hz, and the cuff and the battery more slowly."""

import struct

FS = 250
PERIOD_MS = 1000 // FS
CUFF_HZ = 25
MISSING = -1
ECG, CUFF, BATTERY = 0, 1, 2

_MOST_HELD = 3
"""So few missed samples, as when memory is being tidied, take the value of the next."""


class Mcp3008:
    def __init__(self, spi, select):
        self._spi, self._select = spi, select
        self._asked, self._answer = bytearray(b"\x01\x00\x00"), bytearray(3)

    def read(self, channel):
        """Return one single-ended channel, from 0 to 1023."""
        self._asked[1] = 0x80 | channel << 4
        self._select(0)
        self._spi.write_readinto(self._asked, self._answer)
        self._select(1)
        return (self._answer[1] & 3) << 8 | self._answer[2]


class Sampler:
    """The timer appends to `seconds` and `cuff`, and the node takes from their other end."""

    def __init__(self, converter, lead_is_off):
        self._converter, self._lead_is_off = converter, lead_is_off
        self.seconds = []
        """Each is its number since the start, and its samples as 16-bit integers."""
        self.cuff = []
        self.battery = None
        self._second, self._filled, self._samples = 0, 0, bytearray(2 * FS)
        self._owed_ms = self._cuff_sum = 0

    @property
    def uptime_ms(self):
        return self._second * 1000 + self._filled * PERIOD_MS

    def tick(self, elapsed_ms):
        """Take a sample. Any that were missed keep their places, so no interval is shortened."""
        self._owed_ms += elapsed_ms
        if self._owed_ms <= 0:
            return  # Calls that had queued up come all at once.
        read = self._converter.read
        ecg, cuff = MISSING if self._lead_is_off() else read(ECG), read(CUFF)
        missed = max(0, self._owed_ms // PERIOD_MS - 1)
        for _ in range(missed):
            self._add(ecg if missed <= _MOST_HELD else MISSING, cuff)
        self._add(ecg, cuff)

    def _add(self, ecg, cuff):
        self._owed_ms -= PERIOD_MS
        struct.pack_into("<h", self._samples, 2 * self._filled, ecg)
        self._filled += 1
        self._cuff_sum += cuff
        if self._filled % (FS // CUFF_HZ) == 0:
            self.cuff.append(self._cuff_sum / (FS // CUFF_HZ))
            self._cuff_sum = 0
        if self._filled == FS:
            self.seconds.append((self._second, bytes(self._samples)))
            self._second, self._filled = self._second + 1, 0
            self.battery = self._converter.read(BATTERY)
