CREATE TABLE IF NOT EXISTS issues (
    id     BIGSERIAL PRIMARY KEY,
    tenant TEXT NOT NULL,
    author TEXT NOT NULL,
    title  TEXT NOT NULL,
    closed BOOLEAN NOT NULL DEFAULT false
);

CREATE INDEX IF NOT EXISTS issues_by_tenant ON issues (tenant);
