-- What a store needs to take in rows that were written elsewhere.

-- A restored gateway may give a second key to a name that it had forgotten. The log's rows keep
-- whichever they were written with, and the indexes use the key that was here first.
CREATE TABLE new_names (key INTEGER PRIMARY KEY, id TEXT NOT NULL, same_as INTEGER) STRICT;
INSERT INTO new_names SELECT key, id, NULL FROM names;
DROP TABLE names;
ALTER TABLE new_names RENAME TO names;
CREATE UNIQUE INDEX names_by_id ON names (id) WHERE same_as IS NULL;
CREATE INDEX second_names ON names (key) WHERE same_as IS NOT NULL;

-- In a copy: the id up to which each table of each origin has arrived with no gap.
CREATE TABLE received (
    part TEXT, origin INTEGER, id INTEGER NOT NULL, PRIMARY KEY (part, origin)
) STRICT, WITHOUT ROWID;

-- In a copy: the corrections carried out so far, for the rows that arrive after them.
CREATE TABLE corrections (
    turn    INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    last_id INTEGER NOT NULL,
    body    TEXT NOT NULL
) STRICT;
CREATE INDEX corrections_by_reach ON corrections (last_id);

-- The audit log's few entries that vouch for a key.
CREATE INDEX events_vouching ON events (id) WHERE action = 'trusted a key' AND kind = 'AuditEntry';
