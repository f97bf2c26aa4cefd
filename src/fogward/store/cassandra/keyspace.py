"""The one place that talks to Cassandra."""

import logging
import ssl
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from cassandra import ConsistencyLevel, DriverException
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile, NoHostAvailable
from cassandra.connection import ConnectionException
from cassandra.policies import ConstantReconnectionPolicy, DCAwareRoundRobinPolicy, TokenAwarePolicy
from cassandra.protocol import ErrorMessage
from cassandra.query import BatchStatement, BatchType, tuple_factory

from fogward.domain.errors import InvalidError, UnavailableError
from fogward.store.cassandra import parts
from fogward.store.cassandra.parts import ID, Block, Key
from fogward.store.cassandra.setting import Setting
from fogward.store.wire import Row

logger = logging.getLogger(__name__)
# It would log each try at each node that is down. Faults are logged here, once.
logging.getLogger("cassandra").setLevel(logging.CRITICAL)

TIMEOUT_S = 10.0
_REFUSING_S = 30.0
_IN_FLIGHT = 64
_GROUP_BLOCKS, _GROUP_BYTES = 10, 4000
"""Within what Cassandra takes in one request, across partitions, without a warning."""
_PAGE_BLOCKS = 500
_FAULTS = (DriverException, NoHostAvailable, ConnectionException, ErrorMessage, OSError)

