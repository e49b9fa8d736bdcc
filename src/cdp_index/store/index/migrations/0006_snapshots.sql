-- Every line of every snapshot. `cursor` is how far the line shows its source to be synced.
CREATE TABLE snapshot_lines (
    num INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    line INTEGER NOT NULL,
    subject TEXT NOT NULL,
    stream TEXT NOT NULL,
    project_id TEXT NOT NULL,
    is_private INTEGER NOT NULL,
    source_id TEXT NOT NULL,
    cursor TEXT,
    digest BLOB NOT NULL,
    record_json TEXT NOT NULL
) STRICT;
CREATE INDEX snapshot_lines_path ON snapshot_lines (path, digest, line);
CREATE INDEX snapshot_lines_subject ON snapshot_lines (subject);
CREATE INDEX snapshot_lines_source ON snapshot_lines (source_id, cursor);

-- Derived from this checkout's snapshots, so it is never ahead of them.
CREATE TABLE sync_cursors (
    source_id TEXT PRIMARY KEY REFERENCES sources (id) ON DELETE CASCADE,
    cursor TEXT NOT NULL
) STRICT;

CREATE TABLE ingestion_runs (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL,
    source_id TEXT NOT NULL,
    provider TEXT NOT NULL,
    external_id TEXT NOT NULL,
    mode TEXT NOT NULL,
    started_at TEXT NOT NULL,
    finished_at TEXT NOT NULL,
    outcome TEXT NOT NULL,
    added INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    deleted INTEGER NOT NULL,
    unchanged INTEGER NOT NULL,
    error TEXT
) STRICT;
CREATE INDEX ingestion_runs_source ON ingestion_runs (source_id, started_at);
