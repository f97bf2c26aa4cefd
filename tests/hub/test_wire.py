"""A batch gives back exactly its rows, in few bytes, and anything else is refused."""

import hashlib
import random
import subprocess
import sys
import zlib
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fogward.domain.errors import InvalidError, TooLargeError
from fogward.store import database, waveforms, wire
from fogward.store.wire import blobs, columns, samples

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
whole = (
    st.integers(0, 3) | st.integers(-(2**63), 2**63 - 1) | st.sampled_from([-(2**63), 2**63 - 1])
)
real = st.floats(allow_nan=False) | st.sampled_from([-0.0, 0.0, 36.6, 72.0, 0.005])
text = st.text(st.sampled_from("a\0þÿ\n語🫀"), max_size=5)
waves = st.lists(st.integers(-(2**31) + 1, 2**31 - 1) | st.just(np.nan), min_size=1, max_size=9)
packed = waves.map(lambda counts: waveforms.pack(np.array(counts, float), 1)[0]) | st.binary()
envelope = (*[whole] * 5, st.none() | whole, whole, st.none() | text, st.none() | whole)
ROWS = {
    "events": st.tuples(whole, whole, text, text, text, st.none() | text, st.none() | text, text),
    "readings": st.tuples(*envelope, whole, real),
    "chunks": st.tuples(*envelope, whole, whole, real, real, packed),
}


def chunk(number, blob, bed=0):
    head = (
        (1 << 40) + number,
        bed,
        bed + 50,
        1799055000000 + 1000 * number,
        1020,
        0,
        0,
        "b",
        number,
    )
    return (*head, waveforms.ECG, zlib.crc32(blob), 250.0, 0.005, blob)


def chunks(waves, beds=1):
    return [
        chunk(number, waveforms.pack(np.array(wave, float), 1)[0], number % beds)
        for number, wave in enumerate(waves)
    ]


