-- PostgreSQL only: what replicas share beside the state. None of it is backed up.

-- One row.
CREATE TABLE fleet (
    id TEXT NOT NULL, -- tells this database from any other
    leader TEXT NOT NULL,
    leads_until TIMESTAMPTZ NOT NULL
);
INSERT INTO fleet VALUES (gen_random_uuid()::text, '', '-infinity');

-- Every replica's denials, writes and admin actions, on their way to every replica.
CREATE TABLE records (
    seq BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    added TIMESTAMPTZ NOT NULL DEFAULT now(),
    line TEXT NOT NULL
);
CREATE INDEX records_by_age ON records (added);

-- Signed URLs that agents may use. They last minutes and are secret, so they stay out of the WAL.
CREATE UNLOGGED TABLE permits (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    added TIMESTAMPTZ NOT NULL DEFAULT now(),
    document TEXT NOT NULL
);
