-- Code and commits are rows of `knowledge_items` and `passages`, but their words are kept apart
-- from those of documents and records: see kinds.py.
CREATE VIRTUAL TABLE code_fts USING fts5 (
    title, body, keywords, terms,
    content = 'knowledge_items', content_rowid = 'num',
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*' separators '️'"
);
CREATE VIRTUAL TABLE code_passages_fts USING fts5 (
    heading, text, terms,
    content = 'passages', content_rowid = 'num',
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*' separators '️'"
);
CREATE VIRTUAL TABLE commits_fts USING fts5 (
    title, body, keywords, terms,
    content = 'knowledge_items', content_rowid = 'num',
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*' separators '️'"
);
INSERT INTO code_fts (code_fts, rank) VALUES ('hashsize', 16777216);
INSERT INTO code_passages_fts (code_passages_fts, rank) VALUES ('hashsize', 16777216);
INSERT INTO commits_fts (commits_fts, rank) VALUES ('hashsize', 16777216);

-- Items that stay on this machine, whatever their visibility, until `share` names their like.
CREATE TABLE held_back_items (
    item_num INTEGER PRIMARY KEY REFERENCES knowledge_items (num) ON DELETE CASCADE
) STRICT;

-- When each path was last committed. It dates a file that states no date of its own.
CREATE TABLE path_dates (path TEXT PRIMARY KEY, at TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- A hook looks for new settings in every folder.
CREATE INDEX files_folders ON files (role, stamp) WHERE role IN ('folder', 'ignored folder');
