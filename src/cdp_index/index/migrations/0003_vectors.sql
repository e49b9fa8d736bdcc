-- One row for each item that still has text to embed. Lower priorities drain first.
CREATE TABLE vector_outbox (
    item_num INTEGER PRIMARY KEY REFERENCES knowledge_items (num) ON DELETE CASCADE,
    operation TEXT NOT NULL DEFAULT 'upsert',
    subject TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',
    priority INTEGER NOT NULL,
    created_at TEXT NOT NULL
) STRICT;
