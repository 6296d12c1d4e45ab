-- A project, format 1. Outside `plan`, rows are only ever added.
-- Times are UTC, as ISO 8601 text.

-- What was fixed at the start: the fields of plan.ScreeningPlan, each as JSON.
CREATE TABLE plan (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Each file of records. `n_handed` records had been handed out when it came.
CREATE TABLE sources (
    source INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    is_search INTEGER NOT NULL,  -- or else the file of known records
    n_handed INTEGER NOT NULL,
    added_at TEXT NOT NULL
);

-- The pool, without duplicates. `row` counts from 0.
CREATE TABLE records (
    row INTEGER PRIMARY KEY,
    record_id TEXT NOT NULL UNIQUE,
    source INTEGER NOT NULL REFERENCES sources,
    title TEXT
);

-- Kept apart so that the table above is quick to scan. `fields` has all original fields, as JSON.
CREATE TABLE details (
    row INTEGER PRIMARY KEY REFERENCES records,
    abstract TEXT, authors TEXT, year TEXT, journal TEXT, volume TEXT, issue TEXT, pages TEXT,
    doi TEXT, pmid TEXT, openalex_id TEXT, url TEXT, keywords TEXT, type TEXT, fields TEXT
);

-- Each record as a source listed it. Those with one `row` were merged.
CREATE TABLE listings (
    source INTEGER NOT NULL REFERENCES sources,
    row INTEGER NOT NULL REFERENCES records,
    given_id TEXT,
    title TEXT
);

-- Pairs that may be duplicates, of which both were kept.
CREATE TABLE doubts (
    row INTEGER NOT NULL REFERENCES records,
    other INTEGER NOT NULL REFERENCES records,
    PRIMARY KEY (row, other)
);

-- Records that were decided elsewhere. They train the ranker and are never handed out.
CREATE TABLE priors (row INTEGER PRIMARY KEY REFERENCES records);

-- `params` is JSON: the settings of the model that ranked the batch, and the counts that it saw.
-- It is null for a batch that was drawn at random.
CREATE TABLE batches (batch INTEGER PRIMARY KEY, params TEXT, handed_at TEXT NOT NULL);

-- The order of screening. `position` counts from 1, and `score` is the one that picked the record.
CREATE TABLE handed (
    position INTEGER PRIMARY KEY,
    batch INTEGER NOT NULL REFERENCES batches,
    row INTEGER NOT NULL UNIQUE REFERENCES records,
    score REAL
);

-- Every decision that was ever recorded. A change is a further row.
CREATE TABLE votes (
    vote INTEGER PRIMARY KEY,
    row INTEGER NOT NULL REFERENCES records,
    screener TEXT NOT NULL,  -- empty if no name was given
    decision TEXT NOT NULL CHECK (decision IN ('include', 'exclude', 'maybe')),
    note TEXT,
    file TEXT NOT NULL,  -- where it came from, with that file's SHA-256 and time of saving
    digest TEXT NOT NULL,
    saved_ns INTEGER NOT NULL,
    n_in_file INTEGER NOT NULL,  -- how many records that file decided
    recorded_at TEXT NOT NULL
);

-- The SHA-256 of each file that we wrote. Unchanged, such a file holds nothing that could be lost.
CREATE TABLE outputs (digest TEXT PRIMARY KEY);
