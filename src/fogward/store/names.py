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
        self.last = max(own, default=origin << KEY_BITS)

    def read(self, db: apsw.Connection) -> None:
        """Learn the names that another writer has added."""
        for key, name, same_as in db.execute("SELECT key, id, same_as FROM names"):
            self.ids[key] = name
            self.keys.setdefault(name, same_as or key)

    def add(self, name: str) -> int:
        self.last += 1
        self.keys[name], self.ids[self.last] = self.last, name
        return self.last

    def rename(self, key: int, name: str) -> None:
        """Follow a repair of the table."""
        if self.keys.get(old := self.ids.get(key, "")) == key:
            del self.keys[old]
        self.ids[key] = name
        self.keys.setdefault(name, key)

    def find(self, name: str) -> int:
        """Return the key, or one that matches no row."""
        return self.keys.get(name, -1)
