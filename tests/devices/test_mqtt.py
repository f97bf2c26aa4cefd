"""The MQTT endpoint over real sockets: with paho, with mosquitto_pub, and byte by byte."""

import asyncio
import queue
import shutil
import socket
import ssl
import subprocess
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress

import paho.mqtt.client as paho
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from fogward.devices.mqtt import MqttEndpoint, connection, roster
from fogward.devices.mqtt.connection import TURN, WINDOW
from fogward.devices.mqtt.wire import packet
from fogward.security.certificates import server_files

uvloop = pytest.importorskip("uvloop")

MAX_PAYLOAD = 10_000
PING, PONG = b"\xc0\0", b"\xd0\0"
each_version = pytest.mark.parametrize("version", [4, 5])


class FakeIntake:
    """Commits at once, or while `holding`, only when told to."""

    def __init__(self):
        self.taken, self.refused = [], []
        self.holding = self.congested = False
        self.uncommitted, self.waiting = deque(), []

    def authenticate(self, device_id, token):
        return token == f"token-{device_id}"

    def wrong_token(self, address):
        return 0

    def heard(self, device_id, address, packets, size):
        return 0

    def submit(self, device_id, kind, payload, done, retained):
        if payload == b"bug":
            raise RuntimeError
        self.taken.append((device_id, kind, payload, retained))
        self._queue(done)

    def set_aside(self, device_id, topic, payload, cause, done):
        self.refused.append((device_id, topic, payload, cause))
        self._queue(done)

    def when_clear(self, resume):
        self.waiting.append(resume)

    def _queue(self, done):
        self.uncommitted.append(done)
        if not self.holding:
            asyncio.get_running_loop().call_soon(self.commit)

    def commit(self, count=None, saved=True):
        for _ in range(count or len(self.uncommitted)):
            self.uncommitted.popleft()(saved)

    def carry_on(self):
        self.holding = self.congested = False
        self.commit()
        while self.waiting:
            self.waiting.pop(0)()

    @property
    def payloads(self):
        return [payload for _, _, payload, _ in self.taken]


class Rig:
    """An endpoint on its own thread, so that tests can use blocking clients."""

    def __init__(self, cleanup):
        self.cleanup = cleanup
        self.intake = FakeIntake()
        self.endpoint = MqttEndpoint(self.intake, MAX_PAYLOAD)
        self.loop = cleanup.enter_context(
            asyncio.Runner(loop_factory=uvloop.new_event_loop)
        ).get_loop()
        thread = threading.Thread(target=self.loop.run_forever)
        thread.start()
        cleanup.callback(thread.join)
        cleanup.callback(self.loop.call_soon_threadsafe, self.loop.stop)
        cleanup.callback(lambda: self.run(self.endpoint.close()))
        self.port = self.run(self.endpoint.listen("127.0.0.1", 0, None))

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(10)

    def call(self, function, *args, **keywords):
        async def call():
            return function(*args, **keywords)

        return self.run(call())

    def listen_with_tls(self, folder):
        files = server_files(folder, [])
        return self.run(self.endpoint.listen("127.0.0.1", 0, files.context())), files.ca

    def open(self, version=4):
        return self.cleanup.enter_context(Raw(self.port, version))

    def connect(self, version=4, **options):
        client = self.open(version)
        assert client.greet(**options)[1] == 0
        return client

    def paho(self, version):
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=version)
        client.username_pw_set("a", "token-a")
        self.cleanup.callback(client.loop_stop)
        self.cleanup.callback(client.disconnect)
        return client


def text(string):
    return len(string).to_bytes(2) + string.encode()


