"""HL7 messages stored and acknowledged, against a python-hl7 server that only acknowledges."""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from hl7.mllp import HL7StreamReader, HL7StreamWriter, start_hl7_server

from benchmarks.rig.gateway import running_gateway
from benchmarks.rig.process import HOST, Process, free_ports
from benchmarks.rig.report import print_table, progress

STREAMED = (
    ("147842^MDC_ECG_HEART_RATE", 70, "264864^MDC_DIM_BEAT_PER_MIN"),
    ("149530^MDC_PULS_OXIM_PULS_RATE", 70, "264864^MDC_DIM_BEAT_PER_MIN"),
    ("150456^MDC_PULS_OXIM_SAT_O2", 96, "262688^MDC_DIM_PERCENT"),
    ("151578^MDC_TTHOR_RESP_RATE", 14, "264928^MDC_DIM_RESP_PER_MIN"),
    ("150344^MDC_TEMP", 36.5, "268192^MDC_DIM_DEGC"),
)
CUFF = (
    ("150301^MDC_PRESS_CUFF_SYS", 120, "266016^MDC_DIM_MMHG"),
    ("150302^MDC_PRESS_CUFF_DIA", 80, "266016^MDC_DIM_MMHG"),
    ("150303^MDC_PRESS_CUFF_MEAN", 93, "266016^MDC_DIM_MMHG"),
)
Rates = tuple[float, float]
"""Messages a second, and for each second of the server's CPU."""


def stamp(seconds: float) -> str:
    return time.strftime("%Y%m%d%H%M%S", time.gmtime(seconds)) + f"{seconds % 1:.3f}"[1:] + "+0000"


def frame(bed: int, number: int, sent: float, cuffed: float) -> bytes:
    now = stamp(sent)
    values = [(code, value + number % 2, unit, now) for code, value, unit in STREAMED]
    values += [(*each, stamp(cuffed)) for each in CUFF]
    lines = [
        f"MSH|^~\\&|Monitor|Ward|||{now}||ORU^R01^ORU_R01|{number}|P|2.6",
        f"PID|||R{bed}^^^Clinic^PI||{bed}^Patient",
        f"PV1||I|^^{bed}",
        f"OBR|1|||182777000^monitoring of patient^SCT|||{now}",
        *(
            f"OBX|{at}|NM|{code}^MDC||{value}|{unit}^MDC|||||R|||{when}"
            for at, (code, value, unit, when) in enumerate(values, 1)
        ),
    ]
    return b"\x0b" + "\r".join(lines).encode() + b"\r\x1c\r"


async def load(port: int, streams: list[list[bytes]]) -> None:
    """Each connection waits for an acknowledgement before it sends again, as monitors do."""

    async def send(frames: list[bytes]) -> None:
        reader, writer = await asyncio.open_connection(HOST, port)
        for each in frames:
            writer.write(each)
            if b"MSA|AA|" not in (reply := await reader.readuntil(b"\x1c\r")):
                raise RuntimeError(f"refused: {reply!r}")
        writer.close()

    await asyncio.gather(*map(send, streams))


def measure(server: Process, port: int, beds: int, count: int, connections: int) -> Rates:
    # Each message has a time of its own, as on a ward, so that no cache flatters the gateway.
    start = int(time.time()) * 1000 + 1000
    streams: list[list[bytes]] = [[] for _ in range(connections)]
    for number in range(count):
        for bed in range(beds):
            sent = (start - 3000 + number * beds + bed) / 1000
            streams[bed % connections].append(frame(bed, number, sent, start / 1000 - 4))
    cpu_s, began = server.cpu_s, time.perf_counter()
    asyncio.run(load(port, streams))
    return beds * count / (time.perf_counter() - began), beds * count / (server.cpu_s - cpu_s)


async def serve_peer(port: int) -> None:
    async def answer(reader: HL7StreamReader, writer: HL7StreamWriter) -> None:
        try:
            while True:
                writer.writemessage((await reader.readmessage()).create_ack())
                await writer.drain()
        except asyncio.IncompleteReadError:
            writer.close()

    async with await start_hl7_server(answer, HOST, port) as server:
        print("ready", flush=True)
        await server.serve_forever()


def compare(runs: int, ours: Callable[[], Rates], peer: Callable[[], Rates]) -> list[str]:
    pairs = [(*ours(), *peer()) for _ in range(runs)]
    wall, cpu, peer_wall, peer_cpu = map(statistics.median, zip(*pairs, strict=True))
    return [
        *(f"{wall:,.0f}", f"{peer_wall:,.0f}", f"{wall / peer_wall:.1f}×"),
        *(f"{cpu:,.0f}", f"{peer_cpu:,.0f}", f"{cpu / peer_cpu:.1f}×"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beds", type=int, default=100)
    parser.add_argument("--messages", type=int, default=30, help="from each bed, in each run")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peer", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        asyncio.run(serve_peer(options.peer))
    beds, count, rows = options.beds, options.messages, []
    port, peer_port = free_ports(2)
    with running_gateway() as gateway, tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks.hl7", "--peer", str(peer_port)]
        peer = Process(command, Path(folder) / "peer.log")
        try:
            peer.wait_until(lambda: "ready" in peer.log.read_text(), "python-hl7 to listen")
            senders = [{"name": "Benchmark", "address": HOST, "interval_s": 60}]
            setup = {"on": True, "host": HOST, "port": port, "senders": senders}
            gateway.api.patch("/api/hl7", json=setup).raise_for_status()
            patients = [
                gateway.post(
                    "/api/patients", name=f"Patient {n}", bed=str(n), record_number=f"R{n}"
                )
                for n in range(beds)
            ]

            def ours(count: int, connections: int) -> Rates:
                time.sleep(beds * count / 1000 + 1)  # So that no run repeats the last times.
                return measure(gateway.process, port, beds, count, connections)

            time.sleep(4)
            ours(1, beds)
            for connections in (beds, 1):
                progress(f"{connections} connections")
                figures = compare(
                    options.runs,
                    lambda n=connections: ours(count, n),
                    lambda n=connections: measure(peer, peer_port, beds, count, n),
                )
                rows.append([str(connections), *figures])
        finally:
            peer.stop()
        path = f"/api/patients/{patients[-1]['id']}/readings"
        stored = len(list(gateway.items(path, measure="heart_rate")))
        if stored != (sent := 1 + 2 * options.runs * count):
            raise RuntimeError(f"a bed sent {sent} heart rates, and {stored} are on its chart")
    heads = [
        "Connections",
        "A second",
        "python-hl7",
        "Ratio",
        "A CPU-second",
        "python-hl7",
        "Ratio",
    ]
    print_table(heads, rows)


if __name__ == "__main__":
    main()
