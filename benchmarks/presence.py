"""Rooms from a simulated ward's beacons: the gateway's tracking against the strongest reading."""

import argparse
import math
import random
import statistics
import time
from collections import deque

from fogward.gateway.presence.track import STILL_AFTER_S, Track

WIDTH, DEPTH, COLUMNS = 5.0, 6.0, 4
RECEIVERS = [
    ((n % COLUMNS + 0.5) * WIDTH, (n // COLUMNS + 0.5) * DEPTH) for n in range(2 * COLUMNS)
]
EXPONENT, WALL_DB, FADING_DB, LOST, FLOOR_DB = 2.5, 5.0, 4.0, 0.2, -36.0
BODY_DB, BODY_S, SLOW_DB, SLOW_S = 4.0, 20.0, 2.0, 300.0
REPORT_S = 5


def cell(x, y):
    return int(x // WIDTH), int(y // DEPTH)


def room_at(x, y):
    column, row = cell(x, y)
    return str(row * COLUMNS + column)


def walk(rng, seconds):
    """Return a place for each second: stays of 30 s to 10 min, and straight walks at 1 m/s."""

    def spot():
        x, y = rng.choice(RECEIVERS)
        return x + rng.uniform(-2, 2), y + rng.uniform(-2.5, 2.5)

    here, places = spot(), []
    while len(places) < seconds:
        places += [(*here, True)] * int(math.exp(rng.uniform(math.log(30), math.log(600))))
        there = spot()
        steps = int(math.dist(here, there))
        places += [
            (*(a + (b - a) * n / steps for a, b in zip(here, there, strict=True)), False)
            for n in range(steps)
        ]
        here = there
    return places[:seconds]


def drift(rng, value, spread, lasts):
    kept = math.exp(-1 / lasts)
    return kept * value + math.sqrt(1 - kept * kept) * rng.gauss(0, spread)


def reports(rng, places, body_db=BODY_DB, slow_db=SLOW_DB, median=False):
    """Yield each second's reports. With `median`, receivers filter as ESPresense does."""
    body, slow = [0.0] * len(RECEIVERS), [0.0] * len(RECEIVERS)
    recent = [deque(maxlen=REPORT_S) for _ in RECEIVERS]
    for second, (x, y, _) in enumerate(places):
        heard = []
        for n, at in enumerate(RECEIVERS):
            body[n] = drift(rng, body[n], body_db, BODY_S)
            slow[n] = drift(rng, slow[n], slow_db, SLOW_S)
            walls = sum(abs(a - b) for a, b in zip(cell(x, y), cell(*at), strict=True))
            loss = 10 * EXPONENT * math.log10(math.hypot(math.dist((x, y), at), 1.2))
            level = body[n] + slow[n] + rng.gauss(0, FADING_DB) - loss - WALL_DB * walls
            recent[n].append(level if level > FLOOR_DB and rng.random() > LOST else None)
            levels = [each for each in recent[n] if each is not None]
            if not median and recent[n][-1] is not None:
                heard.append((str(n), level))
            elif median and levels and (second + n) % REPORT_S == 0:
                heard.append((str(n), statistics.median(levels)))
        yield heard


def tracked(seconds):
    track = Track(0)
    for now, heard in enumerate(seconds):
        for room, level in heard:
            track.hear(room, level, now)
        yield track.room(now), track.is_still(now)


def strongest(seconds):
    """Take the loudest of each receiver's last reading, if that is under 10 s old."""
    last = {}
    for now, heard in enumerate(seconds):
        last |= {room: (level, now) for room, level in heard}
        fresh = {room: level for room, (level, then) in last.items() if now - then < 10}
        yield max(fresh, key=fresh.get, default=None), False


def score(runs):
    """A flap is a change away from the right room during a stay."""
    flaps = right = staying = missed = 0
    delays = []
    for places, said in runs:
        arrived = last = None
        for now, ((x, y, stays), (room, _)) in enumerate(zip(places, said, strict=True)):
            truth = room_at(x, y)
            if stays and truth != last:
                missed += arrived is not None
                arrived, last = now, truth
            if stays:
                staying, right = staying + 1, right + (room == truth)
                flaps += arrived is None and said[now - 1][0] == truth != room
                if arrived is not None and room == truth:
                    delays.append(now - arrived)
                    arrived = None
    delays.sort()
    return {
        "flaps an hour": round(3600 * flaps / staying, 1),
        "right %": round(100 * right / staying, 1),
        "delay s, median": delays[len(delays) // 2],
        "delay s, 95th": delays[len(delays) * 95 // 100],
        "stays missed": f"{missed} of {missed + len(delays)}",
    }


def compare(seed, hours, median):
    rng = random.Random(seed)
    walks = [walk(rng, 3600) for _ in range(hours)]
    heard = [list(reports(rng, places, median=median)) for places in walks]
    return {
        method.__name__: score([(p, list(method(h))) for p, h in zip(walks, heard, strict=True)])
        for method in (strongest, tracked)
    }


def share_still(seed, runs, median, **noise):
    """Return how much of the time in one spot, after the first 11 minutes, it is called still."""
    rng, said = random.Random(seed), []
    for _ in range(runs):
        places = walk(rng, 1) * 1800
        states = list(tracked(reports(rng, places, median=median, **noise)))
        said += [still for _, still in states[int(STILL_AFTER_S) + 60 :]]
    return round(100 * statistics.mean(said), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--hours", type=int, default=24)
    given = parser.parse_args()
    for source, median in (("Every advertisement", False), ("A median every 5 s", True)):
        print(source)
        for method, figures in compare(given.seed, given.hours, median).items():
            print(f"  {method}: {figures}")
        desk = share_still(given.seed, given.hours, median, body_db=1.0, slow_db=0.5)
        worn = share_still(given.seed, given.hours, median)
        print(f"  called still: {desk} % on a desk, {worn} % when worn")
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
