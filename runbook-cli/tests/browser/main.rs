//! Ui runbooks and the report, in Chromium, against pages on loopback.

mod faults;
mod honest;
mod lifetime;
mod mocked;
mod phrases;
mod report;
mod snapshots;
mod widgets;

use std::collections::BTreeMap;
use std::process::Command;

use runbook_tests::{Folder, Mock, Output, Reply, Run, Seen, reply, runbook};
use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_runbook");
const PASSWORD: &str = "open-5esame";

/// A project whose one runbook is `shop.flow`. `more` adds to the top of the config.
fn project(keys: &str, steps: &str, more: Value) -> Folder {
    let folder = Folder::project();
    let account =
        |name| json!({ "emailEnv": name, "passwordEnv": "PASSWORD", "loginPath": "/login" });
    let mut config = json!({
        "version": 1,
        "stack": "fullstack",
        "roles": { "enabled": true },
        "accounts": { "admin": account("ADMIN"), "viewer": account("VIEWER") },
        "viewports": { "desktop": { "width": 1280, "height": 800 }, "mobile": { "width": 390, "height": 844 } },
        "harness": { "browser": { "timeoutSeconds": 2 } },
    });
    config.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    folder
        .write("docs/runbooks/runbooks.config.json", config.to_string())
        .write(".env.local", format!("ADMIN=admin\nVIEWER=viewer\nPASSWORD={PASSWORD}\n"))
        .write(
            "docs/runbooks/shop/flow.md",
            runbook("shop.flow", keys, steps).replace("surface: api", "surface: ui"),
        );
    folder
}

/// `head` is the step's id, and then any fields.
fn step(head: &str, page: &str, actions: &[&str], expected: &str) -> String {
    let (id, fields) = head.split_once(' ').unwrap_or((head, ""));
    let actions: String =
        actions.iter().zip(1..).map(|(action, n)| format!("{n}. {action}\n")).collect();
    let actions = if actions.is_empty() { actions } else { format!("Actions:\n{actions}") };
    format!("### {id}. Step\n\n{fields}\nPage: {page}\n{actions}Expected: {expected}\n\n")
}

fn html(status: u16, body: &str) -> Reply {
    reply(status, format!("<!doctype html>{body}")).header("Content-Type: text/html; charset=utf-8")
}

/// A site with a sign-in form. `page` gets the path and the role.
fn site(page: impl Fn(&str, &str) -> Reply + Send + Sync + 'static) -> Mock {
    Mock::new(move |seen: &Seen| match seen.line.as_str() {
        "GET /login" => html(
            200,
            "<form method=post><label>Name <input name=n></label><input name=p type=password><button>Go</button></form>",
        ),
        "POST /login" => match seen
            .text()
            .strip_prefix("n=")
            .and_then(|rest| rest.strip_suffix(&format!("&p={PASSWORD}")))
        {
            Some(name) => html(200, "Welcome").header(&format!("Set-Cookie: role={name}")),
            None => reply(303, "").header("Location: /login"),
        },
        line => {
            let role = seen.header("cookie").map_or("anonymous", |cookie| &cookie["role=".len()..]);
            page(line.split_once(' ').unwrap().1, role)
        }
    })
}

fn command(folder: &Folder, site: &Mock) -> Command {
    let mut command = folder.command(PROGRAM);
    command.args(["run", "--json", "--base-url", &site.url]);
    command
}

/// Each cell as `S01 role@viewport`, with `state: seen`.
#[track_caller]
fn cells(output: &Output) -> BTreeMap<String, String> {
    let json = output.json();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let cells = json["runbooks"][0]["cells"].as_array().unwrap().iter().map(|cell| {
        let key =
            format!("{} {}@{}", text(&cell["step"]), text(&cell["role"]), text(&cell["viewport"]));
        (
            key.trim_end_matches('@').to_owned(),
            format!("{}: {}", text(&cell["state"]), text(&cell["seen"])),
        )
    });
    cells.collect()
}

/// Each cell must start with the text given for it.
#[track_caller]
fn assert_cells(command: &mut Command, expected: &[&str]) -> Output {
    let output = command.run();
    let cells = cells(&output);
    let wrong: Vec<_> = cells
        .iter()
        .zip(expected)
        .filter(|((_, cell), start)| !cell.starts_with(**start))
        .collect();
    assert!(wrong.is_empty() && cells.len() == expected.len(), "{wrong:#?}\n{}", output.stderr);
    output
}

/// Each case is a page, its Actions, a check, and how the cell starts. `/slow` answers after 2.5 s.
#[track_caller]
fn assert_cases(cases: &[[&'static str; 4]]) {
    let pages: Vec<_> = cases.iter().map(|case| case[0]).collect();
    let shop = site(move |path, _| match path {
        "/slow" => reply(200, "").after(2500),
        "/next" => html(200, "The next page").after(100),
        _ => path[1..].parse().map_or_else(|_| html(404, ""), |n: usize| html(200, pages[n])),
    });
    let mut steps = String::new();
    for (n, [_, actions, check, _]) in cases.iter().enumerate() {
        let actions = Some(*actions).filter(|text| !text.is_empty());
        steps += &step(&format!("S{n:02}"), &format!("/{n}"), actions.as_slice(), check);
    }
    let harness = json!({ "harness": { "browser": { "timeoutSeconds": 1 } } });
    let expected: Vec<_> = cases.iter().map(|case| case[3]).collect();
    assert_cells(&mut command(&project("roles: [anonymous]", &steps, harness), &shop), &expected);
}
