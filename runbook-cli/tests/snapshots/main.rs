//! What `runbook run` and `runbook record` print and write, pinned for each kind of failure.

// Some tests need Unix or Linux, and leave their imports and helpers unused elsewhere.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod claims;
mod connection;
mod flow;
mod matching;
mod names;
mod openapi;
mod recording;
mod runs;
mod setup;
mod sign_in;

use runbook_tests::{Folder, Mock, Output, Reply, Run, Seen, Snapshot, reply};

const PROGRAM: &str = env!("CARGO_BIN_EXE_runbook");
const ADMIN: &str = "roles: [admin]";
const BOTH: &str = "roles: [admin, viewer]";
const ORDER: &str = r#"{"id":7,"status":"open","total":12.5,"gift":null,"tags":["a","b"],"buyer":{"name":"Ann"},"lines":[{"sku":"tea"},{"sku":"cake"}]}"#;

/// `/order` gives [`ORDER`], and a path such as `/404` or `/404/x` gives that status.
fn shop(seen: &Seen) -> Reply {
    let first_segment = seen.line.split(['/', '?']).nth(1).unwrap();
    match first_segment.parse() {
        Ok(403 | 404) | Err(_) if seen.is_made_up() => reply(401, ""),
        Ok(status) => reply(status, r#"{"error":"no"}"#),
        Err(_) => reply(200, ORDER).header("ETag: \"v1\"").header("X-Count: 3"),
    }
}

fn runbook(folder: &Folder, arguments: &[&str]) -> Output {
    folder.command(PROGRAM).args(arguments).run()
}

/// A project whose one runbook is `shop.flow`.
fn project(keys: &str, body: &str) -> Folder {
    let folder = Folder::project();
    folder.runbook("shop.flow", keys, body);
    folder
}

/// `runbook run`, one pass at a time, so that the order of the output is fixed.
fn run(folder: &Folder, url: &str, arguments: &[&str]) -> Output {
    runbook(folder, &[&["run", "--jobs", "1", "--base-url", url], arguments].concat())
}

/// The terminal output and the JUnit file of one run, and the JSON of a second.
fn all_formats_of(folder: &Folder, run: impl Fn(&[&str]) -> Output) -> Snapshot {
    let mut snapshot = Snapshot::default();
    snapshot.output("runbook run", &run(&["--junit", "junit.xml"]));
    snapshot.section("junit.xml", &folder.read("junit.xml"));
    snapshot.output("the same with --json", &run(&["--json"]));
    snapshot
}

/// [`all_formats_of`] a run against the [`shop`].
fn all_formats(folder: &Folder, arguments: &[&str]) -> Snapshot {
    let mock = Mock::new(shop);
    all_formats_of(folder, |format| run(folder, &mock.url, &[arguments, format].concat()))
}

/// The state and the messages of each cell of a `--json` run, without the exchange under them.
fn messages(output: &Output) -> String {
    let json = output.json();
    let mut text = String::new();
    let cells = json["runbooks"][0]["cells"].as_array().unwrap();
    assert!(!cells.is_empty(), "{}", output.all());
    for cell in cells {
        text +=
            &format!("{}: {}\n", cell["test"].as_str().unwrap(), cell["state"].as_str().unwrap());
        let detail = cell["detail"].as_str().unwrap_or_default();
        for line in detail.lines() {
            if ["request ", "blocks ", "rerun "].iter().any(|label| line.starts_with(label)) {
                break;
            }
            if !line.is_empty() {
                text += &format!("{line}\n");
            }
        }
    }
    format!("{text}{}\n", output.stderr)
}

/// The [`messages`] of each titled runbook body, run alone against `answer`.
fn table(answer: fn(&Seen) -> Reply, rows: &[(&str, String)]) -> Snapshot {
    let (mock, mut snapshot) = (Mock::new(answer), Snapshot::default());
    for (title, body) in rows {
        snapshot.section(title, &messages(&run(&project(ADMIN, body), &mock.url, &["--json"])));
    }
    snapshot
}

fn json_block(json: &str) -> String {
    format!("\n\n```json\n{json}\n```\n\n")
}

/// A bullet of Preconditions or Cleanup. `after` follows its request.
fn bullet(text: &str, request: &str, after: &str) -> String {
    let blocks = format!("```http\n{request}\n```{after}");
    format!("- {text}\n\n  {}\n\n", blocks.trim_end().replace('\n', "\n  "))
}
