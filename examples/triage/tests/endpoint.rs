//! The program against an endpoint that counts its requests.

use runbook_tests::{Folder, Mock, Output, Run, reply};
use serde_json::json;

const KEY: &str = "sk-zq9-0123456789";

fn triage(folder: &Folder, mock: &Mock, variables: &[(&str, &str)]) -> Output {
    let mut command = folder.command(env!("CARGO_BIN_EXE_triage"));
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tickets/crash.txt"));
    command.env_remove("CI").env("RUNBOOKS_RECORDINGS", folder.path("recordings"));
    command
        .env("OPENAI_BASE_URL", &mock.url)
        .env("OPENAI_API_KEY", KEY)
        .env("NO_PROXY", "127.0.0.1");
    command.envs(variables.iter().copied()).run()
}

/// It is unsure at first, and repeats the key that it was sent.
fn endpoint() -> Mock {
    Mock::new(|seen| {
        let unsure = format!("Sorry, {}?", seen.header("authorization").unwrap());
        let content = if seen.text().contains("Sorry") { "error" } else { &unsure };
        reply(200, json!({ "choices": [{ "message": { "content": content } }] }).to_string())
    })
}

#[test]
fn a_second_run_makes_no_call_and_gives_the_same_output() {
    let (folder, mock) = (Folder::empty(), endpoint());
    let first = triage(&folder, &mock, &[]);
    first.succeeded().shows(r#"{"queue":"engineering","urgent":true}"#).shows("turn-1");
    assert_eq!(mock.lines(), ["POST /chat/completions"; 2]);

    for variables in [&[][..], &[("CI", "true")]] {
        assert_eq!(
            triage(&folder, &mock, variables).succeeded().shows("replayed").stdout,
            first.stdout
        );
    }
    assert_eq!(mock.lines().len(), 2);
    for file in folder.files("recordings") {
        assert!(!folder.read(&format!("recordings/{file}")).contains("zq9"), "{file}");
    }

    triage(&folder, &mock, &[("TRIAGE_MODEL", "another")]).succeeded();
    triage(&folder, &mock, &[("RUNBOOKS_CACHE", "off")]).succeeded();
    triage(&folder, &mock, &[("RUNBOOKS_CACHE", "from:model")]).succeeded();
    assert_eq!(mock.lines().len(), 8);

    // The processes of one nextest run record a call anew only once.
    for _ in 0..2 {
        let variables = [("RUNBOOKS_CACHE", "from:model"), ("NEXTEST_RUN_ID", "one")];
        triage(&folder, &mock, &variables).succeeded();
        assert_eq!(mock.lines().len(), 10);
    }
}

#[test]
fn in_ci_a_missing_recording_fails_and_makes_no_call() {
    let (folder, mock) = (Folder::empty(), endpoint());
    triage(&folder, &mock, &[]).succeeded();
    let turn = folder.files("recordings").into_iter().find(|file| file.contains("turn-1")).unwrap();
    std::fs::remove_file(folder.path("recordings").join(&turn)).unwrap();
    triage(&folder, &mock, &[("CI", "true")])
        .exited(1)
        .shows("there is no recording of this call")
        .shows(&turn);
    triage(&folder, &mock, &[("RUNBOOKS_CACHE", "replai")])
        .exited(1)
        .shows("must be record, replay, off or");
    assert_eq!(mock.lines().len(), 2);
}

#[test]
fn outside_cargo_nothing_is_stored_unless_a_folder_is_named() {
    let (folder, mock) = (Folder::empty(), endpoint());
    for _ in 0..2 {
        triage(&folder, &mock, &[("RUNBOOKS_RECORDINGS", ""), ("CARGO_MANIFEST_DIR", "")])
            .succeeded();
    }
    assert_eq!((mock.lines().len(), folder.files("")), (4, Vec::new()));
}
