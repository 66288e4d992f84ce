//! Playbooks of YAML alone, at a terminal.
#![cfg(unix)]

use std::process::Command;

use runbook_tests::{Session, wait_until};

use crate::*;

const ID: &str = "data.edit";
const FILE: &str = "playbooks/data.edit.yaml";

/// Two writes, each to a file of its own, and then a runbook.
const STEPS: &str = r#"tools:
  - { name: cat, class: file_read, command: [cat, --, "{path}"] }
  - { name: put, class: file_write, command: [tee, --, "{path}"], stdin_from: text }
  - name: slow
    class: file_write
    command: [sh, -c, 'echo new > b; until [ -e go ]; do sleep 0.02; done']
steps:
  - { step_id: old_a, type: read, tool: cat, arguments: { path: "{target}" } }
  - { step_id: old_b, type: read, tool: cat, arguments: { path: b } }
  - { step_id: first, type: write, tool: put, arguments: { path: "{target}", text: new }, rollback_step: undo_first }
  - { step_id: second, type: write, tool: put, arguments: { path: b, text: new }, depends_on: first, rollback_step: undo_second }
  - { step_id: check, type: read, verify: shop.flow, on_failure: rollback }
  - { step_id: undo_first, type: write, tool: put, arguments: { path: "{target}", text: "{old_a}" }, is_rollback: true }
  - { step_id: undo_second, type: write, tool: put, arguments: { path: b, text: "{old_b}" }, is_rollback: true }
"#;
const OLD: [&str; 2] = ["old a\n\n", ""];

struct Package {
    folder: Folder,
    /// It answers 500 once `a` has been written.
    app: Mock,
}

impl Package {
    fn new() -> Self {
        let folder = Folder::project();
        runbook(&folder, &["playbook", "new", ID]).succeeded();
        let skeleton = folder.read(FILE);
        let steps = skeleton.find("\ntools:").unwrap() + 1..skeleton.find("policy:").unwrap();
        folder.edit(FILE, &skeleton[steps], STEPS).write("a", OLD[0]).write("b", OLD[1]);
        folder.runbook("shop.flow", "roles: [admin]", &step("S01", "GET /health", "200."));
        let file = folder.path("a");
        let app = Mock::new(move |_| {
            reply(if std::fs::read(&file).unwrap() == b"new" { 500 } else { 200 }, "")
        });
        Self { folder, app }
    }

    /// The second write goes on until there is a file `go`.
    fn slow() -> Self {
        let package = Self::new();
        package.folder.edit(FILE, "tool: put, arguments: { path: b, text: new }", "tool: slow");
        package
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.folder.command(PROGRAM);
        command.arg("playbook").args(arguments).env("RUNBOOKS_BASE_URL", &self.app.url);
        command
    }

    fn ask(&self) -> Session {
        Session::start(self.command(&["run", ID, "a"]), "")
    }

    fn start_slow_write(&self) -> Session {
        let mut session = self.ask();
        session.type_in("yes\n");
        wait_until(|| self.files()[1] == "new\n");
        session
    }

