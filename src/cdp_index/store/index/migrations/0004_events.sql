-- Every line of every event file, once for each record that it is about.
CREATE TABLE events (
    path TEXT NOT NULL,
    line INTEGER NOT NULL,
    subject TEXT NOT NULL,
    stream TEXT NOT NULL,
    project_id TEXT NOT NULL,
    is_private INTEGER NOT NULL,
    event_json TEXT NOT NULL,
    PRIMARY KEY (path, line, subject)
) STRICT, WITHOUT ROWID;
CREATE INDEX events_subject ON events (subject);
