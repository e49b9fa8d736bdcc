-- What a hosted copy holds: the digest of each project, source, item and observation, written in
-- the same transaction as its rows. It is empty in an index and in an export.
CREATE TABLE published_units (
    table_name TEXT NOT NULL,
    id TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (table_name, id)
) STRICT, WITHOUT ROWID;
