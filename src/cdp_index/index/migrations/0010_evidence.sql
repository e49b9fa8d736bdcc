-- What each atom cites. `path` is set for a file, a symbol or a test, and `symbol` for a name in
-- it. `seen_json` is what was there when the atom was written or last confirmed.
CREATE TABLE atom_evidence (
    item_id TEXT NOT NULL REFERENCES atoms (item_id) ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    relation TEXT NOT NULL,
    path TEXT,
    symbol TEXT,
    seen_json TEXT,
    PRIMARY KEY (item_id, ordinal)
) STRICT, WITHOUT ROWID;
CREATE INDEX atom_evidence_path ON atom_evidence (path) WHERE path IS NOT NULL;
