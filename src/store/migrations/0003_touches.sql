-- What each recent change touched of the state that requests are judged by, so that a process reads only that.
CREATE TABLE touches (
    version BIGINT PRIMARY KEY,
    document TEXT NOT NULL
);

ALTER TABLE head DROP COLUMN levers;
