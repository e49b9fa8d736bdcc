-- The code index. Only `code` commands and symbol lookups bring it up to date.
-- `skipped` says why a source file was not parsed.
CREATE TABLE code_files (
    num INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    language TEXT NOT NULL,
    stamp INTEGER NOT NULL,
    digest BLOB,
    skipped TEXT,
    has_errors INTEGER NOT NULL
) STRICT;

CREATE TABLE code_symbols (
    file_num INTEGER NOT NULL REFERENCES code_files (num) ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    name TEXT NOT NULL,
    qualified TEXT NOT NULL,
    kind TEXT NOT NULL,
    line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (file_num, ordinal)
) STRICT, WITHOUT ROWID;

-- `name` is one name of Python's `from module import name`. `target` is the path of the imported
-- file, or of the folder of a Go or Java package, if that is in the repository.
CREATE TABLE code_imports (
    file_num INTEGER NOT NULL REFERENCES code_files (num) ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    module TEXT NOT NULL,
    name TEXT,
    line INTEGER NOT NULL,
    target TEXT,
    PRIMARY KEY (file_num, ordinal)
) STRICT, WITHOUT ROWID;
