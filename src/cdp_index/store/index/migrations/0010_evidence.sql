-- What each atom cites. `path` is set for a file, a symbol or a test, and `symbol` for a name in
-- it. `seen_json` is what was there when the atom was written or last confirmed.
-- The other columns are what the checkout showed last: where it has moved, and why it has drifted.
CREATE TABLE atom_evidence (
    item_id TEXT NOT NULL REFERENCES atoms (item_id) ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    relation TEXT NOT NULL,
    path TEXT,
    symbol TEXT,
    seen_json TEXT,
    is_due INTEGER NOT NULL,
    now_target TEXT,
    now_path TEXT,
    now_symbol TEXT,
    cause TEXT,
    reason TEXT,
    PRIMARY KEY (item_id, ordinal)
) STRICT, WITHOUT ROWID;
CREATE INDEX atom_evidence_path ON atom_evidence (path) WHERE path IS NOT NULL;
CREATE INDEX atom_evidence_now ON atom_evidence (now_path) WHERE now_path IS NOT NULL;
CREATE INDEX atom_evidence_due ON atom_evidence (is_due) WHERE is_due;

-- The paths whose change calls for another look at the evidence.
CREATE TABLE evidence_paths (
    path TEXT PRIMARY KEY,
    stamp INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
