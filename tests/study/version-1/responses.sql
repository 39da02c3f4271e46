-- A database of schema version 1, with made-up responses.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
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
INSERT INTO "participants" VALUES(1,'f9a2ba511957122bfa67b029061c679703494540b35f02e0e0496a3b0cdcc46a','sample',NULL,NULL,'2027-01-02T04:26:11Z',1,1);
CREATE TABLE ponds (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    shape TEXT NOT NULL,
    wkt TEXT NOT NULL,
    svg TEXT NOT NULL,
    UNIQUE (name, shape, svg)
);
INSERT INTO "ponds" VALUES(1,'double-1','saaedeec3','POLYGON ((0 0, 12 0, 12 8, 0 8, 0 0))','<svg xmlns="http://www.w3.org/2000/svg" width="360" height="360" viewBox="0 0 360 360" font-family="Helvetica, Arial, &#x27;Liberation Sans&#x27;, &#x27;DejaVu Sans&#x27;, sans-serif" font-size="12"><rect width="360" height="360" fill="#d5e8f2"/><path d="M36.00,276.00 324.00,276.00 324.00,84.00 36.00,84.00Z" fill="#b3afa6" fill-rule="evenodd" stroke="#6b675f" stroke-width="1.2" stroke-linejoin="round"/></svg>');
INSERT INTO "ponds" VALUES(2,'non50-1','s02cca9cd','POLYGON ((0 0, 12 0, 0 12, 0 0))','<svg xmlns="http://www.w3.org/2000/svg" width="360" height="360" viewBox="0 0 360 360" font-family="Helvetica, Arial, &#x27;Liberation Sans&#x27;, &#x27;DejaVu Sans&#x27;, sans-serif" font-size="12"><rect width="360" height="360" fill="#d5e8f2"/><path d="M36.00,324.00 324.00,324.00 36.00,36.00Z" fill="#b3afa6" fill-rule="evenodd" stroke="#6b675f" stroke-width="1.2" stroke-linejoin="round"/></svg>');
INSERT INTO "ponds" VALUES(3,'catch-1','sbe50bd5a','POLYGON ((0 3, 5 0, 11 2, 12 8, 7 11, 2 9, 0 3))','<svg xmlns="http://www.w3.org/2000/svg" width="360" height="360" viewBox="0 0 360 360" font-family="Helvetica, Arial, &#x27;Liberation Sans&#x27;, &#x27;DejaVu Sans&#x27;, sans-serif" font-size="12"><rect width="360" height="360" fill="#d5e8f2"/><path d="M36.00,240.00 156.00,312.00 300.00,264.00 324.00,120.00 204.00,48.00 84.00,96.00Z" fill="#b3afa6" fill-rule="evenodd" stroke="#6b675f" stroke-width="1.2" stroke-linejoin="round"/></svg>');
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
INSERT INTO "trials" VALUES(1,1,2,'north','east',30,1000,'2027-01-02T04:26:11Z');
INSERT INTO "trials" VALUES(1,2,1,'west','south',50,1000,'2027-01-02T04:26:11Z');
INSERT INTO "trials" VALUES(1,3,3,'east','west',0,1000,'2027-01-02T04:26:11Z');
COMMIT;
