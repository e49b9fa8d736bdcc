-- Everything here must also run on Cloudflare D1: no PRAGMA, no temporary table, and only
-- built-in tokenizers. A `num` belongs to one index file and never leaves it.

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    slug TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    path TEXT NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
) STRICT;

CREATE TABLE sources (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    provider TEXT NOT NULL,
    external_id TEXT,
    record_type TEXT NOT NULL,
    visibility TEXT NOT NULL CHECK (visibility IN ('public', 'internal', 'private', 'restricted')),
    config_json TEXT NOT NULL CHECK (json_valid(config_json)),
    UNIQUE (project_id, provider, external_id)
) STRICT;

-- Every path whose change could change the index. `role` is a loader's name or one of the
-- roles in scan.py; `stamp` summarises its stat and `digest` its content.
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    stamp INTEGER NOT NULL,
    digest BLOB
) STRICT, WITHOUT ROWID;
CREATE INDEX files_settings ON files (role) WHERE role = 'settings';

CREATE TABLE problems (
    path TEXT NOT NULL,
    line INTEGER,
    severity TEXT NOT NULL CHECK (severity IN ('warning', 'error')),
    code TEXT NOT NULL,
    message TEXT NOT NULL,
    hint TEXT NOT NULL
) STRICT;
CREATE INDEX problems_path ON problems (path);

-- The long columns come last, so that filtering a row never follows its overflow pages.
CREATE TABLE knowledge_items (
    num INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    project_id TEXT NOT NULL REFERENCES projects (id),
    source_id TEXT REFERENCES sources (id),
    kind TEXT NOT NULL,
    type TEXT,
    external_id TEXT,
    status TEXT NOT NULL DEFAULT 'active',
    visibility TEXT NOT NULL CHECK (visibility IN ('public', 'internal', 'private', 'restricted')),
    redaction_state TEXT NOT NULL DEFAULT 'unreviewed'
        CHECK (redaction_state IN ('unreviewed', 'redacted', 'reviewed')),
    path TEXT,
    line INTEGER,
    occurred_at TEXT,
    content_hash TEXT NOT NULL,
    ingested_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    title TEXT,
    keywords TEXT NOT NULL DEFAULT '',
    payload_json TEXT NOT NULL CHECK (json_valid(payload_json)),
    body TEXT,
    terms TEXT NOT NULL DEFAULT '',
    UNIQUE (source_id, external_id)
) STRICT;
CREATE INDEX knowledge_items_project ON knowledge_items (project_id, kind, visibility);

-- items.py keeps the full-text tables in step. Triggers would make FTS5 flush after every row.
-- Marks (M*) are the vowels of Thai and Hindi words. The one separator is U+FE0F, an invisible
-- mark that ends many emoji and would otherwise join the next word.
CREATE VIRTUAL TABLE knowledge_items_fts USING fts5 (
    title, body, keywords, terms,
    content = 'knowledge_items', content_rowid = 'num',
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*' separators '️'"
);

CREATE TABLE item_tags (
    item_num INTEGER NOT NULL REFERENCES knowledge_items (num) ON DELETE CASCADE,
    tag TEXT NOT NULL,
    PRIMARY KEY (item_num, tag)
) STRICT, WITHOUT ROWID;
CREATE INDEX item_tags_tag ON item_tags (tag);

-- The parts of a long item, with consecutive nums. A short record has none, and is searched
-- and embedded whole.
CREATE TABLE passages (
    num INTEGER PRIMARY KEY AUTOINCREMENT,
    item_num INTEGER NOT NULL REFERENCES knowledge_items (num) ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    heading TEXT NOT NULL,
    text TEXT NOT NULL,
    terms TEXT NOT NULL,
    UNIQUE (item_num, ordinal)
) STRICT;

CREATE VIRTUAL TABLE passages_fts USING fts5 (
    heading, text, terms,
    content = 'passages', content_rowid = 'num',
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*' separators '️'"
);

-- A batch's words gather in memory and are written as one segment, which spares merging.
INSERT INTO knowledge_items_fts (knowledge_items_fts, rank) VALUES ('hashsize', 16777216);
INSERT INTO passages_fts (passages_fts, rank) VALUES ('hashsize', 16777216);
