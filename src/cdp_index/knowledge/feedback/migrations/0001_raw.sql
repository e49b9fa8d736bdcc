-- What providers sent, unredacted. `emails` holds the respondent's addresses, a line each.
CREATE TABLE payloads (
    id TEXT PRIMARY KEY,
    emails TEXT NOT NULL,
    payload BLOB NOT NULL
) STRICT;

CREATE TABLE uploads (
    id TEXT NOT NULL,
    field_id TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    media_type TEXT,
    content BLOB NOT NULL,
    PRIMARY KEY (id, field_id)
) STRICT;
