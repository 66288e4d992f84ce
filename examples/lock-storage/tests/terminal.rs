//! The program at a real pseudo-terminal.
#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use runbook_playbook::{Evidence, Registry};
use runbook_tests::{Folder, Run, Session, open_terminal};

const PLAYBOOK: &str = "playbooks/lock-public-storage/playbook.yaml";
const FILES: [&str; 3] = ["data/a.txt", "data/deep/b.txt", "outside.txt"];
const UNTOUCHED: [u32; 3] = [0o644, 0o755, 0o644];
const LOCKED: [u32; 3] = [0o640, 0o750, 0o644];

fn package() -> Folder {
    let folder = Folder::empty();
    for file in ["agent.yaml", PLAYBOOK, "playbooks/revoke-public-grant/playbook.yaml"] {
        folder.write(file, fs::read(format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap());
    }
    for (file, mode) in FILES.into_iter().zip(UNTOUCHED) {
        set_mode(folder.write(file, "text"), file, mode);
    }
    std::os::unix::fs::symlink("../outside.txt", folder.path("data/link")).unwrap();
    folder
}

fn set_mode(folder: &Folder, file: &str, mode: u32) {
    fs::set_permissions(folder.path(file), Permissions::from_mode(mode)).unwrap();
}

fn modes(folder: &Folder) -> [u32; 3] {
    FILES.map(|file| folder.path(file).metadata().unwrap().permissions().mode() & 0o777)
}

fn program(folder: &Folder) -> Command {
    let mut command = folder.command(env!("CARGO_BIN_EXE_lock-storage"));
    command
        .arg("data")
        .env("AGENT", folder.root())
        .env("USER", "someone-else")
        .env("LOGNAME", "someone-else");
    command
}

fn evidence(folder: &Folder) -> Evidence {
    Evidence::read(Registry::at(folder.path(".playbooks")).journals().unwrap().pop().unwrap())
        .unwrap()
}

#[test]
fn a_yes_after_seeing_the_plan_locks_the_files_and_is_on_record() {
    let folder = package();
    let mut session = Session::start(program(&folder), "");
    for shown in [
        "Targets:\r\n  data\r\n",
        r#""data/deep/b.txt": "755""#,
        "Blast radius: no restart, no downtime, reversible",
    ] {
        assert!(session.screen.contains(shown), "{}", session.screen);
    }
    assert_eq!(modes(&folder), UNTOUCHED);
    assert_eq!(session.type_in("yes\n").ends("lock_public_storage succeeded"), Some(0));
    assert_eq!(modes(&folder), LOCKED);
    let user = Command::new("id").arg("-un").run().stdout;
    assert_eq!(evidence(&folder).approval.unwrap().by, user.trim());
}

#[test]
fn nothing_but_a_whole_yes_typed_after_the_question_approves() {
    // The last two are Ctrl-D, which ends the input.
    for (early, answer) in [
        ("", "no\n"),
        ("", "\n"),
        ("", "y\n"),
        ("", "yes no\n"),
        ("yes\n", "\n"),
        ("", "\u{4}"),
        ("", "yes\u{4}\u{4}"),
    ] {
        let folder = package();
        assert_eq!(
            Session::start(program(&folder), early).type_in(answer).ends("not approved"),
            Some(1)
        );
        assert_eq!((modes(&folder), evidence(&folder).writes().count()), (UNTOUCHED, 0));
    }
}

#[test]
fn with_no_terminal_to_type_at_or_to_read_from_nothing_is_written() {
    let folder = package();
    let yes = || File::open(folder.write("yes", "yes\ndata\n").path("yes")).unwrap();
    let (mut keys, own) = open_terminal();
    keys.write_all(b"yes\n").unwrap();
    let mut pipe = Command::new("yes").arg("yes").stdout(Stdio::piped()).spawn().unwrap();
    for input in [Stdio::null(), yes().into(), pipe.stdout.take().unwrap().into(), own.into()] {
        let variables = ["CI", "YES", "FORCE", "RUNBOOKS_APPROVE"].map(|name| (name, "yes"));
        program(&folder).stdin(input).envs(variables).run().exited(1).shows("there is no terminal");
        assert_eq!(modes(&folder), UNTOUCHED);
    }
    pipe.wait().unwrap();
}

#[test]
fn a_destructive_playbook_also_needs_its_target_typed() {
    for (typed, expected, code) in [
        ("date\n", UNTOUCHED, 1),
        ("yes\n", UNTOUCHED, 1),
        ("DATA\n", UNTOUCHED, 1),
        ("data\n", LOCKED, 0),
    ] {
        let folder = package();
        folder.edit(PLAYBOOK, "safety_class: remediation", "safety_class: destructive");
        let mut session = Session::start(program(&folder), "");
        assert_eq!(
            session
                .type_in("yes\n")
                .wait_for("Type target 1 of 1: ")
                .type_in(typed)
                .ends("Evidence: "),
            Some(code)
        );
        assert_eq!(modes(&folder), expected);
    }
}

#[test]
fn a_yes_does_not_cover_a_plan_or_a_target_that_changed_while_the_person_was_reading() {
    let changes: [fn(&Folder); 3] = [
        |folder| set_mode(folder.write("data/new.txt", ""), "data/new.txt", 0o644),
        |folder| _ = folder.edit(PLAYBOOK, "[delete_file]", "[]"),
        |folder| _ = folder.edit("agent.yaml", "can_trigger: true", "can_trigger: false"),
    ];
    for change in changes {
        let folder = package();
        let mut session = Session::start(program(&folder), "");
        change(&folder);
        assert_eq!(session.type_in("yes\n").ends("is no longer what was approved"), Some(1));
        assert_eq!(modes(&folder), UNTOUCHED);
    }
}
