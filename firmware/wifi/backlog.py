"""Keeps ECG until the gateway has it: the last seconds in memory, and the rest in flash."""

import os
import struct

from sampler import FS

BATCH = 8
"""Seconds in a file, and in a message. A file then fills one block of flash."""

_HEAD, _SECOND = "<Iq", "<I"
_HEAD_BYTES, _SECOND_BYTES = 12, 4 + 2 * FS


class Backlog:
    def __init__(self, folder, boot, most_files):
        self.boot, self._folder, self._most_files = boot, folder, most_files
        self.zero_ms = 0
        """The Unix time at which this start began, or 0 until the gateway has told it."""
        self.recent = []
        if folder not in os.listdir():
            os.mkdir(folder)
        self._files = sorted(int(name) for name in os.listdir(folder) if name.isdigit())
        self._next = self._files[-1] + 1 if self._files else 0

    def add(self, second):
        self.recent.append(second)
        if len(self.recent) >= 2 * BATCH:
            self._write(self.recent[:BATCH])
            del self.recent[:BATCH]

    def forget_recent(self, last_number):
        self.recent = [each for each in self.recent if each[0] > last_number]

    def oldest(self):
        """Return the oldest file's number, boot, zero and seconds, or None."""
        while self._files:
            number = self._files[0]
            data = self._read(number)
            if len(data) >= _HEAD_BYTES + _SECOND_BYTES:
                boot, zero_ms = struct.unpack_from(_HEAD, data)
                # What an earlier start recorded before it knew the time can never be placed.
                if zero_ms or boot == self.boot:
                    return number, boot, zero_ms or self.zero_ms, _seconds(data)
            self.forget_file(number)
        return None

    def forget_file(self, number):
        if number in self._files:
            self._files.remove(number)
            try:
                os.remove(self._path(number))
            except OSError as error:
                print("A file could not be removed:", error)

    def _write(self, seconds):
        if len(self._files) >= self._most_files:
            self.forget_file(self._files[0])
        number, self._next = self._next, self._next + 1
        self._files.append(number)
        data = b"".join(struct.pack(_SECOND, second) + samples for second, samples in seconds)
        try:
            with open(self._path(number), "wb") as file:
                file.write(struct.pack(_HEAD, self.boot, self.zero_ms) + data)
        except OSError as error:
            print("The flash is full or failing:", error)
            self.forget_file(number)
            if self._files:
                self.forget_file(self._files[0])

    def _read(self, number):
        try:
            with open(self._path(number), "rb") as file:
                return file.read()
        except OSError:
            return b""

    def _path(self, number):
        return f"{self._folder}/{number}"


def _seconds(data):
    return [
        (struct.unpack_from(_SECOND, data, at)[0], data[at + 4 : at + _SECOND_BYTES])
        for at in range(_HEAD_BYTES, len(data) - _SECOND_BYTES + 1, _SECOND_BYTES)
    ]
