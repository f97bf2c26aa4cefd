"""One real Cassandra for the whole folder. Run it in one process: `pytest -n0 tests/cluster`."""

import pytest

from fogward.hub.cluster import choose
from fogward.hub.spark import session
from fogward.store import copies
from fogward.store.cassandra import node, setting


@pytest.fixture(scope="session")
def cassandra(tmp_path_factory):
    """A `Node`. A test that kills it starts it again."""
    pytest.importorskip("cassandra", reason="needs the `cluster` extra")
    if name := node.missing():
        pytest.skip(f"needs `{name}` to run Cassandra")
    with node.Node(tmp_path_factory.mktemp("cassandra")).running() as running:
        yield running


@pytest.fixture
def use_cassandra(cassandra):
    """A function that makes a hub's folder keep its rows in Cassandra, and gives the `Keyspace`."""
    used = []

    def use(hub_data, **how):
        hub_data.mkdir(exist_ok=True)
        choose(hub_data, setting.parse(cassandra.address, None, None, None), **how)
        used.append(copies.keyspace_for(setting.load(hub_data)))
        return used[-1]

    yield use
    for keyspace in used:
        keyspace.close()


@pytest.fixture(params=["sqlite", "cassandra"])
def hub_data(request, tmp_path):
    """A hub's folder, once with each store. Ask for it before `district`."""
    if request.param == "cassandra":
        request.getfixturevalue("use_cassandra")(tmp_path / "hub")
    return tmp_path / "hub"


@pytest.fixture(scope="session")
def spark():
    if lacking := session.missing():
        pytest.skip(lacking)
    with session.running(1) as running:
        yield running
