"""Made-up monitors that speak HL7, through python-hl7's client."""

import socket
from datetime import UTC, datetime

import hl7
from hl7.client import MLLPClient

CODES = {
    "heart_rate": ("147842^MDC_ECG_HEART_RATE^MDC", "264864^MDC_DIM_BEAT_PER_MIN^MDC"),
    "spo2": ("150456^MDC_PULS_OXIM_SAT_O2^MDC", "262688^MDC_DIM_PERCENT^MDC"),
    "systolic": ("150301^MDC_PRESS_CUFF_SYS^MDC", "266016^MDC_DIM_MMHG^MDC"),
    "diastolic": ("150302^MDC_PRESS_CUFF_DIA^MDC", "266016^MDC_DIM_MMHG^MDC"),
    "cuff_pulse": ("149546^MDC_PULS_RATE_NON_INV^MDC", "264864^MDC_DIM_BEAT_PER_MIN^MDC"),
}


def stamp(seconds):
    time = datetime.fromtimestamp(seconds, UTC)
    return f"{time:%Y%m%d%H%M%S}.{time.microsecond // 1000:03}+0000"


def obx(name, value, time=None, flags="", status="R"):
    code, unit = CODES[name]
    return f"OBX|1|NM|{code}||{value}|{unit}||{flags}|||{status}|||{stamp(time) if time else ''}"


def oru(time, *segments, bed="ICU^^1", pid="", station="Central", mode="|", kind="ORU^R01"):
    """`pid` is PID-3 and on. `mode` is MSH-15 and MSH-16."""
    head = f"MSH|^~\\&|{station}|Ward|||{stamp(time)}||{kind}|42|P|2.6|||{mode}"
    lines = [head, f"PID|||{pid}", f"PV1||I|{bed}", f"OBR|1||||||{stamp(time)}", *segments]
    return "\r".join(lines)


def turn_on(gateway, interval_s=1, address="127.0.0.1"):
    """Return the port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    sender = {"name": "Central", "address": address, "interval_s": interval_s}
    assert gateway.patch("/api/hl7", on=True, host="127.0.0.1", port=port, senders=[sender])[
        "listening"
    ]
    return port


class Station:
    def __init__(self, gateway, port):
        self.gateway, self.client = gateway, MLLPClient("127.0.0.1", port)
        self.client.socket.settimeout(20)

    def ask(self, text):
        """Return the acknowledgement, or None if the gateway hung up."""
        reply = self.client.send_message(hl7.parse(text))
        return hl7.parse(reply.strip(b"\x0b\x1c\r").decode()) if reply else None

    def send(self, *segments, lag=0, **fields):
        """Return MSA-1."""
        return self.ask(oru(self.gateway.now(-lag), *segments, **fields))["MSA.F1"]

    def close(self):
        self.client.close()
