//! A playbook of YAML alone, at a terminal and on a real server.
#![cfg(unix)]

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use runbook_tests::{Folder, Mock, Run, Session, reply, wait_until, workspace};
use serde_json::json;

fn sql(script: &str) -> String {
    assert!(std::env::var_os("THROWAWAY_POSTGRES").is_some(), "run this through with-postgres.sh");
    Command::new("psql").args(["-XqAt", "-c", script]).run().succeeded().stdout.trim().to_owned()
}

#[test]
fn a_change_that_fails_its_runbook_is_rolled_back_also_after_a_kill() {
    sql("CREATE TABLE plans (name text, state text);
         INSERT INTO plans VALUES ('basic', 'on sale'), ('it''s old', 'hidden')");
    let states = || sql("SELECT string_agg(state, ', ' ORDER BY name) FROM plans");
    let hangs = Arc::new(AtomicBool::new(false));
    let must_hang = hangs.clone();
    let shop = Mock::new(move |_| {
        let state = sql("SELECT state FROM plans WHERE name = 'basic'");
        let is_slow = state == "retired" && must_hang.swap(false, Ordering::SeqCst);
        reply(200, json!({ "state": state }).to_string()).after(if is_slow { 60_000 } else { 0 })
    });
    let folder = Folder::empty();
    folder.copy(&workspace().join("examples/lock-storage/retire-plan"));
    let playbook = |arguments: &[&str]| {
        let mut command = folder.command(env!("CARGO_BIN_EXE_runbook"));
        command.arg("playbook").args(arguments).env("RUNBOOKS_BASE_URL", &shop.url);
        command
    };
    let both = ["run", "data.retire_plan", "basic", "it's old"];

    playbook(&both).run().exited(1).shows("there is no terminal");
    let mut session = Session::start(playbook(&both), "");
    session
        .shows("--set=plan=basic --set=state=retired\n      | UPDATE plans SET")
        .shows("--set=state=hidden")
        .shows("shop.plans before the approval: passed");
    assert_eq!(states(), "on sale, hidden");
    assert_eq!(session.type_in("yes\n").ends("data.retire_plan rolled back"), Some(1));
    assert_eq!(states(), "on sale, hidden");
    playbook(&["evidence", "last"])
        .run()
        .shows(r#"retire: set_state {"plan":"basic","state":"retired"} succeeded"#)
        .shows("| UPDATE plans SET state")
        .shows("shop.plans after the writes: FAILED")
        .shows(r#"expected "on sale", got "retired""#)
        .shows(r#"restore: set_state {"plan":"basic","state":"on sale"} succeeded"#)
        .shows("shop.plans at the end: passed")
        .hides(&std::env::var("PGPASSWORD").unwrap());

    hangs.store(true, Ordering::SeqCst);
    let mut session = Session::start(playbook(&both), "");
    session.type_in("yes\n");
    wait_until(|| !hangs.load(Ordering::SeqCst));
    assert_eq!(session.signal("KILL").ends(""), None);
    let killed = playbook(&["evidence", "last", "--json"]).run().json();
    let rollback = ["rollback", killed["run"].as_str().unwrap()];
    let mut next = Session::start(playbook(&both), "");
    assert_eq!(
        next.shows(rollback[1]).shows("unfinished").type_in("no\n").ends("not approved"),
        Some(1)
    );
    playbook(&rollback).run().exited(1).shows("there is no terminal");
    assert_eq!(
        Session::start(playbook(&rollback), "yes\n").type_in("\n").ends("not approved"),
        Some(1)
    );
    assert_eq!(states(), "retired, retired");

    let mut session = Session::start(playbook(&rollback), "");
    session.shows("This is the ROLLBACK").shows("'--set=state=on sale'");
    assert_eq!(session.type_in("yes\n").ends("data.retire_plan rolled back"), Some(0));
    assert_eq!(states(), "on sale, hidden");
    playbook(&["evidence", "last"])
        .run()
        .shows(&format!("It is the rollback of the run {}", rollback[1]))
        .shows("shop.plans before the approval: FAILED")
        .shows("shop.plans at the end: passed");
    playbook(&rollback).run().exited(2).shows("has done that already");

    let mut session = Session::start(playbook(&["run", "data.retire_plan", "it's old"]), "");
    assert!(!session.screen.contains("WARNING"), "{}", session.screen);
    assert_eq!(session.type_in("yes\n").ends("data.retire_plan succeeded"), Some(0));
    assert_eq!(states(), "on sale, retired");
}