class Raw(socket.socket):
    """A client that sends exactly what the test says."""

    def __init__(self, port, version):
        super().__init__()
        self.settimeout(10)
        self.connect(("127.0.0.1", port))
        self.version = version

    def hello(
        self, device="a", token=None, client_id="c", keep=False, keep_alive=0, properties=None
    ):
        if properties is None:
            properties = b"\x11\0\0\1\0" if keep else b""
        body = text("MQTT") + bytes([self.version, 0xC0 if keep else 0xC2]) + keep_alive.to_bytes(2)
        if self.version == 5:
            body += bytes([len(properties)]) + properties
        return packet(
            0x10, body + text(client_id) + text(device) + text(token or f"token-{device}")
        )

    def greet(self, **options):
        """Return the body of the CONNACK."""
        self.sendall(self.hello(**options))
        header, size = self.read(2)
        assert header == 0x20
        self.resumed, *_ = body = self.read(size)
        return body

    def message(self, payload, qos=1, packet_id=1, topic="fogward/a/vitals"):
        body = text(topic) + (packet_id.to_bytes(2) if qos else b"")
        return packet(0x30 | qos << 1, body + (b"\0" if self.version == 5 else b"") + payload)

    def publish(self, *args, **keywords):
        self.sendall(self.message(*args, **keywords))

    def read(self, size=2**30):
        """Return `size` bytes, or all that come before the connection is closed."""
        data = b""
        with suppress(ConnectionResetError):
            while len(data) < size and (more := self.recv(min(size - len(data), 2**16))):
                data += more
        return data

    def is_owed_nothing_yet(self):
        self.sendall(PING)
        return self.read(2) == PONG

    def farewell(self, reason):
        return bytes([0xE0, 2, reason, 0]) if self.version == 5 else b""


def ack(packet_id, header=0x40):
    return bytes([header, 2]) + packet_id.to_bytes(2)


def until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def rig():
    with ExitStack() as cleanup:
        yield Rig(cleanup)


# Real clients


@pytest.mark.parametrize("version", [3, 4, 5])
@pytest.mark.parametrize("qos", [0, 1, 2])
def test_paho_publishes(rig, version, qos):
    client = rig.paho(version)
    client.will_set("anywhere", b"gone")
    client.connect("127.0.0.1", rig.port)
    client.loop_start()
    until(client.is_connected)
    payloads = [b"%d" % number for number in range(300)]
    for sent in [client.publish("fogward/a/vitals", payload, qos) for payload in payloads]:
        sent.wait_for_publish(10)
        assert sent.is_published()
    until(lambda: len(rig.intake.taken) == 300)
    assert rig.intake.taken == [("a", "vitals", payload, False) for payload in payloads]


def test_paho_with_every_kind_of_property(rig):
    def properties(kind, **values):
        made = Properties(kind)
        for name, value in values.items():
            setattr(made, name, value)
        return made

    told = queue.Queue()
    client = rig.paho(5)
    client.on_connect = lambda *arguments: told.put(arguments[-1])
    client.will_set("w", b"x", properties=properties(PacketTypes.WILLMESSAGE, WillDelayInterval=5))
    hello = properties(
        PacketTypes.CONNECT,
        SessionExpiryInterval=60,
        ReceiveMaximum=5,
        MaximumPacketSize=1000,
        TopicAliasMaximum=3,
        RequestResponseInformation=1,
        RequestProblemInformation=0,
        UserProperty=("ward", "3"),
    )
    client.connect("127.0.0.1", rig.port, properties=hello)
    client.loop_start()
    welcome = told.get(timeout=10)
    assert welcome.ReceiveMaximum == WINDOW
    assert welcome.AssignedClientIdentifier
    extras = properties(PacketTypes.PUBLISH, ContentType="x" * 200, MessageExpiryInterval=9)
    client.publish("fogward/a/ecg", b"{}", 1, retain=True, properties=extras).wait_for_publish(10)
    assert rig.intake.taken == [("a", "ecg", b"{}", True)]


@each_version
def test_subscribing_fails_and_the_connection_lives(rig, version):
    told = queue.Queue()
    client = rig.paho(version)
    client.on_subscribe = client.on_unsubscribe = lambda *arguments: told.put(arguments[3])
    client.connect("127.0.0.1", rig.port)
    client.loop_start()
    client.subscribe([("#", 0), ("fogward/b/vitals", 1)])
    assert [code.is_failure for code in told.get(timeout=10)] == [True, True]
    client.unsubscribe("#")
    assert not any(code.is_failure for code in told.get(timeout=10))
    assert client.is_connected()


