//! The `runbook` command, on projects in temporary folders and servers on loopback.

// Some tests need Unix or Linux, and leave their imports and helpers unused elsewhere.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod accept;
mod accidents;
mod affected;
mod app_output;
mod claims;
mod cookies;
mod coverage;
mod denials;
mod diff;
mod dotenv;
mod edits;
mod encodings;
mod endings;
mod failed;
mod false_passes;
mod given;
mod import;
mod includes;
mod junit;
mod listing;
mod misplaced;
mod mutate;
mod names;
mod openapi;
mod outbound;
mod overload;
mod phrases;
mod playbook_runs;
mod playbooks;
mod probes;
mod recording;
mod redirects;
mod requests;
mod role_groups;
mod rows;
mod running;
mod secrets;
mod setup;
mod sign_in;
mod sign_up;
mod starting;
mod test_code;
mod tls;
mod waiting;
mod waivers;
mod watch;
mod wire;
mod workspace;

use runbook_tests::{Folder, Mock, Output, Run, reply, step};

const PROGRAM: &str = env!("CARGO_BIN_EXE_runbook");

fn runbook(folder: &Folder, arguments: &[&str]) -> Output {
    folder.command(PROGRAM).args(arguments).run()
}

/// The cells of a run, as `state: seen`.
#[track_caller]
fn cells(output: &Output) -> Vec<String> {
    let json = output.json();
    let cells = json["runbooks"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|runbook| runbook["cells"].as_array().unwrap());
    cells
        .map(|cell| {
            format!("{}: {}", cell["state"].as_str().unwrap(), cell["seen"].as_str().unwrap())
        })
        .collect()
}

/// Runs `body` as the runbook `shop.flow`, for admin alone.
fn run(body: &str, mock: &Mock) -> Output {
    run_in(Folder::project().runbook("shop.flow", "roles: [admin]", body), mock, &["--json"])
}

fn run_in(folder: &Folder, mock: &Mock, arguments: &[&str]) -> Output {
    folder.command(PROGRAM).args(["run", "--base-url", &mock.url]).args(arguments).run()
}

/// Each cell must start with the text given for it.
#[track_caller]
fn assert_cells(output: &Output, expected: &[&str]) {
    let cells = cells(output);
    assert_eq!(cells.len(), expected.len(), "{}", output.all());
    for (index, (cell, start)) in cells.iter().zip(expected).enumerate() {
        assert!(cell.starts_with(start), "cell {index} is {cell:?}, not {start:?}");
    }
}

/// Each row is what follows `Expected: 200.`, the body of the reply, and how the cell starts.
#[track_caller]
fn assert_rows(rows: &[(impl AsRef<str>, &str, &str)]) {
    let bodies: Vec<String> = rows.iter().map(|row| row.1.to_owned()).collect();
    let mock = Mock::new(move |seen| {
        reply(200, bodies[seen.line[5..].parse::<usize>().unwrap()].as_str())
    });
    let steps = rows.iter().enumerate().map(|(n, row)| {
        step(&format!("S{n:02}"), &format!("GET /{n}"), &format!("200.\n\n{}", row.0.as_ref()))
    });
    assert_cells(
        &run(&steps.collect::<String>(), &mock),
        &rows.iter().map(|row| row.2).collect::<Vec<_>>(),
    );
}

fn block(json: &str) -> String {
    format!("```json\n{json}\n```\n\n")
}

/// A bullet of Preconditions or Cleanup.
fn setup_bullet(text: &str, request: &str, json: &str) -> String {
    let blocks = format!(
        "```http\n{request}\n```\n\n{}",
        if json.is_empty() { String::new() } else { block(json) }
    );
    format!("- {text}\n\n  {}\n\n", blocks.trim_end().replace('\n', "\n  "))
}
