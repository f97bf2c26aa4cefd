"""Small numbers that stand for global ids in the big tables."""

import apsw

KEY_BITS = 24
"""A key is `origin << KEY_BITS | number`, so that no later epoch gives it to another name."""


class Names:
    """Both directions of the `names` table, in memory."""

    def __init__(self, db: apsw.Connection, origin: int = 0) -> None:
        self.ids: dict[int, str] = {}
        self.keys: dict[str, int] = {}
        self.read(db)
        own = (key for key in self.ids if key >> KEY_BITS == origin)
        self._last = max(own, default=origin << KEY_BITS)

    def read(self, db: apsw.Connection) -> None:
        """Learn the names that another writer has added."""
        for key, name, same_as in db.execute("SELECT key, id, same_as FROM names"):
            self.ids[key] = name
            self.keys.setdefault(name, same_as or key)

    def add(self, name: str) -> int:
        self._last += 1
        self.keys[name], self.ids[self._last] = self._last, name
        return self._last

    def find(self, name: str) -> int:
        """Return the key, or one that matches no row."""
        return self.keys.get(name, -1)
