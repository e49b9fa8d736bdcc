CREATE TABLE feedback_items (
    item_id TEXT PRIMARY KEY REFERENCES knowledge_items (id) ON DELETE CASCADE,
    rating INTEGER CHECK (rating BETWEEN 1 AND 5),
    feedback_type TEXT,
    area TEXT,
    landed_at TEXT,
    submitted_at TEXT,
    sentiment TEXT,
    severity TEXT,
    triage_status TEXT NOT NULL DEFAULT 'new'
) STRICT, WITHOUT ROWID;
CREATE INDEX feedback_items_submitted ON feedback_items (submitted_at);
CREATE INDEX knowledge_items_external ON knowledge_items (external_id)
WHERE external_id IS NOT NULL;

CREATE TABLE feedback_answers (
    id TEXT NOT NULL,
    feedback_item_id TEXT NOT NULL REFERENCES feedback_items (item_id) ON DELETE CASCADE,
    field_id TEXT NOT NULL,
    field_ref TEXT,
    field_type TEXT,
    question TEXT NOT NULL,
    answer_type TEXT,
    answer_text TEXT,
    answer_json TEXT CHECK (answer_json IS NULL OR json_valid(answer_json)),
    ordinal INTEGER NOT NULL,
    UNIQUE (feedback_item_id, field_id, ordinal)
) STRICT;

-- `source_url` stays empty: it holds the respondent's file name, and belongs to the raw payload.
-- `local_path` is set once review has moved the file into the repository.
CREATE TABLE attachments (
    id TEXT PRIMARY KEY,
    item_id TEXT NOT NULL REFERENCES knowledge_items (id) ON DELETE CASCADE,
    source_url TEXT,
    local_path TEXT,
    media_type TEXT,
    byte_size INTEGER,
    sha256 TEXT,
    visibility TEXT NOT NULL,
    redaction_state TEXT NOT NULL
) STRICT;
CREATE INDEX attachments_item ON attachments (item_id);
