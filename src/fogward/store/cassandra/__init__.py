"""A hub's readings and chunks in Cassandra. See docs/cluster.md."""
