-- What a list shows of each epic. One that was last saved before this table has no row.
CREATE TABLE headings (
    epic BIGINT PRIMARY KEY,
    document TEXT NOT NULL
);
