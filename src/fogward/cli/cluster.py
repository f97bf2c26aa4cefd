"""`fogward hub migrate` and `fogward hub cassandra`, and the options that name a Cassandra."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fogward.cli.options import DEFAULT_HUB_DATA, HubData
from fogward.domain.errors import FogwardError, InvalidError

_PASSWORD = "FOGWARD_CASSANDRA_PASSWORD"


@dataclass(frozen=True)
class Cassandra:
    """Where readings and waveforms are kept.

    Args:
        cassandra: Keep readings and waveforms there, as in db1,db2:9042/fogward. It is remembered.
        cassandra_user: Its user. The password is read from FOGWARD_CASSANDRA_PASSWORD.
        cassandra_ca: Use TLS, and trust the nodes that this PEM certificate has signed.
    """

    cassandra: str | None = None
    cassandra_user: str | None = None
    cassandra_ca: Path | None = None

    def remember(self, data: Path, *, migrating: bool = False) -> None:
        from fogward.gateway.folder import Folder
        from fogward.hub.cluster import choose
        from fogward.store.cassandra.setting import parse

        if self.cassandra is not None:
            password = os.environ.get(_PASSWORD)
            wanted = parse(self.cassandra, self.cassandra_user, password, self.cassandra_ca)
            with Folder(data).held():
                choose(data, wanted, migrating=migrating)
        elif self.cassandra_user or self.cassandra_ca:
            raise InvalidError("--cassandra-user and --cassandra-ca go with --cassandra")


CassandraOptions = Annotated[Cassandra, Parameter(name="*")]
AS_BEFORE = Cassandra()


def migrate(*, data: HubData = DEFAULT_HUB_DATA, store: CassandraOptions = AS_BEFORE) -> None:
    """Move a stopped hub's readings and waveforms to Cassandra. If cut short, run it again."""
    from rich.console import Console

    from fogward.gateway.folder import Folder
    from fogward.hub.hub import CATALOGUE
    from fogward.store import copies
    from fogward.store.cassandra import setting
    from fogward.store.site_log import SITES_FOLDER, site_folders
    from fogward.store.store import FILE_NAME

    if not (data / SITES_FOLDER / CATALOGUE).is_file():
        raise InvalidError(f"there is no hub's folder at {data}; name it with --data")
    store.remember(data, migrating=True)
    if (chosen := setting.load(data)) is None:
        raise InvalidError("say where the rows are to go, with --cassandra")
    keyspace, done = copies.keyspace_for(chosen), Counter[str]()
    from fogward.store.cassandra import migration

    with Folder(data).held(), Console(stderr=True).status("Starting") as status:

        def tell(step: str, rows: int) -> None:
            done[step] += rows
            status.update(f"{done['copied']:,} rows copied, {done['verified']:,} verified")

        keyspace.check()
        for folder in site_folders(data):
            try:
                migration.migrate(folder / FILE_NAME, keyspace, tell)
            except FogwardError as error:
                raise FogwardError(f"site {folder.name} has not been moved: {error}") from None
    print(f"Verified {done['verified']:,} rows. This hub keeps its readings in {chosen}.")


def cassandra(
    *, data: Path = Path("fogward-cassandra"), port: int = 9042, heap_mb: int = 512
) -> None:
    """Fetch Cassandra with Maven, and run one node on loopback, with no password.

    Args:
        data: The node's own folder.
        port: Where it listens.
        heap_mb: The size of Java's heap.
    """
    import signal
    from contextlib import suppress

    from fogward.store.cassandra.node import Node

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    node = Node(data, port, heap_mb)
    with suppress(KeyboardInterrupt), node.running():
        print(f"Cassandra is listening on {node.address}. Press Ctrl-C to stop.", flush=True)
        node.process.wait()
        raise FogwardError(f"Cassandra has stopped; {node.folder / 'node.log'} has the cause")
