-- What the derived graph needs in order to follow changes. A `source` is the id of a document or
-- an atom, or `code:` and a source file's path.

-- Items that were removed or replaced since the graph last looked. New ones show by their `num`.
CREATE TABLE dropped_items (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Sources whose edges must be derived again.
CREATE TABLE graph_due (source TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
INSERT INTO graph_due SELECT 'code:' || path FROM code_files;

-- What a reference can call a document.
CREATE TABLE graph_keys (
    entity_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    PRIMARY KEY (entity_id, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX graph_keys_key ON graph_keys (key);

-- The keys that each source looked up, whether or not anything answered.
CREATE TABLE graph_wants (
    source TEXT NOT NULL,
    key TEXT NOT NULL,
    PRIMARY KEY (source, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX graph_wants_key ON graph_wants (key);

-- Who names an entity that many may share, such as a tag. Its first claim gives it its form.
CREATE TABLE graph_claims (
    entity TEXT NOT NULL,
    rank INTEGER NOT NULL,
    source TEXT NOT NULL,
    node_json TEXT NOT NULL,
    PRIMARY KEY (entity, rank, source)
) STRICT, WITHOUT ROWID;
CREATE INDEX graph_claims_source ON graph_claims (source);

-- The names of recorded entities that text can mention, by their longest word.
CREATE TABLE graph_names (
    word TEXT NOT NULL,
    entity_id INTEGER NOT NULL REFERENCES entities (id) ON DELETE CASCADE,
    spelling TEXT NOT NULL,
    visibility TEXT NOT NULL,
    PRIMARY KEY (word, entity_id, spelling)
) STRICT, WITHOUT ROWID;
CREATE INDEX graph_names_entity ON graph_names (entity_id);
