-- Every ancestor of HEAD that has been read, whether or not it became an item. A garbled one
-- has a message that is not UTF-8.
CREATE TABLE commits_read (
    hash TEXT PRIMARY KEY,
    is_garbled INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- `file_count` counts unlisted paths too, and is 0 for a merge. `reverts` and `reverted_by` are
-- full hashes of other rows.
CREATE TABLE commits (
    item_num INTEGER PRIMARY KEY REFERENCES knowledge_items (num) ON DELETE CASCADE,
    hash TEXT NOT NULL UNIQUE,
    author TEXT NOT NULL,
    at TEXT NOT NULL,
    file_count INTEGER NOT NULL,
    reverts TEXT,
    reverted_by TEXT
) STRICT;
CREATE INDEX commits_reverts ON commits (reverts) WHERE reverts IS NOT NULL;
CREATE INDEX commits_reverted_by ON commits (reverted_by) WHERE reverted_by IS NOT NULL;

-- `change` is git's letter: Added, Modified, Deleted or Renamed. A merge has no rows.
CREATE TABLE commit_paths (
    path TEXT NOT NULL,
    item_num INTEGER NOT NULL REFERENCES knowledge_items (num) ON DELETE CASCADE,
    change TEXT NOT NULL CHECK (change GLOB '[AMDR]'),
    old_path TEXT,
    PRIMARY KEY (item_num, path)
) STRICT, WITHOUT ROWID;
CREATE INDEX commit_paths_path ON commit_paths (path);
CREATE INDEX commit_paths_old_path ON commit_paths (old_path) WHERE old_path IS NOT NULL;

-- What a message says that it reverts: the start of a hash, a subject, or both. They stay as
-- written, so that a row never depends on another commit.
CREATE TABLE revert_claims (
    item_num INTEGER NOT NULL REFERENCES knowledge_items (num) ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    hash TEXT,
    subject TEXT,
    PRIMARY KEY (item_num, ordinal)
) STRICT, WITHOUT ROWID;
