-- The paths, present or not, that a file's rows depend on besides its own. Each is in `files`.
CREATE TABLE companions (
    path TEXT NOT NULL,
    companion TEXT NOT NULL,
    PRIMARY KEY (path, companion)
) STRICT, WITHOUT ROWID;
CREATE INDEX companions_companion ON companions (companion);

-- The fields that a document gets from sidecars, as they merge with its frontmatter.
CREATE TABLE sidecar_fields (
    item_id TEXT PRIMARY KEY REFERENCES knowledge_items (id) ON DELETE CASCADE,
    fields_json TEXT NOT NULL CHECK (json_valid(fields_json))
) STRICT;