    fn files(&self) -> [String; 2] {
        ["a", "b"].map(|file| self.folder.read(file))
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_new_playbook_runs_as_it_is_and_joins_any_list_of_its_agent() {
    let folder = Folder::empty();
    runbook(&folder, &["playbook", "new", ID]).succeeded();
    runbook(&folder, &["playbook", "new", ID]).exited(2).shows("exists already");
    runbook(&folder, &["playbook", "new", "../x.y"]).exited(2).shows("domain.name");
    folder.write(
        "agent.yaml",
        format!("\u{feff}{}", folder.read("agent.yaml").replace('\n', "\r\n")),
    );
    runbook(&folder, &["playbook", "new", "data.two"]).succeeded();
    folder.write(
        "agent.yaml",
        "playbooks: { can_trigger: true, owned_playbook_ids: [data.edit, data.two] }",
    );
    runbook(&folder, &["playbook", "new", "nowhere.three"]).exited(2).shows("there is no domain");
    runbook(&folder, &["playbook", "new", "data.three"]).succeeded();
    runbook(&folder, &["playbook", "validate"]).succeeded().shows("3 playbooks");

    let mut command = folder.write("it's", "").command(PROGRAM);
    command.args(["playbook", "run", ID, "it's"]);
    let mut session = Session::start(command, "");
    assert_eq!(
        session.shows(r"$ chmod -- go-rwx 'it'\''s'").type_in("yes\n").ends("succeeded"),
        Some(0)
    );
    folder.command("stat").args(["-c%a", "it's"]).run().shows("600");

    // A link's own mode is 777, which a rollback must not give to its file.
    folder.command("ln").args(["-s", "it's", "link"]).run().succeeded();
    let mut command = folder.command(PROGRAM);
    command.args(["playbook", "run", ID, "link"]);
    Session::start(command, "").shows("$ chmod -- 600 link").type_in("yes\n").ends("succeeded");
}

#[test]
fn a_runbook_that_fails_after_the_writes_rolls_them_back_the_last_first_and_byte_for_byte() {
    let package = Package::new();
    let mut session = package.ask();
    session.shows("shop.flow before the approval: passed").shows("$ tee -- a\n      | new");
    assert_eq!(session.type_in("yes\n").ends("data.edit rolled back"), Some(1));
    assert_eq!(package.files(), OLD);
    let evidence = package.command(&["evidence", "last", "--json"]).run().json();
    let writes =
        evidence["calls"].as_array().unwrap().iter().filter(|call| call["access"] == "write");
    assert_eq!(
        Vec::from_iter(writes.map(|call| &call["step"])),
        ["first", "second", "undo_second", "undo_first"]
    );
    package
        .command(&["evidence", "last"])
        .run()
        .shows("after the writes: FAILED")
        .shows("S01 Step as admin failed");
    package.command(&["rollback", "last"]).run().exited(2).shows("none of its writes remains");
}

#[test]
fn writes_that_remain_are_named_and_a_later_rollback_undoes_them_under_its_own_approval() {
    let package = Package::new();
    package.folder.edit(FILE, "on_failure: rollback", "depends_on: second");
    let mut session = package.ask();
    assert_eq!(session.type_in("yes\n").ends("runbook playbook rollback"), Some(1));
    session.shows("Writes that remain:\n  first: put").shows("\n  second: put");
    let run = package.command(&["evidence", "last", "--json"]).run().json()["run"].clone();
    let rollback = || package.command(&["rollback", run.as_str().unwrap()]);

    rollback().current_dir(package.folder.path("docs")).run().exited(2).shows("run this in");
    let mut session = Session::start(rollback(), "");
    package.folder.write("b", "another's");
    assert_eq!(session.type_in("yes\n").ends("no longer what was approved"), Some(1));
    assert_eq!(
        Session::start(rollback(), "").type_in("yes\n").ends("data.edit rolled back"),
        Some(0)
    );
    assert_eq!(package.files(), OLD);
}

#[test]
fn a_rollback_never_writes_a_mask_in_the_place_of_a_secret() {
    let package = Package::new();
    package.folder.edit(FILE, ", on_failure: rollback", "").write("a", "password: zq9Pass9word\n");
    let mut session = package.ask();
    assert_eq!(session.type_in("yes\n").ends("data.edit failed"), Some(1));
    package.command(&["rollback", "last"]).run().exited(1).shows("it held a secret");
    let journals = package.folder.files(".playbooks/evidence");
    // Version 1 did not mark such an output.
    let first = format!(".playbooks/evidence/{}", journals.iter().min().unwrap());
    let old = package.folder.read(&first).replace(r#"{"version":2"#, r#"{"version":1"#);
    package.folder.write(&first, old.replace(r#","masked":true"#, ""));
    package.command(&["rollback", &first]).run().exited(1).shows("it held a secret");
    let all = String::from_iter(
        journals.iter().map(|it| package.folder.read(&format!(".playbooks/evidence/{it}"))),
    );
    assert!(!(all + &session.screen).contains("zq9") && package.files()[0] == "new");
}

#[test]
fn ctrl_c_and_waiting_for_another_run_say_what_is_happening() {
    let package = Package::slow();
    let mut waiting = package.ask();
    let mut running = package.start_slow_write();
    waiting.type_in("yes\n").wait_for("Waiting for another run to end: 20");
    assert_eq!(waiting.signal("INT").ends("No write tool was called"), Some(130));
    running.signal("INT").wait_for("no further step starts");
    package.folder.write("go", "");
    assert_eq!(running.wait_for("it was interrupted").ends("Writes that remain"), Some(130));
}

#[test]
fn a_run_that_was_killed_in_a_write_is_undone_but_not_called_rolled_back() {
    let package = Package::slow();
    let mut session = package.start_slow_write();
    assert_eq!(
        session.signal("INT").wait_for("no further step").signal("INT").ends("left unfinished"),
        Some(130)
    );
    let mut session = Session::start(package.command(&["rollback", "last"]), "");
    session.shows("is UNKNOWN").type_in("yes\n");
    assert_eq!(session.ends("the effect of `second` is unknown"), Some(1));
    assert_eq!(package.files(), OLD);
}

#[test]
fn a_runbook_that_writes_is_refused_unless_declared_and_then_waits_for_the_yes() {
    let package = Package::new();
    package.folder.runbook("shop.flow", "roles: [admin]", &step("S01", "POST /orders", "200."));
    package
        .command(&["validate"])
        .run()
        .exited(1)
        .shows("may write, with POST at docs/runbooks/shop/flow.md:");
    package.folder.edit(FILE, "on_failure: rollback", "runbook_writes: true, depends_on: second");
    let mut session = package.ask();
    session.shows("The runbook of check WRITES");
    assert!(package.app.lines().is_empty());
    assert_eq!(session.type_in("yes\n").ends("did not pass"), Some(1));
    assert_eq!(package.app.lines(), ["POST /orders"]);
}

#[test]
fn validate_names_each_mistake_in_tools_and_arguments() {
    let package = Package::new();
    let good = package.folder.read(FILE);
    for (old, new, why) in [
        ("shop.flow", "shop.flwo", "the runbook `shop.flwo` cannot run"),
        ("tool: cat", "tool: kat", "choose from cat, put"),
        ("type: read, tool: cat", "type: read, tool: put", "is a write tool"),
        ("{ path: b }", "{ file: b }", "needs `path`"),
        ("{old_b}", "{old_c}", "which is not a step"),
        ("{old_b}", "{second}", "the approver must see each command"),
        ("{ path: b }", "{ path: \"{old_a}\" }", "add `old_a` to `depends_on`"),
        ("[cat, --, \"{path}\"]", "[sh, -c, \"cat {path}\"]", "into a shell's script"),
        ("[cat, --, \"{path}\"]", "cat a", "must be a list"),
        ("stdin_from: text", "stdin: \"{path}\"", "is never filled in"),
        ("class: file_read, c", "class: other, c", "is not a class that `tool_access` lists"),
        (", rollback_step: undo_first", "", "give `first` a `rollback_step`"),
        ("on_failure: rollback", "runbook_writes: true", "needs a write step in `depends_on`"),
    ] {
        package.folder.write(FILE, good.replacen(old, new, 1));
        package.command(&["validate"]).run().exited(1).shows(why).shows("data.edit.yaml:");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_whose_journal_is_full_stops_and_can_be_rolled_back_later() {
    let package = Package::new();
    // The first write's output does not fit under the limit, and then nothing more does.
    let noisy = "[sh, -c, 'cat > a; seq 100000']";
    package.folder.edit(
        FILE,
        "steps:",
        &format!(
            "  - {{ name: noisy, class: file_write, command: {noisy}, stdin_from: text }}\nsteps:"
        ),
    );
    package.folder.edit(
        FILE,
        "tool: put, arguments: { path: \"{target}\", text: new }",
        "tool: noisy, arguments: { text: new }",
    );
    let mut limited = package.folder.command("sh");
    limited.args([
        "-c",
        r#"trap '' XFSZ; ulimit -f 200; exec "$@""#,
        "sh",
        PROGRAM,
        "playbook",
        "run",
        ID,
        "a",
    ]);
    limited.env("RUNBOOKS_BASE_URL", &package.app.url);
    let code = Session::start(limited, "").type_in("yes\n").ends("runbook playbook rollback 20");
    assert_eq!((code, package.files()), (Some(2), ["new".into(), OLD[1].into()]));
    let mut session = Session::start(package.command(&["rollback", "last"]), "");
    assert_eq!(session.type_in("yes\n").ends("data.edit rolled back"), Some(0));
    assert_eq!(package.files(), OLD);
}
