-- `id` belongs to one index file; `uuid` is the identity outside it. `provenance` is stated,
-- observed or inferred for what was recorded, and derived for what another file implies.
-- `path` and `line` say where a row came from, and `item_id` from which item, if from one.
CREATE TABLE entities (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    project_id TEXT NOT NULL,
    name TEXT,
    type TEXT NOT NULL,
    visibility TEXT NOT NULL,
    provenance TEXT NOT NULL,
    item_id TEXT,
    path TEXT,
    line INTEGER,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    properties_json TEXT NOT NULL CHECK (json_valid(properties_json))
) STRICT;
CREATE INDEX entities_type ON entities (type);
CREATE INDEX entities_item ON entities (item_id) WHERE item_id IS NOT NULL;

-- An entity's name and aliases. `folded` is `name_key` of the spelling.
CREATE TABLE entity_names (
    folded TEXT NOT NULL,
    entity_id INTEGER NOT NULL REFERENCES entities (id) ON DELETE CASCADE,
    spelling TEXT NOT NULL,
    is_alias INTEGER NOT NULL,
    PRIMARY KEY (folded, entity_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX entity_names_entity ON entity_names (entity_id);

-- A relationship's `visibility` is the strictest of its own and its members'. So a traversal
-- that filters relationships never steps on a hidden entity, and reads only an index.
CREATE TABLE edges (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    project_id TEXT NOT NULL,
    source_id INTEGER NOT NULL REFERENCES entities (id) ON DELETE CASCADE,
    target_id INTEGER NOT NULL REFERENCES entities (id) ON DELETE CASCADE,
    relation_type TEXT NOT NULL,
    visibility TEXT NOT NULL,
    provenance TEXT NOT NULL,
    item_id TEXT,
    path TEXT,
    line INTEGER,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    properties_json TEXT NOT NULL CHECK (json_valid(properties_json))
) STRICT;
CREATE INDEX edges_source ON edges (source_id, relation_type, target_id, visibility);
CREATE INDEX edges_target ON edges (target_id, relation_type, source_id, visibility);

CREATE TABLE hyperedges (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    project_id TEXT NOT NULL,
    hyperedge_type TEXT NOT NULL,
    visibility TEXT NOT NULL,
    provenance TEXT NOT NULL,
    item_id TEXT,
    path TEXT,
    line INTEGER,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    properties_json TEXT NOT NULL CHECK (json_valid(properties_json))
) STRICT;

CREATE TABLE hyperedge_members (
    hyperedge_id INTEGER NOT NULL REFERENCES hyperedges (id) ON DELETE CASCADE,
    entity_id INTEGER NOT NULL REFERENCES entities (id) ON DELETE CASCADE,
    role TEXT NOT NULL,
    PRIMARY KEY (hyperedge_id, entity_id, role)
) STRICT, WITHOUT ROWID;
CREATE INDEX hyperedge_members_entity ON hyperedge_members (entity_id, hyperedge_id);

CREATE TABLE observations (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    project_id TEXT NOT NULL,
    entity_id INTEGER NOT NULL REFERENCES entities (id) ON DELETE CASCADE,
    category TEXT,
    visibility TEXT NOT NULL,
    provenance TEXT NOT NULL,
    item_id TEXT,
    path TEXT,
    line INTEGER,
    created_at TEXT NOT NULL,
    content TEXT NOT NULL
) STRICT;
CREATE INDEX observations_entity ON observations (entity_id, created_at);

-- The entities that a recorded relationship or observation names, whether or not they exist.
CREATE TABLE entity_dependents (
    entity TEXT NOT NULL,
    dependent TEXT NOT NULL,
    PRIMARY KEY (entity, dependent)
) STRICT, WITHOUT ROWID;
CREATE INDEX entity_dependents_dependent ON entity_dependents (dependent);

-- The ids that now stand for another entity, or that were ever deleted.
CREATE TABLE entity_fates (
    uuid TEXT PRIMARY KEY,
    merged_into TEXT,
    deleted_at TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX entity_fates_merged ON entity_fates (merged_into) WHERE merged_into IS NOT NULL;

-- The words of its source that an entity, relationship or observation rests on.
CREATE TABLE graph_quotes (uuid TEXT PRIMARY KEY, quote TEXT NOT NULL) STRICT, WITHOUT ROWID;
