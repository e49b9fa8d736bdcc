-- Nothing here holds a prompt, a command's arguments or a tool's output.

CREATE TABLE tasks (
    key TEXT PRIMARY KEY,
    branch TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('active', 'parked', 'finished')),
    goal TEXT NOT NULL,
    done TEXT,
    next TEXT,
    blocker TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
) STRICT;

-- A branch has one open handoff. `session_id` is set when a session's bad end made it.
CREATE TABLE handoffs (
    branch TEXT PRIMARY KEY,
    reason TEXT NOT NULL CHECK (reason IN ('stated', 'failed', 'abandoned')),
    goal TEXT,
    done TEXT,
    next TEXT,
    blocker TEXT,
    files_json TEXT NOT NULL CHECK (json_valid(files_json)),
    created_at TEXT NOT NULL,
    session_id TEXT
) STRICT;

-- `id` is the host's own. `files_json` is the last checkpoint: the files that were not committed.
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    branch TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('open', 'ended', 'failed', 'abandoned')),
    files_json TEXT NOT NULL DEFAULT '[]' CHECK (json_valid(files_json)),
    started_at TEXT NOT NULL,
    seen_at TEXT NOT NULL
) STRICT;

-- What a session was given, and which checks it saw fail. The key makes a repeat harmless.
CREATE TABLE session_events (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    at TEXT NOT NULL,
    PRIMARY KEY (session_id, kind, subject)
) STRICT, WITHOUT ROWID;

-- A candidate that was approved or dismissed keeps its id alone, so that it is not offered again.
CREATE TABLE candidates (
    id TEXT PRIMARY KEY,
    branch TEXT NOT NULL,
    source TEXT NOT NULL CHECK (source IN ('commit', 'fix')),
    text TEXT,
    evidence_json TEXT NOT NULL CHECK (json_valid(evidence_json)),
    created_at TEXT NOT NULL
) STRICT;
