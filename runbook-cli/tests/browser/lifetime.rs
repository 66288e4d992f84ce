//! The browser fails, or the run is cut short. Nothing of the browser may stay behind.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::{Command, Stdio};

use runbook_tests::{Folder, Run, wait_until};
use serde_json::json;

use crate::{assert_cells, command, html, project, site, step};

/// The processes that have their profile in `temporary`.
fn browsers(temporary: &Folder) -> Vec<String> {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let is_ours = |entry: &fs::DirEntry| {
        let line = fs::read(entry.path().join("cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&line).contains(&format!("={}", temporary.root().display()))
    };
    processes.filter(is_ours).map(|entry| entry.file_name().into_string().unwrap()).collect()
}

enum Target {
    Browser,
    Run,
}

/// Sends a signal while a step waits, and gives the exit code and the output.
fn disturb(target: Target, signal: &str) -> (Option<i32>, String) {
    let shop =
        site(|_, _| html(200, "Loading<script>setTimeout(() => fetch('/waiting'), 200)</script>"));
    let harness = json!({ "harness": { "browser": { "timeoutSeconds": 5 } } });
    let folder = project(
        "roles: [anonymous]",
        &step("S01", "/", &[], "the page shows \"Orders\"."),
        harness,
    );
    let temporary = Folder::empty();
    let run = command(&folder, &shop)
        .env("TMPDIR", temporary.root())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| shop.lines().contains(&"GET /waiting".into()));
    assert!(!browsers(&temporary).is_empty());
    let ids = match target {
        // The crash handler leaves the process group, and ends by itself when the browser does.
        Target::Browser => browsers(&temporary)
            .into_iter()
            .filter(|id| {
                fs::read_to_string(format!("/proc/{id}/comm"))
                    .is_ok_and(|name| !name.contains("crashpad"))
            })
            .collect(),
        Target::Run => vec![run.id().to_string()],
    };
    Command::new("sh").args(["-c", "kill \"$@\"", "kill", signal]).args(ids).run();
    let output = run.wait_with_output().unwrap();
    let is_clean =
        || browsers(&temporary).is_empty() && fs::read_dir(temporary.root()).unwrap().count() == 0;
    // Only a run that was killed leaves the work to its watchdog.
    match output.status.code() {
        Some(_) => assert!(is_clean()),
        None => wait_until(is_clean),
    }
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn a_killed_browser_blocks() {
    let (code, output) = disturb(Target::Browser, "-KILL");
    assert!(
        code == Some(1)
            && output.contains("\"blocked\"")
            && output.contains("the browser has crashed or was killed"),
        "{output}"
    );
}

#[test]
fn a_hung_browser_blocks() {
    let (code, output) = disturb(Target::Browser, "-STOP");
    assert!(
        code == Some(1)
            && output.contains("\"blocked\"")
            && output.contains("the browser has stopped answering"),
        "{output}"
    );
}

#[test]
fn ctrl_c_stops_the_browser() {
    assert_eq!(disturb(Target::Run, "-INT").0, Some(130));
}

#[test]
fn a_killed_run_takes_the_browser_along() {
    assert_eq!(disturb(Target::Run, "-KILL").0, None);
}

#[test]
fn a_missing_browser_says_how_to_get_one() {
    let folder = project(
        "roles: [anonymous]",
        &step("S01", "/", &[], "the page shows \"Orders\"."),
        json!({}),
    );
    let shop = site(|_, _| html(200, "Orders"));
    assert_cells(
        command(&folder, &shop).env("PATH", ""),
        &["blocked: there is no Chromium on PATH; install one"],
    );
}

#[test]
fn the_next_browser_is_tried_and_a_failure_shows_its_cause() {
    use std::os::unix::fs::PermissionsExt;
    let steps = step("S01", "/", &[], "the page shows \"Orders\".");
    let (folder, shop) =
        (project("roles: [anonymous]", &steps, json!({})), site(|_, _| html(200, "Orders")));
    let path = std::env::var("PATH").unwrap();
    let script = |name: &str, text: &str| {
        folder.write(name, format!("#!/bin/sh\n{text}\n"));
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    };
    script("bin/chromium", "printf '[1:FATAL] No usable sandbox!\\n#0 0x55\\n' >&2; exit 1");
    script("bin/chromium-browser", &format!("PATH='{path}' exec chromium \"$@\""));
    let long = "long/".repeat(30);
    folder.write(&format!("{long}file"), "");
    let path = format!("{}:{path}", folder.path("bin").display());
    assert_cells(
        command(&folder, &shop).env("PATH", &path).env("TMPDIR", folder.path(&long)),
        &["passed"],
    );
    assert_cells(
        command(&folder, &shop).env("RUNBOOKS_BROWSER", "bin/chromium"),
        &["blocked: cannot start"],
    )
    .shows("No usable sandbox!");
}

#[test]
fn a_watch_keeps_the_browser_but_tries_a_made_up_user_in_each_round() {
    let shop = site(|_, _| html(200, "Orders"));
    let steps = step("S01", "/first", &[], r#"the page shows "Orders"."#);
    let folder = project("roles: [admin, viewer]", &steps, json!({}));
    let log = fs::File::create(folder.path("log")).unwrap();
    let mut watch = command(&folder, &shop);
    let mut watch = watch.arg("--watch").stdout(log).stderr(Stdio::null()).spawn().unwrap();
    let made_up_users =
        || shop.seen().iter().filter(|it| it.text().starts_with("n=nobody")).count();
    let wait_for_round = |n| wait_until(|| folder.read("log").matches("\"warnings\"").count() == n);
    wait_for_round(1);
    let in_first_round = made_up_users();
    folder.edit("docs/runbooks/shop/flow.md", "/first", "/second");
    wait_for_round(2);
    watch.kill().and_then(|()| watch.wait()).unwrap();
    assert_eq!((in_first_round, made_up_users()), (1, 2));
}
