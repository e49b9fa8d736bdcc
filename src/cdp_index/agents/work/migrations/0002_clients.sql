-- `client` is the name of a team server's token, or '' for this user.
ALTER TABLE tasks ADD COLUMN client TEXT NOT NULL DEFAULT '';

CREATE TABLE client_handoffs (
    branch TEXT NOT NULL,
    reason TEXT NOT NULL CHECK (reason IN ('stated', 'failed', 'abandoned')),
    goal TEXT,
    done TEXT,
    next TEXT,
    blocker TEXT,
    files_json TEXT NOT NULL CHECK (json_valid(files_json)),
    created_at TEXT NOT NULL,
    session_id TEXT,
    client TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (client, branch)
) STRICT;
INSERT INTO client_handoffs SELECT *, '' FROM handoffs;
DROP TABLE handoffs;
ALTER TABLE client_handoffs RENAME TO handoffs;
