"""HTTPS to the gateway, on one kept connection. Its replies also tell the node the time."""

import asyncio
import ssl

TIMEOUT_S = 10
_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"


class Uplink:
    """`authority` is the gateway's CA certificate as DER. `set_clock` sets the board's date."""

    def __init__(self, host, port, token, authority, set_clock):
        self._host, self._port, self._token, self._set_clock = host, port, token, set_clock
        self._checking = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._checking.verify_mode = ssl.CERT_REQUIRED
        self._checking.load_verify_locations(cadata=authority)
        self._stream = None

    async def ask(self, path, body=None):
        """Return the reply's status and its time in Unix milliseconds, or raise OSError."""
        try:
            return await asyncio.wait_for(self._ask(path, body), TIMEOUT_S)
        except (OSError, EOFError, ValueError, IndexError, asyncio.TimeoutError) as error:
            await self._close()
            raise OSError(repr(error))

    async def _ask(self, path, body):
        if self._stream is None:
            # A certificate cannot be checked without the date. This unchecked connection carries
            # no token, and its answer times no reading.
            trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            trusting.verify_mode = ssl.CERT_NONE
            await self._open(trusting)
            self._set_clock(*(await self._exchange("/health", None))[1])
            await self._close()
            await self._open(self._checking)
        status, date = await self._exchange(path, body)
        return status, unix_ms(*date)

    async def _open(self, context):
        self._stream, _ = await asyncio.open_connection(self._host, self._port, ssl=context)

    async def _close(self):
        stream, self._stream = self._stream, None
        if stream:
            await stream.wait_closed()

    async def _exchange(self, path, body):
        stream = self._stream
        head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: {self._host}\r\n"
        if body:
            head += f"Authorization: Bearer {self._token}\r\nContent-Length: {len(body)}\r\n"
        stream.write((head + "\r\n" + (body or "")).encode())
        await stream.drain()
        status, headers = int((await stream.readline()).split()[1]), {}
        while line := (await stream.readline()).decode().strip():
            name, value = line.split(":", 1)
            headers[name.lower()] = value
        await stream.readexactly(int(headers.get("content-length", "")))
        _, day, month, year, clock, _ = headers.get("date", "").split()
        date = [int(year), _MONTHS.index(month) // 3 + 1, int(day)]
        return status, date + [int(part) for part in clock.split(":")]


def unix_ms(year, month, day, hour, minute, second):
    """In whole numbers, since the board's floats hold seven digits and its epoch is not Unix's."""
    year, month = (year, month - 3) if month > 2 else (year - 1, month + 9)
    leaps = year // 4 - year // 100 + year // 400
    days = 365 * year + leaps + (153 * month + 2) // 5 + day - 719_469
    return (((days * 24 + hour) * 60 + minute) * 60 + second) * 1000
