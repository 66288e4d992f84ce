//! `examples/tracker` against a real PostgreSQL, with faults planted in copies of it.
#![cfg(unix)]

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use runbook_tests::{Crate, Output, Run, states, step, wait_until, workspace};

const CARGO_TEST: &[&str] = &["test", "--test", "runbooks"];
const NEXTEST: &[&str] = &["nextest", "run", "--test-threads", "4"];

/// The server, for one test at a time: they count its databases, and would use up its connections.
struct Postgres {
    databases_before: String,
    _turn: MutexGuard<'static, ()>,
}

impl Postgres {
    fn take_turn() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let is_throwaway = std::env::var_os("THROWAWAY_POSTGRES").is_some();
        assert!(is_throwaway, "run this through scripts/with-postgres.sh");
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        Self { databases_before: databases(), _turn: turn }
    }

    fn has_new_databases(&self) -> bool {
        databases() != self.databases_before
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        assert_eq!(databases(), self.databases_before);
    }
}

fn query(sql: &str) -> String {
    Command::new("psql").args(["-XAtc", sql]).run().succeeded().stdout.clone()
}

fn databases() -> String {
    query("SELECT datname FROM pg_database ORDER BY datname")
}

fn failed_tests(output: &Output) -> Vec<String> {
    states(output).into_iter().filter(|(_, state)| state == "failed").map(|test| test.0).collect()
}

#[test]
fn the_set_up_takes_at_most_30_lines() {
    let path = workspace().join("examples/tracker/tests/runbooks.rs");
    let text = std::fs::read_to_string(path).unwrap();
    let code =
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//"));
    assert!(code.count() <= 30);
}

#[test]
fn a_green_run_leaves_no_database() {
    let (postgres, krate) = (Postgres::take_turn(), Crate::tracker("tracker-green"));
    krate.cargo(CARGO_TEST).run().succeeded().shows("46 passed").hides("warning");
    postgres.assert_nothing_is_left();
    krate.cargo(NEXTEST).run().succeeded();
    postgres.assert_nothing_is_left();

    // No test knows that it is the last, so the run's teardown follows nextest's end.
    krate.cargo(NEXTEST).arg("issues.keep-order").run().succeeded();
    wait_until(|| !postgres.has_new_databases());
}

#[test]
fn a_missing_tenant_condition_is_red_and_leaves_no_database() {
    let (postgres, krate) = (Postgres::take_turn(), Crate::tracker("tracker-tenant"));
    krate.edit("src/issues.rs", "WHERE id = $1 AND tenant = $2", "WHERE id = $1");
    let failed = failed_tests(krate.cargo(CARGO_TEST).run().exited(101));
    for test in [
        "issues.close::S01 The issue is closed as admin in foreign",
        "issues.delete::S02 Another tenant's issue stays as admin",
        "issues.read::S02 Another tenant's issue is not found as viewer",
        "issues.rename::S01 The title changes as admin in foreign",
    ] {
        assert!(failed.iter().any(|name| name == test), "{test} is not in {failed:#?}");
    }
    postgres.assert_nothing_is_left();

    krate.cargo(NEXTEST).run().exited(100).shows("expected 404, got 200");
    wait_until(|| !postgres.has_new_databases());
}

#[test]
fn a_missing_owner_condition_fails_just_the_cells_of_a_colleague() {
    let (_postgres, krate) = (Postgres::take_turn(), Crate::tracker("tracker-owner"));
    krate.edit("src/issues.rs", "issue.author == user.name", "true");
    assert_eq!(
        failed_tests(krate.cargo(CARGO_TEST).run().exited(101)),
        [
            "issues.close::S01 The issue is closed as member in colleague",
            "issues.rename::S01 The title changes as member in colleague"
        ]
    );
}

#[test]
fn ctrl_c_in_the_middle_of_a_query_leaves_no_database() {
    let (postgres, krate) = (Postgres::take_turn(), Crate::tracker("tracker-ctrl-c"));
    krate.edit(
        "src/issues.rs",
        "issues WHERE id = $1 AND",
        "issues, pg_sleep(600) WHERE id = $1 AND",
    );
    krate.build();
    let interrupt = |arguments| {
        let mut command = krate.cargo(arguments);
        command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.spawn().unwrap();
        wait_until(|| {
            !query("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'").is_empty()
        });
        assert!(postgres.has_new_databases());
        // A terminal sends it to the whole group.
        Command::new("sh").args(["-c", &format!("kill -INT -{}", child.id())]).run().succeeded();
        let output = Output::from(child.wait_with_output().unwrap());
        assert_ne!(output.code, Some(0), "{}", output.all());
    };
    interrupt(CARGO_TEST);
    postgres.assert_nothing_is_left();
    interrupt(NEXTEST);
    wait_until(|| !postgres.has_new_databases());
}

/// Lets no request in, and no response out, until 32 are there.
const ALL_AT_ONCE: &str = "
async fn all_at_once(request: axum::extract::Request, next: axum::middleware::Next) -> axum::response::Response {
    static ALL: std::sync::LazyLock<tokio::sync::Barrier> = std::sync::LazyLock::new(|| tokio::sync::Barrier::new(32));
    ALL.wait().await;
    let response = next.run(request).await;
    ALL.wait().await;
    response
}";

#[test]
fn an_sql_error_shows_in_its_own_cell_alone_while_32_passes_run() {
    let (postgres, krate) = (Postgres::take_turn(), Crate::tracker("tracker-sql-error"));
    krate.edit("src/issues.rs", "(tenant, author, title)", "(tenant, autor, title)");
    krate.edit(
        "src/lib.rs",
        ".with_state(",
        ".layer(axum::middleware::from_fn(all_at_once)).with_state(",
    );
    krate.write("src/lib.rs", krate.read("src/lib.rs") + ALL_AT_ONCE);
    std::fs::remove_dir_all(krate.path("docs/runbooks/issues")).unwrap();
    let open = step("S01", "POST /issues\n\n{ \"title\": \"A\" }", "201.");
    krate.runbook("issues.open", "roles: [member]", &open);
    // Only a cell that fails shows logs, so the other 31 fail too.
    for number in 1..=31 {
        let list = step("S01", "GET /issues", "204.");
        krate.runbook(&format!("issues.list-{number}"), "roles: [member]", &list);
    }

    let output = krate.cargo(CARGO_TEST).env("RUNBOOKS_JUNIT", "all.xml").run();
    output.exited(101).shows("expected 201, got 500");
    assert_eq!(output.stdout.matches("expected 204, got 200").count(), 31, "{}", output.all());
    for (text, cell_start) in [(&output.stdout, "\n---- "), (&krate.read("all.xml"), "<testcase ")]
    {
        let cells: Vec<&str> =
            text.split(cell_start).filter(|cell| cell.contains("autor")).collect();
        assert_eq!(cells.len(), 1, "{text}");
        assert!(cells[0].lines().next().unwrap().contains("issues.open"), "{text}");
        assert!(cells[0].contains("does not exist"), "{text}");
    }
    postgres.assert_nothing_is_left();
}
