-- What the log's Erasure events have named, so that none of it comes back. All of it is derived.

CREATE TABLE erased_records (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE scrubbed_records (id TEXT PRIMARY KEY, last_id INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE erased_charts (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE erased_spans (
    device TEXT, first INTEGER, last INTEGER, PRIMARY KEY (device, first, last)
) STRICT, WITHOUT ROWID;

-- Whose traces this machine has yet to clear from its memory, its own records and its files.
CREATE TABLE unswept (patient TEXT PRIMARY KEY, turn INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- No erasure reaches the audit log, or a gateway could clear it from the hub's copy.
CREATE TRIGGER refuse_erased_events BEFORE INSERT ON events
WHEN new.kind != 'AuditEntry' AND new.record IN erased_records BEGIN SELECT RAISE(IGNORE); END;

CREATE TRIGGER refuse_erased_records BEFORE INSERT ON records
WHEN new.kind != 'AuditEntry' AND new.id IN erased_records BEGIN SELECT RAISE(IGNORE); END;
