CREATE TABLE logs (
    id TEXT PRIMARY KEY,
    path TEXT NOT NULL,
    host TEXT NOT NULL,
    -- Empty while the log must be looked at again.
    stamp TEXT NOT NULL,
    -- Sums up the worktrees and the readers' revision. A change reads the log from its top.
    basis TEXT NOT NULL,
    -- Where reading stopped, and a hash of all that came before, which shows a rewrite.
    position INTEGER NOT NULL,
    line INTEGER NOT NULL,
    digest TEXT NOT NULL,
    session TEXT,
    is_ours INTEGER,
    skipped INTEGER NOT NULL,
    first_skipped INTEGER
) STRICT;

CREATE TABLE messages (
    num INTEGER PRIMARY KEY,
    log_id TEXT NOT NULL,
    line INTEGER NOT NULL,
    role TEXT NOT NULL,
    said_at TEXT,
    text TEXT NOT NULL,
    terms TEXT NOT NULL
) STRICT;

CREATE INDEX messages_log ON messages (log_id, line);

-- The tokenizer is the main index's, so that one query parser serves both.
CREATE VIRTUAL TABLE messages_fts USING fts5 (
    text, terms,
    content = 'messages', content_rowid = 'num',
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*' separators '️'"
);
