CREATE TABLE users (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    -- A real app keeps a hash.
    password TEXT NOT NULL DEFAULT 'example-only',
    token TEXT NOT NULL DEFAULT (lower(hex(randomblob(16))))
);

CREATE TABLE invoices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL REFERENCES users,
    client TEXT NOT NULL,
    email TEXT NOT NULL,
    total INTEGER NOT NULL,
    paid INTEGER NOT NULL DEFAULT 0,
    number TEXT UNIQUE,
    created_at TEXT NOT NULL DEFAULT (strftime('%FT%TZ'))
);

-- `colleague` is a second clerk, whose drafts the first may not touch.
INSERT INTO users (name, role)
VALUES ('admin', 'admin'), ('clerk', 'clerk'), ('colleague', 'clerk'), ('viewer', 'viewer');
