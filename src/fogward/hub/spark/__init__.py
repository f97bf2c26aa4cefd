"""The hub's Spark jobs. Each is a process of its own, which only reads the sites' copies."""

FOLDER = "spark"
"""In the hub's data folder. All that is in it can be worked out again."""