def ward(table, count=60):
    rng = random.Random(1)
    if table == "chunks":
        beat = [max(0, 200 - 5 * (at - 90) ** 2) + abs(at - 125) // 2 for at in range(250)]
        return chunks([[each + rng.randrange(2) for each in beat] for _ in range(count)], beds=3)
    if table == "events":
        return [(n, 5 * n, "Alarm", f"r{n}", "raised", None, "é", "{}") for n in range(count)]
    return [
        (n, n // 2 % 3, 9, n // 6 * 1000, 20, None, 0, None, None, n % 2, rng.randrange(700) / 10)
        for n in range(count)
    ]


def sent(table, rows, **options):
    """Return the batch, having checked values, types and the sign of zero."""
    data = wire.encode(table, rows, **options)
    assert repr(wire.decode(table, data)) == repr(rows)
    return data


@pytest.mark.parametrize("table", ROWS)
@quick
@given(data=st.data())
def test_any_rows_come_back_exactly(table, data):
    sent(table, data.draw(st.lists(ROWS[table], max_size=8)))


@pytest.mark.parametrize("table", ROWS)
def test_rows_come_back_as_the_store_gives_them(table, tmp_path):
    rows = ward(table)
    with closing(database.open_writer(tmp_path / "log.db")) as db, db:
        db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
        stored = db.execute(f"SELECT * FROM {table} ORDER BY id").fetchall()
    assert len(stored) == len(rows)
    sent(table, stored)


def test_many_rows_and_many_measures_come_back():
    sent("readings", ward("readings", 20_000))
    sent("readings", [(*row[:9], row[0] % 200, row[0] / 7) for row in ward("readings", 500)])


def test_waveforms_of_every_shape_are_recoded_and_come_back():
    rng, waves = np.random.default_rng(1), []
    for size in (1, 2, 5, 50, 250, 1000, 2046, 2047, 2048, 15_000):
        for spread in (0, 0.3, 2, 30, 3000):
            wave = np.rint(rng.standard_t(3, size) * spread).cumsum()
            gapped = np.where(np.arange(size) // 40 % 3 == 1, np.nan, wave)
            waves += [wave, gapped, 5 * wave, np.full(size, np.nan)]
    rows = chunks(waves, beds=len(waves))
    assert all(blobs._recodable([row[-1] for row in rows]))
    assert len(sent("chunks", rows)) < len(sent("chunks", rows, plain=True))
    noise = chunks([rng.integers(-(2**bits) + 1, 2**bits, 300) for bits in range(1, 32)])
    assert len(sent("chunks", noise)) <= len(sent("chunks", noise, plain=True))


@quick
@given(st.lists(waves, min_size=1, max_size=4))
def test_the_sample_coder_takes_any_counts(waves):
    """A batch would send most of these as they are stored, which is shorter."""
    planes = b"".join(zlib.decompress(row[-1], -9) for row in chunks(waves))
    sizes, first = np.array([len(wave) for wave in waves]), np.arange(len(waves)) % 2 == 0
    units, coded = samples.encode(planes, sizes, first)
    assert samples.decode(coded, sizes, first, units) == planes


def test_a_common_factor_costs_next_to_nothing():
    wave = np.array([waveforms.unpack(row[-1], 1) for row in ward("chunks", 4)])
    assert len(sent("chunks", chunks(5 * wave))) == len(sent("chunks", chunks(wave)))


def test_a_damaged_blob_a_wrong_digest_and_another_zlibs_blob_go_as_they_are():
    rows = ward("chunks", 9)
    blob = rows[0][-1]
    other = zlib.compress(zlib.decompress(blob, -9), 9, wbits=-15)
    bomb = zlib.compress(bytes(4 << 20), wbits=-15)
    odd = [b"", blob[:-1], blob + b"\0", blob[:40] + b"?" + blob[41:], other, bomb]
    rows += [chunk(9 + number, each) for number, each in enumerate(odd)]
    rows[3] = (*rows[3][:10], -1, *rows[3][11:])
    sent("chunks", rows)


def test_samples_past_the_limit_go_as_they_are(monkeypatch):
    rows = ward("chunks", 9)
    recoded = sent("chunks", rows)
    monkeypatch.setattr(blobs, "MAX_SAMPLES", 1000)
    assert len(recoded) < len(sent("chunks", rows)) < len(sent("chunks", rows, plain=True))
    with pytest.raises(TooLargeError, match="1,000 recoded samples"):
        wire.decode("chunks", recoded)


def test_samples_that_come_back_different_are_noticed():
    data = bytearray(sent("chunks", ward("chunks")))
    data[-2] ^= 1
    with pytest.raises(wire.MismatchError):
        wire.decode("chunks", data)


def test_the_format_of_samples_has_not_changed():
    """Released gateways compute the same predictions. A change needs a new first byte."""
    planes = b"".join(zlib.decompress(row[-1], -9) for row in ward("chunks", 9))
    _, coded = samples.encode(planes, np.full(9, 250), np.arange(9) % 3 == 0)
    assert hashlib.sha256(coded).hexdigest()[:16] == "2378a624a3be4242"


@pytest.mark.parametrize("table", ROWS)
def test_a_cut_extended_or_misnamed_batch_is_refused(table):
    data = sent(table, ward(table, 6))
    for bad in [*(data[:size] for size in range(len(data))), data + b"\0", b"\x7f" + data[1:]]:
        with pytest.raises(InvalidError):
            wire.decode(table, bad)


@pytest.mark.parametrize("table", ROWS)
def test_an_altered_batch_is_refused_or_gives_rows_that_could_be_sent(table):
    rng, data = random.Random(1), sent(table, ward(table, 12))
    for _ in range(300):
        altered, rows = bytearray(data), []
        altered[rng.randrange(min(len(data), 120))] = rng.randrange(256)
        with suppress(InvalidError):
            rows = wire.decode(table, altered)
        sent(table, rows)


def test_limits_hold_both_ways():
    with pytest.raises(TooLargeError, match="50,000 rows"):
        wire.encode("events", ward("events", 1) * 50_001)
    with pytest.raises(TooLargeError, match="50,000 rows"):
        wire.decode("events", b"\x04" + columns.number(2**60))
    with pytest.raises(InvalidError, match="holds over"):
        wire.decode("events", b"\x04\x01\0\0" + columns.blob(bytes(wire.MAX_BYTES + 1)))
    row = (1, 1, 1, 1, 1, None, 0, "b" * 100_000, None, 1, 1.0)
    with pytest.raises(TooLargeError, match="64 MiB"):
        wire.encode("readings", [row] * 1000)
    one = sent("readings", [row])
    with pytest.raises(TooLargeError, match="64 MiB"):
        wire.decode("readings", one[:1] + columns.number(1000) + one[2:])


def test_only_recoded_chunks_need_numba():
    program = f"""
import sys
from fogward.store import wire
for table, rows in { ({table: ward(table, 2) for table in ROWS})!r}.items():
    assert wire.decode(table, wire.encode(table, rows, plain=True)) == rows
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
