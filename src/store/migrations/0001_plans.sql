-- Runs as it is on SQLite and on PostgreSQL. Times are milliseconds since 1970; documents are JSON.

-- One row. Every writing transaction starts by raising `version`, and so they run one at a time.
CREATE TABLE head (
    version BIGINT NOT NULL,
    levers BIGINT NOT NULL, -- the version that last changed `pauses` or `passes`
    last_event BIGINT NOT NULL,
    tally TEXT NOT NULL
);
INSERT INTO head VALUES (0, 0, 0, '{"active":0,"review":0,"queued":0,"stuck":0,"escalated":0,"closed":0}');

CREATE TABLE epics (
    id BIGINT PRIMARY KEY,
    repo TEXT NOT NULL,
    issue BIGINT NOT NULL,
    phase TEXT NOT NULL,
    document TEXT NOT NULL,
    UNIQUE (repo, issue)
);
CREATE INDEX epics_by_phase ON epics (phase, id);
CREATE INDEX epics_by_repo ON epics (repo, id);

CREATE TABLE revisions (
    epic BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (epic, revision)
);

CREATE TABLE events (
    id BIGINT PRIMARY KEY,
    epic BIGINT NOT NULL, -- 0 for none
    document TEXT NOT NULL
);
CREATE INDEX events_by_epic ON events (epic, id);

CREATE TABLE pauses (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (scope, name)
);

-- Grants and minted credentials.
CREATE TABLE passes (
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    expires BIGINT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX passes_by_end ON passes (kind, expires);

-- What is due when. The subject is an epic, or for a notification, an event.
CREATE TABLE agenda (
    duty TEXT NOT NULL,
    subject BIGINT NOT NULL,
    due BIGINT NOT NULL,
    PRIMARY KEY (duty, subject)
);
CREATE INDEX agenda_by_time ON agenda (duty, due, subject);

-- The tables below follow from `epics`, and are written with it.

CREATE TABLE repos (
    name TEXT PRIMARY KEY
);

-- Tasks that are ready or held.
CREATE TABLE live_tasks (
    epic BIGINT NOT NULL,
    place BIGINT NOT NULL,
    task TEXT NOT NULL,
    repo TEXT NOT NULL,
    holder TEXT NOT NULL, -- empty while ready
    document TEXT NOT NULL,
    PRIMARY KEY (epic, place)
);
CREATE INDEX live_tasks_by_holder ON live_tasks (holder, repo, epic, place);
CREATE INDEX live_tasks_by_name ON live_tasks (task, repo, holder, epic);