@pytest.mark.skipif(not shutil.which("mosquitto_pub"), reason="mosquitto_pub is not installed")
@pytest.mark.parametrize("version", ["311", "5"])
@pytest.mark.parametrize("qos", ["0", "1", "2"])
@pytest.mark.parametrize("tls", [False, True])
def test_mosquitto_pub_publishes(rig, tmp_path, version, qos, tls):
    options = ["-p", str(rig.port)]
    if tls:
        port, ca = rig.listen_with_tls(tmp_path)
        options = ["-p", str(port), "--cafile", ca]
    command = ["mosquitto_pub", "-h", "127.0.0.1", *options, "-V", version, "-q", qos, "-u", "a"]
    command += ["-t", "fogward/a/vitals", "-m", "{}", "--repeat", "3", "-P"]
    assert subprocess.run([*command, "wrong"], timeout=10, capture_output=True).returncode
    subprocess.run([*command, "token-a"], timeout=10, check=True)
    until(lambda: rig.intake.payloads == [b"{}"] * 3)


def test_tls_turns_away_plain_mqtt_and_serves_paho(rig, tmp_path):
    port, ca = rig.listen_with_tls(tmp_path)
    with Raw(port, 4) as plain:
        plain.sendall(plain.hello() + plain.message(b"plain"))
        assert not plain.read().startswith(b"\x20")
    client = rig.paho(5)
    client.tls_set(str(ca))
    client.connect("localhost", port)
    client.loop_start()
    client.publish("fogward/a/vitals", b"x" * MAX_PAYLOAD, 2).wait_for_publish(10)
    assert rig.intake.payloads == [b"x" * MAX_PAYLOAD]


# Connecting


@pytest.mark.parametrize(
    ("version", "options", "code"),
    [
        (4, {"token": "token-b"}, 4),
        (5, {"token": "token-b"}, 0x86),
        (4, {"client_id": "", "keep": True}, 2),
        (5, {"properties": b"\x15" + text("SCRAM-SHA-1")}, 0x8C),
        (6, {}, 1),
    ],
)
def test_a_refused_client_is_told_why_and_cannot_publish(rig, version, options, code):
    client = rig.open(version)
    client.sendall(client.hello(**options) + client.message(b"1", qos=0))
    assert client.read() == packet(0x20, bytes([0, code]) + (b"\0" if version == 5 else b""))
    assert not rig.intake.taken