_TABLES = (
    "CREATE TABLE IF NOT EXISTS {0}.hubs (id text PRIMARY KEY)",
    """CREATE TABLE IF NOT EXISTS {0}.blocks (
        copy text, kind text, span bigint, chart bigint, hour bigint,
        last bigint, digest blob, body blob,
        PRIMARY KEY ((copy, kind, span, chart, hour), last, digest)
    ) WITH compression = {{'class': 'ZstdCompressor', 'chunk_length_in_kb': 64}}""",
)
_PART = "copy = ? AND kind = ? AND span = ? AND chart = ? AND hour = ?"
_STATEMENTS = {
    "write": """INSERT INTO {0}.blocks (copy, kind, span, chart, hour, last, digest, body)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
    "read": f"""SELECT last, digest, body FROM {{0}}.blocks
        WHERE {_PART} AND last >= ? AND last <= ?""",
    "delete": f"DELETE FROM {{0}}.blocks WHERE {_PART} AND last = ? AND digest = ?",
    "drop": f"DELETE FROM {{0}}.blocks WHERE {_PART}",
    "identify": "SELECT id FROM {0}.hubs WHERE id = ?",
}


class Keyspace:
    """Any thread may use it. It connects when first used.

    After a fault it refuses at once, until `check` finds Cassandra well or half a minute has gone.
    Otherwise a Cassandra that hangs would hold every thread, and alarms would wait for them.
    """

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.fault: str | None = None
        self.changes = 0
        """Counts the times that it has gone down or come back."""
        self._refusing_until = 0.0
        self._connecting = threading.Lock()
        self._session: Any = None
        self._prepared: dict[str, Any] = {}

    def create(self) -> None:
        """Make what is missing of the keyspace, and enter the hub in it."""
        name = self.setting.keyspace
        with self._guarded(despite_fault=True), cluster_of(self.setting) as cluster:
            session = cluster.connect()
            _check_durable(session)
            known = "SELECT * FROM system_schema.keyspaces WHERE keyspace_name = %s"
            if not session.execute(known, (name,)).one():
                copies = min(3, len(cluster.metadata.all_hosts()))
                spread = {"class": "NetworkTopologyStrategy", "replication_factor": copies}
                session.execute(f"CREATE KEYSPACE {name} WITH replication = {spread}", timeout=60)
            for table in _TABLES:
                session.execute(table.format(name), timeout=60)
            session.execute(f"INSERT INTO {name}.hubs (id) VALUES (%s)", (self.setting.hub,))

    def check(self) -> None:
        """Raise unless Cassandra answers, is this hub's, and keeps what it confirms."""
        with self._guarded(despite_fault=True):
            self._verify(self._connected())

    def refuse_if_down(self) -> None:
        if (fault := self.fault) and time.monotonic() < self._refusing_until:
            raise UnavailableError(fault)

    def write(self, copy: str, rows: dict[Key, list[Row]]) -> None:
        """Return once all are on the disks of a quorum."""
        cut = ((key, block) for key, some in rows.items() for block in parts.blocks(key.kind, some))
        self._run("write", _grouped((copy, *key, *block) for key, block in cut))

    def blocks(
        self, copy: str, key: Key, first: int = -(1 << 63), last: int = (1 << 63) - 1
    ) -> list[Block]:
        """Return those of a part's blocks that end from one id to another."""
        with self._guarded():
            found = self._connected().execute(self._prepared["read"], (copy, *key, first, last))
            return list(map(Block._make, found))

    def remove(self, copy: str, key: Key, ids: set[int]) -> None:
        """Delete some of a part's rows. The rest are written anew before their old blocks go."""
        for block in self.blocks(copy, key):
            rows = block.rows()
            if len(kept := [row for row in rows if row[ID] not in ids]) < len(rows):
                self.write(copy, {key: kept} if kept else {})
                self._run("delete", [[(copy, *key, block.last, block.digest)]])

    def drop(self, copy: str, keys: Iterable[Key]) -> None:
        self._run("drop", ([(copy, *key)] for key in keys))

    def close(self) -> None:
        with self._connecting:
            if self._session:
                self._session.cluster.shutdown()
            self._session = None

    def _run(self, statement: str, groups: Iterable[list[Row]]) -> None:
        with self._guarded():
            session, flying = self._connected(), deque[Any]()
            for group in groups:
                request = BatchStatement(BatchType.UNLOGGED)
                for values in group:
                    request.add(self._prepared[statement], values)
                flying.append(session.execute_async(request))
                if len(flying) == _IN_FLIGHT:
                    flying.popleft().result()
            for answer in flying:
                answer.result()

    def _connected(self) -> Any:
        with self._connecting:
            if self._session is None:
                cluster = cluster_of(self.setting)
                try:
                    session = cluster.connect()
                    session.default_fetch_size = _PAGE_BLOCKS
                    for name, text in _STATEMENTS.items():
                        self._prepared[name] = session.prepare(text.format(self.setting.keyspace))
                    self._verify(session)
                except BaseException:
                    cluster.shutdown()
                    raise
                self._session = session
            return self._session

    def _verify(self, session: Any) -> None:
        if not session.execute(self._prepared["identify"], (self.setting.hub,)).one():
            raise DriverException("this is not the keyspace that holds the hub's rows")
        _check_durable(session)

    @contextmanager
    def _guarded(self, *, despite_fault: bool = False) -> Iterator[None]:
        if not despite_fault:
            self.refuse_if_down()
        try:
            yield
        except _FAULTS as error:
            fault = f"Cassandra at {self.setting} cannot be used: {_cause(error):.300}"
            if self.fault is None:
                logger.error("%s.", fault)
                self.changes += 1
            self.fault, self._refusing_until = fault, time.monotonic() + _REFUSING_S
            raise UnavailableError(fault) from error
        if self.fault:
            logger.warning("Cassandra works again.")
            self.fault, self.changes = None, self.changes + 1


def cluster_of(setting: Setting) -> Any:
    profile = ExecutionProfile(
        TokenAwarePolicy(DCAwareRoundRobinPolicy()),
        consistency_level=ConsistencyLevel.LOCAL_QUORUM,
        request_timeout=TIMEOUT_S,
        row_factory=tuple_factory,
    )
    return Cluster(
        list(setting.hosts),
        setting.port,
        auth_provider=setting.user and PlainTextAuthProvider(setting.user, setting.password),
        ssl_context=None if setting.authority is None else _tls(setting.authority),
        execution_profiles={EXEC_PROFILE_DEFAULT: profile},
        reconnection_policy=ConstantReconnectionPolicy(1, max_attempts=None),
        protocol_version=4,
    )


def _grouped(writes: Iterable[Row]) -> Iterator[list[Row]]:
    """A request costs far more than a small block does, so several of those share one."""
    group, size = list[Row](), 0
    for write in writes:
        if group and (len(group) == _GROUP_BLOCKS or size + len(write[-1]) > _GROUP_BYTES):
            yield group
            group, size = [], 0
        group.append(write)
        size += len(write[-1])
    if group:
        yield group


def _tls(authority: str) -> ssl.SSLContext:
    """Only this authority is trusted, and each node's certificate must name its address."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(cadata=authority)
    except (ssl.SSLError, ValueError):
        raise InvalidError("the file given with --cassandra-ca holds no PEM certificate") from None
    return context


def _check_durable(session: Any) -> None:
    """By default Cassandra confirms a write up to ten seconds before it is on disk."""
    query = "SELECT value FROM system_views.settings WHERE name = 'commitlog_sync'"
    if (mode := session.execute(query).one()[0]) not in ("batch", "group"):
        raise DriverException(
            f"its commitlog_sync is {mode}, so a power cut would lose rows that it had confirmed; "
            "set batch or group in cassandra.yaml"
        )


def _cause(error: Exception) -> str:
    if isinstance(error, NoHostAvailable):
        return "; ".join(map(str, error.errors.values())) or "no node answers"
    return str(error) or type(error).__name__
