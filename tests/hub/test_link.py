"""The link by itself, over a pair of queues."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from fogward.domain.errors import ConflictError, FogwardError, InvalidError, TooLargeError
from fogward.gateway.uplink import link, window
from fogward.gateway.uplink.link import Call, Link, LinkError
from fogward.gateway.uplink.window import Window

ECHO, SIZE = Call("echo", bytes, bytes), Call("size", bytes, int)


async def echo(data):
    if data == b"refuse":
        raise ConflictError("no")
    if data == b"hang":
        await asyncio.Event().wait()
    return data if data != b"fail" else 1 / 0


async def size(data):
    return len(data)


@asynccontextmanager
async def linked(bytes_s=None):
    """Give both ends, and the queue that leads to the far one. It has no bound, as a modem's."""
    out, back = asyncio.Queue(), asyncio.Queue()

    async def receive():
        piece = await out.get()
        await asyncio.sleep(len(piece) / bytes_s if bytes_s else 0)
        return piece

    near, far = Link(out.put, back.get), Link(back.put, receive)
    far.answer(ECHO, echo), far.answer(SIZE, size), near.answer(ECHO, echo)
    running = [asyncio.create_task(end.run()) for end in (near, far)]
    yield near, far, out
    for task in running:
        task.cancel()
    await asyncio.gather(*running, return_exceptions=True)


def on_a_loop(test):
    return lambda monkeypatch: asyncio.run(test(monkeypatch))


@on_a_loop
async def test_more_calls_than_fit_at_once_cross_both_ways_unmixed(monkeypatch):
    async with linked() as (near, far, _):
        messages = [bytes([n]) * (n * 97) for n in range(2 * link.MOST_CALLS)]
        calls = [end.call(ECHO, message) for message in messages for end in (near, far)]
        assert await asyncio.gather(*calls) == [each for each in messages for _ in "ab"]


@on_a_loop
async def test_a_call_that_goes_wrong_leaves_the_link_up(monkeypatch):
    monkeypatch.setattr(link, "MOST_MESSAGE_BYTES", 1000)
    async with linked() as (near, _, _):
        for call, question, error, words in [
            (ECHO, b"refuse", ConflictError, "no"),
            (ECHO, b"fail", FogwardError, "its log has the cause"),
            (ECHO, 7, InvalidError, "cannot be read"),
            (Call("new", int, int), 7, FogwardError, "too old"),
            (SIZE, bytes(1001), TooLargeError, "carries up to"),
        ]:
            with pytest.raises(error, match=words):
                await near.call(call, question)
        assert await near.call(ECHO, b"") == b""


@on_a_loop
async def test_callers_that_give_up_leave_no_half_messages(monkeypatch):
    async with linked() as (near, far, _):
        given_up = asyncio.create_task(near.call(SIZE, bytes(100_000)))
        while not far.received_bytes:
            await asyncio.sleep(0)
        given_up.cancel()
        assert await near.call(SIZE, bytes(200_000)) == 200_000
        assert far.received_bytes > 300_000


@on_a_loop
async def test_a_silent_link_ends_its_calls(monkeypatch):
    monkeypatch.setattr(link, "SILENT_S", 0.05)
    async with linked() as (near, _, _):
        for question in (b"hang", bytes(100_000)):
            with pytest.raises(LinkError, match="nothing has moved"):
                await near.call(ECHO, question)


@on_a_loop
async def test_an_end_that_sends_too_much_is_dropped(monkeypatch):
    monkeypatch.setattr(link, "MOST_BYTES", 50_000)
    async with linked() as (near, far, _):
        sending = asyncio.create_task(near.call(SIZE, bytes(60_000)))
        with pytest.raises(LinkError, match="more at once"):
            await far.call(ECHO, b"hang")
        sending.cancel()


@on_a_loop
async def test_a_slow_link_is_not_taken_for_dead_and_a_short_call_overtakes(monkeypatch):
    monkeypatch.setattr(link, "SILENT_S", 1.5)
    monkeypatch.setattr(window, "QUEUE_S", 0.05)
    async with linked(bytes_s=50_000) as (near, far, _):
        long = asyncio.create_task(near.call(SIZE, bytes(120_000)))
        while far.received_bytes < 30_000:
            await asyncio.sleep(0.01)
        assert await near.call(ECHO, b"alarm") == b"alarm"
        assert far.received_bytes < 80_000
        assert await long == 120_000


@pytest.mark.parametrize("bytes_s", [300, 8000, 1e6])
@pytest.mark.parametrize("round_trip_s", [0.02, 0.7])
def test_the_window_fills_a_link_and_keeps_its_queue_short(bytes_s, round_trip_s):
    pace, now, free_at, receipts, carried, worst = Window(), 0.0, 0.0, [], 0, 0.0
    while now < 120:
        while not pace.full:
            free_at = max(free_at, now) + pace.piece_bytes / bytes_s
            receipts.append(free_at + round_trip_s)
            carried += pace.piece_bytes
            pace.sent(pace.piece_bytes, now)
        worst = max(worst, free_at - now) if now > 60 else 0
        pace.arrived(1, now := receipts.pop(0))
    assert carried > 0.85 * bytes_s * now
    assert worst < max(1.5, 2 * window.LEAST_BYTES / bytes_s)
