-- What each active atom names without citing it. `named_json` is from its record. `path` is the
-- file in which it was last found, and `reason` says why the checkout no longer bears it out.
CREATE TABLE atom_names (
    item_id TEXT NOT NULL REFERENCES atoms (item_id) ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    name TEXT NOT NULL,
    named_json TEXT NOT NULL,
    is_due INTEGER NOT NULL,
    path TEXT,
    reason TEXT,
    PRIMARY KEY (item_id, ordinal)
) STRICT, WITHOUT ROWID;
CREATE INDEX atom_names_named ON atom_names (named_json);
CREATE INDEX atom_names_due ON atom_names (is_due) WHERE is_due;

-- A write asks which files are noted and not yet read.
CREATE INDEX files_unsettled ON files (role) WHERE stamp = -1;
