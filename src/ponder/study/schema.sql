-- Every rock that was ever on offer, with the picture that participants saw of it.
CREATE TABLE ponds (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    shape TEXT NOT NULL,
    wkt TEXT NOT NULL,
    svg TEXT NOT NULL,
    UNIQUE (name, shape, svg)
);

-- A row is made when consent is given. The browser's secret is kept only as a hash.
CREATE TABLE participants (
    id INTEGER PRIMARY KEY,
    secret_hash TEXT NOT NULL UNIQUE,
    recruitment_id TEXT UNIQUE,
    study_id TEXT,
    session_id TEXT,
    consented_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    attempts INTEGER NOT NULL DEFAULT 0,
    passed INTEGER NOT NULL DEFAULT 0
);

-- A participant's trials are all planned at consent, and filled in one by one.
CREATE TABLE trials (
    participant INTEGER NOT NULL REFERENCES participants,
    number INTEGER NOT NULL,
    pond INTEGER NOT NULL REFERENCES ponds,
    premise TEXT NOT NULL,
    conclusion TEXT NOT NULL,
    response INTEGER CHECK (response BETWEEN 0 AND 100),
    milliseconds INTEGER,
    answered_at TEXT,
    PRIMARY KEY (participant, number)
) WITHOUT ROWID;
