#!/usr/bin/env bash
# Runs a command against a throwaway PostgreSQL on loopback: with-postgres.sh COMMAND…
set -euo pipefail
bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
[ -x "$bin/initdb" ] || bin=$(pg_config --bindir)
data=$(mktemp -d)
as_owner=()
# PostgreSQL refuses to run as root.
if [ "$(id -u)" = 0 ]; then
  chown postgres "$data"
  as_owner=(runuser -u postgres --)
fi
server() { (cd "$data" && "${as_owner[@]}" "$@" >/dev/null); }
trap 'server "$bin/pg_ctl" -D db -m immediate stop; rm -rf "$data"' EXIT

export PGHOST=127.0.0.1 PGUSER=postgres PGDATABASE=postgres PGPORT PGPASSWORD THROWAWAY_POSTGRES=1
PGPORT=$(python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])')
PGPASSWORD=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
echo "$PGPASSWORD" >"$data/password"
server "$bin/initdb" -D db -U postgres -A scram-sha-256 --pwfile password --no-sync
server "$bin/pg_ctl" -D db -l log -w -o "-h $PGHOST -k '' -F" start
"$@"
