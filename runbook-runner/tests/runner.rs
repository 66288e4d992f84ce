//! The runner as a library: several runs in one process, and the events of each.

#![cfg(unix)]

use std::num::NonZeroUsize;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use runbook_format::{Project, RunbookId};
use runbook_runner::{Cancel, Event, Harness, LoadedRunbook, Module, Runner, Selection, Settings};
use runbook_tests::{Folder, Mock, Run, reply, step, wait_until};
use serde_json::json;

const CLEANUP: &str = "## Cleanup\n\n- Empty the basket:\n\n  ```http\n  DELETE /basket\n  ```\n";

fn describe(event: &Event) -> String {
    match event {
        Event::RunStarted { passes, cells } => format!("run of {passes} passes and {cells} cells"),
        Event::AppStarted { .. } => "app started".into(),
        Event::PassStarted(job) => format!("{} started", job.plan().key),
        Event::PassFinished(pass) => {
            let cells =
                pass.cells.iter().map(|cell| format!("{} {} {}", cell.step, cell.state, cell.seen));
            let cells: Vec<_> = cells.map(|cell| cell.trim().to_owned()).collect();
            format!("{} finished: {}", pass.job.plan().key, cells.join(", "))
        }
        Event::RunFinished { cancelled } => format!("run finished, cancelled: {cancelled}"),
    }
}

fn events(runner: &mut Runner, selection: &Selection, cancel: &Cancel) -> Vec<String> {
    let mut events = Vec::new();
    runner.run(selection.clone(), cancel, |event| events.push(describe(&event))).unwrap();
    events
}

#[test]
fn a_suite_runs_twice_against_one_start_of_the_app_and_a_third_run_is_cancelled() {
    let folder = Folder::project();
    // The command notes each start, and the mock below then listens on its port for it.
    let command = ["sh", "-c", "echo $$ {port} >> starts; exec sleep 600"];
    let sign_in = |role: &str| json!({ "login": format!("POST /login/{role}"), "token": "token" });
    let accounts = json!({ "admin": sign_in("admin"), "viewer": sign_in("viewer") });
    folder
        .configure(json!({ "app": { "command": command }, "signIn": accounts }))
        .write("starts", "");
    let steps = step("S01", "GET /first", "200.")
        + &step("S02 Parents: S01", "GET /second", "200.\n\n- viewer: denied. 403.");
    folder.runbook("shop.flow", "roles: [admin, viewer]", &(steps + CLEANUP));

    let project = Project::load(folder.root()).unwrap();
    let checked = project.read(&project.file_for(&RunbookId::new("shop.flow")));
    let loaded = Arc::new(LoadedRunbook::new(&project, checked, Module::default()).unwrap());
    let selection = Selection::new(&[loaded], |_, _, _| true);
    let settings = Settings { jobs: NonZeroUsize::new(1), ..Settings::default() };
    let mut runner = Runner::new(project, Harness::new(), settings).unwrap();

    let cancel_at_second_step = Arc::new(Mutex::new(None::<Cancel>));
    let (starts, cancel) = (folder.path("starts"), cancel_at_second_step.clone());
    let app = thread::spawn(move || {
        let read = || std::fs::read_to_string(&starts).unwrap();
        wait_until(|| read().ends_with('\n'));
        let port = read().split_whitespace().nth(1).unwrap().parse().unwrap();
        Mock::on_port(port, move |seen| match (seen.line.as_str(), &*cancel.lock().unwrap()) {
            ("GET /second", Some(cancel)) => {
                cancel.cancel();
                reply(200, "").after(60_000)
            }
            ("GET /second", None) if seen.who() == "viewer" => reply(403, ""),
            (line, _) => {
                let role = line.strip_prefix("POST /login/").unwrap_or_default();
                reply(200, json!({ "token": format!("{role}-t0k3n-51") }).to_string())
            }
        })
    });

    let mut expected = vec![
        "run of 2 passes and 4 cells",
        "app started",
        "admin started",
        "admin finished: S01 passed, S02 passed",
        "viewer started",
        "viewer finished: S01 passed, S02 passed",
        "run finished, cancelled: false",
    ];
    assert_eq!(events(&mut runner, &selection, &Cancel::new()), expected);
    expected.retain(|event| *event != "app started");
    assert_eq!(events(&mut runner, &selection, &Cancel::new()), expected);

    let (app, cancel) = (app.join().unwrap(), Cancel::new());
    let earlier = app.lines().len();
    *cancel_at_second_step.lock().unwrap() = Some(cancel.clone());
    assert_eq!(
        events(&mut runner, &selection, &cancel),
        [
            "run of 2 passes and 4 cells",
            "admin started",
            "admin finished: S01 passed, S02 blocked the run was interrupted",
            "viewer started",
            "viewer finished: S01 blocked the run was interrupted, S02 blocked the run was interrupted",
            "run finished, cancelled: true",
        ]
    );
    assert_eq!(
        app.lines()[earlier..],
        ["POST /login/admin", "GET /first", "GET /second", "DELETE /basket"]
    );

    let starts = folder.read("starts");
    assert_eq!(starts.lines().count(), 1);
    let probe = format!("kill -0 {}", starts.split(' ').next().unwrap());
    let is_alive = || Command::new("sh").args(["-c", &probe]).run().code == Some(0);
    assert!(is_alive());
    drop(runner);
    assert!(!is_alive());
    assert!(!folder.path(".runbooks").exists(), "a runner writes no results");
}
