-- `header` is the frontmatter as written, fences included: with the item's body, it is the file.
-- `superseded_by` is the successor's path from the root, which need not exist.
CREATE TABLE documents (
    item_id TEXT PRIMARY KEY REFERENCES knowledge_items (id) ON DELETE CASCADE,
    superseded_by TEXT,
    header TEXT NOT NULL,
    frontmatter_json TEXT NOT NULL CHECK (json_valid(frontmatter_json))
) STRICT;
CREATE INDEX documents_superseded_by ON documents (superseded_by) WHERE superseded_by IS NOT NULL;

-- Targets stay as written, so that a row never depends on another file.
CREATE TABLE links (
    item_num INTEGER NOT NULL REFERENCES knowledge_items (num) ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    label TEXT,
    line INTEGER NOT NULL,
    PRIMARY KEY (item_num, ordinal)
) STRICT, WITHOUT ROWID;
