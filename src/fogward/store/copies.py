"""Opens a hub's copy of a site, in whichever store holds its readings and chunks.

A site's own file says which that is. So nothing can send part of its rows to the other.
"""

import threading
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fogward.domain.errors import StoreError
from fogward.store import database
from fogward.store.cassandra import parts, setting
from fogward.store.cassandra.setting import Setting
from fogward.store.copy import Copy, explained
from fogward.store.names import Names
from fogward.store.queries import Queries

if TYPE_CHECKING:
    from fogward.store.cassandra.keyspace import Keyspace

_keyspaces: dict[Setting, "Keyspace"] = {}
_lock = threading.Lock()


@explained()
def open_copy(path: Path) -> Copy:
    """A copy with no readings or chunks yet goes to the hub's Cassandra, if it has one."""
    if not in_cassandra(path) and (holds_rows(path) or not setting.load(_hub_data(path))):
        return Copy(path)
    keyspace = _keyspace_of(path)
    from fogward.store.cassandra.copy import ClusterCopy

    return ClusterCopy(path, keyspace)


def open_queries(path: Path, names: Names) -> Queries:
    if not in_cassandra(path):
        return Queries(path, names)
    keyspace = _keyspace_of(path)
    from fogward.store.cassandra.tables import ClusterQueries

    return ClusterQueries(path, names, keyspace)


def in_cassandra(path: Path) -> bool:
    if not path.exists():
        return False
    with closing(database.open_reader(path)) as db:
        return parts.in_use(db)


def holds_rows(path: Path) -> bool:
    """Say whether the file itself holds any readings or chunks."""
    if not path.exists():
        return False
    with closing(database.open_reader(path)) as db:
        query = "SELECT EXISTS (SELECT 1 FROM readings) OR EXISTS (SELECT 1 FROM chunks)"
        return db.table_exists("main", "readings") and bool(db.execute(query).get)


def keyspace_for(chosen: Setting) -> "Keyspace":
    """Return this process's one client of a Cassandra."""
    if not find_spec("cassandra") or not find_spec("cachetools"):
        raise StoreError('Cassandra needs the `cluster` extra: pip install ".[cluster]"')
    from fogward.store.cassandra.keyspace import Keyspace

    with _lock:
        return _keyspaces.setdefault(chosen, Keyspace(chosen))


def _keyspace_of(path: Path) -> "Keyspace":
    if chosen := setting.load(_hub_data(path)):
        return keyspace_for(chosen)
    raise StoreError(
        f"this site's readings are in Cassandra, but {setting.FILE_NAME} is gone from the hub's "
        "folder; put it back from a backup"
    )


def _hub_data(path: Path) -> Path:
    return path.absolute().parent.parent.parent
