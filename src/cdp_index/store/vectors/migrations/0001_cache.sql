-- No text is kept, only its SHA-256. `checksum` is the CRC-32 of `vector`, since SQLite does
-- not notice damage inside a value.
CREATE TABLE vectors (
    text_hash BLOB NOT NULL,
    model TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (text_hash, model)
) STRICT;

-- Each index that feeds this cache: when it last added a vector, and the `item_vectors.num`
-- up to which all of its vectors are known to be here.
CREATE TABLE writers (
    epoch TEXT PRIMARY KEY,
    model TEXT NOT NULL,
    wrote_ns INTEGER NOT NULL DEFAULT 0,
    saved_through INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
