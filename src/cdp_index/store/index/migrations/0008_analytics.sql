CREATE TABLE metric_observations (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id),
    source_id TEXT NOT NULL REFERENCES sources (id),
    metric_name TEXT NOT NULL,
    period_start TEXT NOT NULL,
    -- The day after the period. Both are dates in `time_zone`.
    period_end TEXT NOT NULL,
    numeric_value REAL,
    text_value TEXT,
    unit TEXT,
    dimensions_json TEXT NOT NULL CHECK (json_valid(dimensions_json)),
    -- 1 if values add up over periods and dimensions, as counts do and unique people do not.
    additive INTEGER NOT NULL DEFAULT 0,
    time_zone TEXT NOT NULL,
    query_hash TEXT,
    observed_at TEXT NOT NULL,
    visibility TEXT NOT NULL,
    UNIQUE (source_id, metric_name, period_start, period_end, dimensions_json)
) STRICT;
CREATE INDEX metric_observations_project ON metric_observations (project_id);
CREATE INDEX metric_observations_name ON metric_observations (metric_name, period_start);
