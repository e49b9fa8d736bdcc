-- `ended_at` is when the atom left `active`, or '~', which sorts after every time.
-- `standing` sorts the atoms of a dispute: trusted before inferred, then newer before older.
CREATE TABLE atoms (
    item_id TEXT PRIMARY KEY REFERENCES knowledge_items (id) ON DELETE CASCADE,
    key TEXT,
    provenance TEXT NOT NULL,
    confidence REAL NOT NULL,
    created_by TEXT NOT NULL,
    created_at TEXT NOT NULL,
    ended_at TEXT NOT NULL,
    standing TEXT NOT NULL,
    wording INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX atoms_wording ON atoms (wording);

-- What an atom is about, as hashes. A dispute is one `topic` with several `value`s.
CREATE TABLE atom_claims (
    item_id TEXT NOT NULL REFERENCES atoms (item_id) ON DELETE CASCADE,
    topic INTEGER NOT NULL,
    value INTEGER NOT NULL,
    ended_at TEXT NOT NULL,
    standing TEXT NOT NULL,
    PRIMARY KEY (item_id, topic)
) STRICT, WITHOUT ROWID;
CREATE INDEX atom_claims_topic ON atom_claims (topic, ended_at, standing, value);

-- Verdicts that two atoms both hold, in each direction.
CREATE TABLE atom_truces (
    item_id TEXT NOT NULL REFERENCES atoms (item_id) ON DELETE CASCADE,
    other_id TEXT NOT NULL,
    at TEXT NOT NULL,
    PRIMARY KEY (item_id, other_id)
) STRICT, WITHOUT ROWID;