def test_a_client_that_never_finishes_connecting_is_dropped(rig, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_TIMEOUT_S", 0.3)
    prompt, slow = rig.connect(), rig.open()
    slow.sendall(slow.hello()[:-1])
    assert slow.read() == b""
    assert prompt.is_owed_nothing_yet()


def test_a_client_id_evicts_only_within_its_own_device(rig):
    first, neighbour = rig.connect(5), rig.connect(device="b")
    assert first.is_owed_nothing_yet()
    second = rig.connect()
    assert first.read() == first.farewell(0x8E)
    assert neighbour.is_owed_nothing_yet()
    assert second.is_owed_nothing_yet()
    assert rig.endpoint.connections == 2


def test_past_the_cap_a_device_loses_its_oldest_connection(rig, monkeypatch):
    monkeypatch.setattr(roster, "MAX_CLIENTS_PER_DEVICE", 3)
    oldest, *others = [rig.connect(5, client_id="") for _ in range(4)]
    assert oldest.read() == oldest.farewell(0x97)
    assert all(client.is_owed_nothing_yet() for client in others)


def test_revoking_drops_one_device_and_closing_drops_all(rig):
    revoked, other = rig.connect(5, keep=True), rig.connect(5, device="b")
    rig.call(rig.endpoint.disconnect, "a")
    assert revoked.read() == revoked.farewell(0x87)
    assert not rig.connect(5, keep=True).resumed
    assert rig.endpoint.serving
    rig.run(rig.endpoint.close())
    assert other.read() == other.farewell(0x8B)
    assert (rig.endpoint.serving, rig.endpoint.connections) == (False, 0)


def test_keep_alive_drops_the_silent_but_not_the_pinging_or_the_kept_waiting(rig):
    started = time.monotonic()
    silent, pinging, waiting = (rig.connect(5, client_id=name, keep_alive=1) for name in "xyz")
    time.sleep(1)
    assert pinging.is_owed_nothing_yet()
    rig.intake.congested = True
    waiting.publish(b"1")
    assert silent.read() == silent.farewell(0x8D)
    assert time.monotonic() - started > 1.45
    assert rig.endpoint.connections == 2
    assert pinging.read() == pinging.farewell(0x8D)
    time.sleep(0.2)
    rig.call(rig.intake.carry_on)
    assert waiting.read(4) == ack(1)


# Acknowledging


@each_version
def test_acknowledgements_follow_the_commit_in_order(rig, version):
    rig.intake.holding = True
    client = rig.connect(version)
    for qos, packet_id in [(1, 7), (0, 0), (2, 300), (1, 5)]:
        client.publish(b"1", qos, packet_id)
    assert client.is_owed_nothing_yet()
    rig.call(rig.intake.commit, 2)
    assert client.read(4) == ack(7)
    assert client.is_owed_nothing_yet()
    rig.call(rig.intake.commit)
    assert client.read(8) == ack(300, 0x50) + ack(5)


@each_version
def test_a_failed_commit_closes_the_connection_with_nothing_more_acknowledged(rig, version):
    rig.intake.holding = True
    client = rig.connect(version)
    client.sendall(b"".join(client.message(b"1", packet_id=n) for n in (1, 2, 3)))
    until(lambda: len(rig.intake.taken) == 3)
    rig.call(lambda: [rig.intake.commit(1, saved) for saved in (True, False, True)])
    assert client.read() == ack(1) + client.farewell(0x80)


def test_a_fault_in_the_intake_cannot_put_later_acknowledgements_out_of_step(rig):
    client = rig.connect(keep=True)
    client.publish(b"bug")
    assert client.read() == b""
    client = rig.connect(keep=True)
    client.publish(b"1", packet_id=2)
    assert client.read(4) == ack(2)


@each_version
@pytest.mark.parametrize("committed_first", [True, False])
def test_qos_2_is_exactly_once_across_a_reconnect(rig, version, committed_first):
    rig.intake.holding = True
    client = rig.connect(version, keep=True)
    client.publish(b"1", qos=2)
    until(lambda: rig.intake.taken)
    client.close()
    if committed_first:
        rig.call(rig.intake.commit)
    client = rig.connect(version, keep=True)
    assert client.resumed
    client.publish(b"1", qos=2)
    if not committed_first:
        assert client.is_owed_nothing_yet()
    rig.call(rig.intake.carry_on)
    assert client.read(4) == ack(1, 0x50)
    client.sendall(ack(1, 0x62))
    assert client.read(4) == ack(1, 0x70)
    assert rig.intake.payloads == [b"1"]

    client.publish(b"1", qos=2)  # Once released, the id stands for a new message.
    assert client.read(4) == ack(1, 0x50)
    assert rig.intake.payloads == [b"1", b"1"]


def test_qos_2_takes_the_repeat_of_a_message_that_was_not_saved(rig):
    rig.intake.holding = True
    client = rig.connect(keep=True)
    client.publish(b"1", qos=2)
    until(lambda: rig.intake.taken)
    rig.call(rig.intake.commit, saved=False)
    rig.connect(keep=True).publish(b"1", qos=2)
    until(lambda: rig.intake.payloads == [b"1", b"1"])


def test_qos_2_takes_a_new_reading_under_an_id_that_a_reboot_left_open(rig):
    for payload in (b"before", b"after"):
        client = rig.connect(keep=True)
        client.publish(payload, qos=2)
        assert client.read(4) == ack(1, 0x50)
    assert rig.intake.payloads == [b"before", b"after"]


def test_a_session_ends_on_a_clean_start_or_when_the_client_says_so(rig):
    rig.connect(5, keep=True)
    assert not rig.connect(5).resumed
    client = rig.connect(5, keep=True)
    client.sendall(packet(0xE0, b"\0\5\x11\0\0\0\0"))
    assert client.read() == b""
    client = rig.connect(5, keep=True)
    assert not client.resumed
    client.sendall(ack(9, 0x62))
    assert client.read(5) == b"\x70\3\0\x09\x92"


# Refusing


@each_version
@pytest.mark.parametrize("topic", ["fogward/b/vitals", "fogward/ab/vitals", "vitals"])
def test_a_device_is_confined_to_its_own_topics(rig, version, topic):
    client = rig.connect(version)
    client.sendall(
        client.message(b"1") + client.message(b"2", 1, 2, topic) + client.message(b"3", 1, 3)
    )
    if version == 5:
        assert client.read(13) == ack(1) + b"\x40\3\0\2\x87" + ack(3)
        assert rig.intake.payloads == [b"1", b"3"]
    else:
        assert client.read() == ack(1)
        assert rig.intake.payloads == [b"1"]
    assert rig.intake.refused == [
        ("a", topic, b"2", "this device may publish only under fogward/a/")
    ]


@each_version
@pytest.mark.parametrize("size", [MAX_PAYLOAD + 1, 3_000_000])
def test_a_payload_too_large_is_set_aside_and_the_next_goes_through(rig, version, size):
    client = rig.connect(version)
    client.publish(b"x" * size)
    client.publish(b"y" * MAX_PAYLOAD, packet_id=2)
    expected = (b"\x40\3\0\1\x83" if version == 5 else ack(1)) + ack(2)
    assert client.read(len(expected)) == expected
    cause = f"too large: {size:,} bytes, and the limit is 10,000"
    assert rig.intake.refused == [("a", "fogward/a/vitals", b"x" * 1024, cause)]
    assert rig.intake.payloads == [b"y" * MAX_PAYLOAD]


def test_garbage_never_crashes_it(rig, caplog):
    bystander = rig.connect(device="b")
    packets = st.builds(
        packet, st.sampled_from([0x10, 0x30, 0x34, 0x62, 0x82, 0xA2, 0xE0]), st.binary()
    )

    @settings(
        derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(st.sampled_from([4, 5]), st.booleans(), st.lists(packets | st.binary()))
    def send(version, signed_in, pieces):
        with Raw(rig.port, version) as client:
            client.sendall(b"".join([client.hello() if signed_in else b"", *pieces]))
            with suppress(OSError):  # It may have hung up already.
                client.shutdown(socket.SHUT_WR)
            client.read()

    send()
    assert bystander.is_owed_nothing_yet()
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


# Overload


def test_congestion_slows_a_sender_and_loses_nothing(rig):
    client = rig.connect()
    rig.intake.congested = True
    payloads = [b"%9000d" % number for number in range(1, 3001)]
    stream = b"".join(client.message(payload, 1, int(payload)) for payload in payloads)
    sender = threading.Thread(target=client.sendall, args=[stream])
    sender.start()
    sender.join(0.3)
    assert sender.is_alive()
    assert not rig.intake.taken
    rig.call(rig.intake.carry_on)
    assert client.read(4 * 3000) == b"".join(ack(number) for number in range(1, 3001))
    assert rig.intake.payloads == payloads


@pytest.mark.parametrize("qos", [0, 1])
def test_a_flood_takes_a_bounded_share_and_others_get_through(rig, qos):
    rig.intake.holding = True
    flood, other = rig.connect(), rig.connect(device="b")
    flood.sendall(flood.message(b"", qos) * 3000)
    until(lambda: len(rig.intake.taken) > WINDOW)
    other.publish(b"mine", topic="fogward/b/vitals")
    until(lambda: b"mine" in rig.intake.payloads)
    assert len(rig.intake.taken) <= WINDOW + TURN + 1
    rig.call(rig.intake.carry_on)
    until(lambda: len(rig.intake.taken) == 3001)


def test_qos_0_that_was_kept_waiting_survives_a_reconnect(rig):
    client = rig.connect()
    assert client.is_owed_nothing_yet()
    rig.intake.congested = True
    client.publish(b"1", qos=0)
    until(lambda: rig.intake.waiting)
    rig.connect()
    assert rig.intake.payloads == [b"1"]


def test_a_burst_over_tls_is_kept_when_its_sender_hangs_up_during_congestion(rig, tmp_path):
    port, ca = rig.listen_with_tls(tmp_path)
    rig.intake.congested = True
    plain = Raw(port, 4)
    with ssl.create_default_context(cafile=ca).wrap_socket(
        plain, server_hostname="localhost"
    ) as tls:
        tls.sendall(plain.hello())
        assert tls.recv(4) == b"\x20\2\0\0"
        tls.sendall(plain.message(b"1", qos=0) * 1000)
    time.sleep(0.1)
    rig.call(rig.intake.carry_on)
    until(lambda: len(rig.intake.taken) == 1000)


def test_a_client_that_never_reads_is_no_longer_read(rig):
    client = rig.connect()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    (served,) = rig.endpoint._everyone
    # Left alone, the kernel would soak up megabytes of replies first.
    served._transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1024)
    client.settimeout(0.5)
    with pytest.raises(TimeoutError):
        client.sendall(PING * 2**24)
    until(lambda: served._stalled)
    assert rig.call(served._transport.get_write_buffer_size) < 100_000
    assert len(served._framer._buffer) < 1_000_000
