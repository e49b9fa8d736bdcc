-- One row for each item that still has text to embed. Lower priorities drain first.
CREATE TABLE vector_outbox (
    item_num INTEGER PRIMARY KEY REFERENCES knowledge_items (num) ON DELETE CASCADE,
    operation TEXT NOT NULL DEFAULT 'upsert',
    subject TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'dead')),
    priority INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    -- The vector cache's mark when it was last asked for this item, or -1.
    checked INTEGER NOT NULL DEFAULT -1
) STRICT;
CREATE INDEX vector_outbox_priority ON vector_outbox (priority);
CREATE INDEX vector_outbox_checked ON vector_outbox (checked);

-- The vector of each embedded passage, as little-endian 16-bit floats, all from the model that
-- `meta` names. Nums only rise, so "newer than the Faiss file" is a range.
CREATE TABLE item_vectors (
    num INTEGER PRIMARY KEY AUTOINCREMENT,
    item_num INTEGER NOT NULL REFERENCES knowledge_items (num) ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    text_hash BLOB NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (item_num, ordinal)
) STRICT;

-- Work that failed and has not succeeded since. Rows that failed together share a
-- correlation id. A row with no `retry_at` is a dead letter.
CREATE TABLE sync_failures (
    id INTEGER PRIMARY KEY,
    correlation_id TEXT NOT NULL,
    operation TEXT NOT NULL,
    subject TEXT NOT NULL,
    item_num INTEGER REFERENCES knowledge_items (num) ON DELETE CASCADE,
    ordinal INTEGER,
    tries INTEGER NOT NULL,
    error TEXT NOT NULL,
    failed_at TEXT NOT NULL,
    retry_at TEXT,
    state TEXT GENERATED ALWAYS AS (CASE WHEN retry_at IS NULL THEN 'dead' ELSE 'pending' END),
    UNIQUE (item_num, ordinal)
) STRICT;
