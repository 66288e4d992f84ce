//! The calls that an app makes to its upstreams, where all passes share the app.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use runbook_tests::{Folder, Mock, Output, Reply, Run, Seen, reply, step, wait_until};
use serde_json::json;

use crate::{PROGRAM, assert_cells, block, runbook, setup_bullet};

const KEY: &str = "pay-k3y-77aa19";
const CHARGE: &str = "The app sends `POST /charges` to payments";
const UNEXPECTED: &str = "failed: the app sent POST /charges to payments, which nothing expects";

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The status and the body that the upstream gives. 503 if it hangs up, and 504 if it is silent.
fn call(port: u16, line: &str, body: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    if line.ends_with("/slow") {
        stream.set_read_timeout(Some(Duration::from_millis(200))).unwrap();
    }
    let kind = if body.contains('=') { "x-www-form-urlencoded" } else { "json" };
    let head = format!("Authorization: Bearer {KEY}\r\nContent-Type: application/{kind}");
    let request =
        format!("{line} HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    let _ = stream.write_all(request.as_bytes());
    let mut answer = String::new();
    match (stream.read_to_string(&mut answer), answer.split_once("\r\n\r\n")) {
        (_, Some((head, body))) => (head[9..12].parse().unwrap(), body.to_owned()),
        (Ok(_), None) => (503, String::new()),
        (Err(_), None) => (504, String::new()),
    }
}

/// An app that makes a call for each line of a request's body, such as `POST /charges {"n":1}`,
/// and replies as the last call was answered. A call after `later` follows the reply. A viewer is
/// refused, but only after the calls if the path is `/leaky`.
fn relay(port: u16, seen: &Seen) -> Reply {
    let refusal = match seen.who() {
        "admin" => None,
        "viewer" => Some(reply(403, "")),
        _ => return reply(401, ""),
    };
    let mut last = (200, String::new());
    for line in seen.text().lines().filter(|_| refusal.is_none() || seen.line == "POST /leaky") {
        let words: Vec<_> = line.trim_start_matches("later ").splitn(3, ' ').collect();
        let (target, body) = (words[..2].join(" "), words[2..].concat());
        let body = if body == "huge" { " ".repeat((16 << 20) + 1) } else { body };
        if line.starts_with("later ") {
            let pause = Duration::from_millis(if target.ends_with("/queued") { 700 } else { 5 });
            thread::spawn(move || {
                thread::sleep(pause);
                call(port, &target, &body)
            });
        } else {
            last = call(port, &target, &body);
        }
    }
    refusal.unwrap_or(reply(last.0, last.1))
}

/// A project whose app runs already, and calls `payments` on a fixed port.
struct Shop {
    folder: Folder,
    port: u16,
    app: Mock,
}

impl Shop {
    fn new(roles: &str, body: &str) -> Self {
        let (folder, port) = (Folder::project(), free_port());
        folder
            .configure(
                json!({ "upstreams": { "payments": { "urlEnv": "PAY_URL", "port": port } } }),
            )
            .runbook("shop.flow", &format!("roles: [{roles}]"), body);
        Self { folder, port, app: Mock::new(move |seen| relay(port, seen)) }
    }

    fn command(&self) -> Command {
        let mut command = self.folder.command(PROGRAM);
        command.args(["run", "--base-url", &self.app.url]);
        command.env("PAY_URL", format!("http://127.0.0.1:{}", self.port));
        command
    }

    fn run(&self) -> Output {
        self.command().arg("--json").run()
    }
}

/// A request that has the app make these calls.
fn making(calls: &str) -> String {
    format!("POST /relay\nContent-Type: text/plain\n\n{calls}")
}

/// Each row is the text above the request, the app's calls, `Expected:` and how the cell starts.
#[track_caller]
fn assert_steps(rows: &[(&str, &str, &str, &str)]) {
    let mut steps = String::new();
    for (index, (given, calls, expected, _)) in rows.iter().enumerate() {
        steps += &step(&format!("S{index:02} {given}"), &making(calls), expected);
    }
    assert_cells(&Shop::new("admin", &steps).run(), &Vec::from_iter(rows.iter().map(|row| row.3)));
}

#[test]
fn a_claim_counts_and_matches_the_calls() {
    let (one, two) = (r#"POST /charges {"n":1}"#, r#"POST /charges {"n":2}"#);
    let (same, both) = (&format!("{one}\n{one}"), &format!("{one}\n{two}"));
    let with = |n: &str| format!("{CHARGE} with\n\n{}", block(&format!(r#"{{ "n": {n} }}"#)));
    let twice = &format!("200. {CHARGE} twice. `n` is `<first n>`.");
    let too_often = "failed: the app sent POST /charges to payments more often";
    let differs = "failed: POST /charges to payments: ";
    let refund = "200. The app sends `POST /refunds/<any>?by=<role>` to payments within 300 ms.";
    assert_steps(&[
        ("", one, &format!("200. The body is `{{}}`. {}", with("1")), "passed"),
        ("", two, &format!("200. {}", with("1")), &format!("{differs}n: expected 1, got 2")),
        ("", same, &format!("200. {}", with("1")), too_often),
        ("", &format!("{one}\nlater {one}"), &format!("200. {CHARGE}."), too_often),
        ("", &format!("later {one}"), &format!("200. {}", with("\"<integer>\"")), "passed"),
        ("", both, &format!("200. {}{}", with("2"), with("1")), "passed"),
        ("", same, twice, "passed"),
        ("", both, &twice.replace("first n", "amount"), differs),
        (
            "",
            same,
            &format!("200. {CHARGE} 3 times within 200 ms."),
            "failed: the app sent POST /charges to payments only 2 of 3",
        ),
        (
            "",
            "",
            &format!("200. {CHARGE} within 50 ms."),
            "failed: the app did not send POST /charges to payments within 50ms",
        ),
        (
            "",
            one,
            &format!("200. {CHARGE}. The `Authorization` header starts with `Bearer`."),
            "passed",
        ),
        (
            "",
            one,
            &format!("200. {CHARGE} within 200 ms. There is no `Authorization` header."),
            differs,
        ),
        ("", "POST /charges n=a+b%26&m=2", &format!("200. {}", with("\"a b&\"")), "passed"),
        ("", "POST /refunds/7?x=1&by=admin", refund, "passed"),
        ("", "POST /refunds/7?by=viewer", refund, "failed: the app sent POST /refunds/7?by=viewer"),
        ("", "POST /refunds/?by=admin", refund, "failed: the app sent POST /refunds/?by=admin"),
        (
            "",
            "POST /charges huge",
            &format!("200. {CHARGE}."),
            "failed: the app sent POST /charges to payments, and its body is over the limit",
        ),
    ]);
}

#[test]
fn a_call_that_nothing_expects_fails_its_own_cell() {
    let nothing = "200. The app sends nothing to payments.";
    let sent = "failed: the app sent POST /charges to payments, where it should send nothing";
    assert_steps(&[
        ("", "POST /charges", "501.", UNEXPECTED),
        ("", "later POST /charges", "200.", UNEXPECTED),
        ("", "", nothing, "passed"),
        ("", "later POST /charges", nothing, sent),
        (
            "Given: payments answers `POST /charges` at any time with 200.",
            "POST /charges",
            nothing,
            sent,
        ),
        ("", "", "200.", "passed"),
    ]);
}

#[test]
fn a_stub_answers_during_its_step() {
    let stub = |status| format!("payments answers `POST /charges` with {status}");
    let failing = &format!("Given: {}.", stub(502));
    let with_body = format!("Given: {} with\n\n{}", stub(201), block(r#"{ "by": "<role>" }"#));
    let in_turn = &format!("Given: {}, then {}.", stub(502), stub(201));
    assert_steps(&[
        (failing, "POST /charges", "502.", "passed"),
        ("", "POST /charges", "502.", UNEXPECTED),
        (&with_body, "POST /charges", &format!("201. `by` is `admin`. {CHARGE}."), "passed"),
        (failing, "", "200.", "failed: the app sent no call to payments that this stub answers"),
        (failing, "", "200. The app sends nothing to payments.", "passed"),
        (in_turn, "POST /charges\nPOST /charges", &format!("201. {CHARGE} twice."), "passed"),
        (in_turn, "POST /charges", "502.", "failed: the app sent no call"),
        ("Given: payments hangs up on `POST /charges`.", "POST /charges", "503.", "passed"),
        ("Given: payments does not answer `GET /slow`.", "GET /slow", "504.", "passed"),
    ]);
}

#[test]
fn a_role_that_is_denied_may_cause_only_what_its_line_says() {
    let given = "Given: payments answers `POST /charges` with 200.";
    let expected = |line| format!("200. {CHARGE}.\n\n- viewer: {line}");
    let (fine, leaky) =
        (making("POST /charges"), making("POST /charges").replace("relay", "leaky"));
    let steps = [
        step(&format!("S01 {given}"), &fine, &expected("denied.".into())),
        step(&format!("S02 {given}"), &leaky, &expected("denied.".into())),
        step("S03", &leaky, &expected(format!("denied. {CHARGE}."))),
        step("S04", &fine, &expected("partial. 403. The app sends nothing to payments.".into())),
    ];
    let shop = Shop::new("admin, viewer", &steps.concat());
    assert_cells(&shop.command().args(["--json", "--role", "admin"]).run(), &["passed"; 4]);
    let viewer = shop.command().args(["--json", "--role", "viewer"]).run();
    assert_cells(&viewer, &["passed", UNEXPECTED, "passed", "passed"]);
}

#[test]
fn the_stubs_of_preconditions_answer_for_the_whole_pass() {
    let body = [
        "## Preconditions\n\n- payments answers `POST /charges` with 201 with\n\n  ```json\n  { \"id\": 7 }\n  ```\n\n".into(),
        setup_bullet("A charge.", &making("later POST /events\nPOST /charges"), r#"{ "id": "<charge id>" }"#),
        "- The app sends `POST /events` to payments.\n".into(),
        "- payments answers `GET /charges/<charge id>` with 202 at any time.\n\n## Steps\n\n".into(),
        step("S01", &making("POST /charges"), &format!("201. {CHARGE}.")),
        step("S02 Given: payments answers `POST /charges` with 402.", &making("POST /charges"), "402."),
        step("S03", &making("POST /charges"), "201."),
        step("S04", &making("GET /charges/7\nGET /charges/7"), "202."),
        "## Cleanup\n\n".into(),
        setup_bullet("Another.", &making("POST /charges"), ""),
    ];
    let shop = Shop::new("admin", &body.concat());
    let output = shop.run();
    assert_cells(&output, &["passed", "passed", UNEXPECTED, "passed"]);
    assert_eq!(output.json()["runbooks"][0]["cleanupFailures"], json!([]));

    let file = "docs/runbooks/shop/flow.md";
    shop.folder.edit(file, "- The app sends `POST /events` to payments.\n", "");
    let blocked = "blocked: the app sent POST /events to payments before the first step";
    assert_cells(&shop.run(), &[blocked; 4]);
}

#[test]
fn a_call_of_cleanup_that_nothing_expects_fails_the_run() {
    let cleanup = setup_bullet("Undo.", &making("later POST /refunds"), "");
    let shop =
        Shop::new("admin", &format!("{}## Cleanup\n\n{cleanup}", step("S01", "GET /", "200.")));
    shop.command().run().exited(1).shows("POST /refunds to payments during Cleanup");
}

#[test]
fn a_call_after_the_reply_to_the_last_step_fails_the_run() {
    let read = making("later POST /charges").replacen("POST", "GET", 1);
    let output = Shop::new("admin", &step("S01", &read, "200.")).command().run();
    output.exited(1).shows("the app sent POST /charges to payments").shows("which nothing expects");
}

#[test]
fn a_failure_shows_the_calls_and_no_secret() {
    let calls = format!("POST /charges {{\"note\":\"{KEY}\"}}");
    let shop = Shop::new("admin", &step("S01", &making(&calls), &format!("201. {CHARGE}.")));
    let shown = "outbound POST /charges to payments, which gave 200";
    shop.command().run().exited(1).shows(shown).shows(r#"{"note":"***"}"#).hides(KEY);
}

#[test]
fn an_app_that_may_not_know_the_mock_is_sent_nothing() {
    let shop =
        Shop::new("admin", &step("S01", "POST /", "200. The app sends nothing to payments."));
    let output = shop.command().env("PAY_URL", "https://pay.example.test").run();
    output.exited(1).shows("nothing tells the app where the mock of payments is");
    output.shows(&format!("set PAY_URL=http://127.0.0.1:{}", shop.port));
    assert!(shop.app.lines().is_empty());
}

#[test]
fn passes_and_processes_never_see_each_others_calls() {
    let charging = step("S01", &making("later POST /charges"), &format!("200. {CHARGE}."));
    let shop = Shop::new("admin", &charging);
    shop.folder.runbook("shop.again", "roles: [admin]", &charging);
    shop.folder.runbook("shop.plain", "roles: [admin]", &step("S01", "POST /", "200."));
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_cells(shop.run().succeeded(), &["passed"; 3]));
        }
    });
}

#[test]
fn a_call_among_several_passes_fails_the_run_and_no_cell() {
    let mut shop = Shop::new("admin", &step("S01", &making("POST /charges"), "501."));
    shop.folder.runbook("shop.plain", "roles: [admin]", &step("S01", "POST /", "200."));
    let alone = shop.command().args(["--json", "--jobs", "1"]).run();
    assert_cells(&alone, &[UNEXPECTED, "passed"]);

    let (port, both) = (shop.port, Barrier::new(2));
    shop.app = Mock::new(move |seen| {
        both.wait();
        let reply = relay(port, seen);
        both.wait();
        reply
    });
    let output = shop.run();
    assert_cells(output.exited(1), &["passed"; 2]);
    output.shows("POST /charges to payments, which nothing expects, during one of these passes");
}

#[cfg(unix)]
#[test]
fn a_command_is_given_the_url_of_each_mock() {
    let (folder, app_port) = (Folder::project(), free_port());
    let steps = [
        step("S01", &making("POST /charges"), &format!("200. {CHARGE}.")),
        step("S02", &making("POST /charges"), "501."),
        step("S03", "GET /", "200. The app sends nothing to mail."),
    ];
    let config = json!({
        "version": 1,
        "stack": "backend",
        "tests": { "api": { "baseUrl": format!("http://127.0.0.1:{app_port}") } },
        "roles": { "enabled": true },
        "harness": {
            "signIn": { "admin": { "bearerEnv": "ADMIN_TOKEN" } },
            "app": { "command": "sh app.sh" },
            "upstreams": { "payments": { "urlEnv": "PAY_URL" }, "mail": {} },
        },
    });
    folder
        .write("docs/runbooks/runbooks.config.json", config.to_string())
        .write("app.sh", "echo $PAY_URL > part; mv part url; exec sleep 60")
        .runbook("shop.flow", "roles: [admin]", &steps.concat());
    thread::scope(|scope| {
        // The test serves in the command's place, once that has said what it was told.
        scope.spawn(|| {
            wait_until(|| folder.path("url").exists());
            let port = folder.read("url").trim().rsplit(':').next().unwrap().parse().unwrap();
            Mock::on_port(app_port, move |seen| relay(port, seen));
        });
        let untold = "blocked: nothing tells the app where the mock of mail is";
        assert_cells(&runbook(&folder, &["run", "--json"]), &["passed", UNEXPECTED, untold]);
    });
}

#[test]
fn a_sentence_that_could_not_be_checked_is_refused() {
    let sends = |text: &str| step("S01", "GET /", &format!("200. {text}"));
    let with_bullet = |text| format!("## Preconditions\n\n- {text}\n\n## Steps\n\n{}", sends(""));
    for (body, message) in [
        (sends("The app sends nothing to paymnets."), "did you mean `payments`?"),
        (sends("The app sends nothing to mail."), r#"add `"mail": { "urlEnv": "MAIL_URL" }`"#),
        (sends("The app sends `POST <link>` to payments."), "not a method and a path"),
        (sends(&format!("{CHARGE} 0 times.")), "nothing checks this claim: 0 times"),
        (sends(&format!("{CHARGE}. The response arrives within 1 second.")), "follows this call"),
        (sends(&format!("{CHARGE}. There is no `sid` cookie.")), "The `Cookie` header contains"),
        (sends(&format!("Note: it is new. {CHARGE}.")), "is inside a note"),
        (sends("payments answers `POST /charges` with 200."), "nothing checks this claim"),
        (with_bullet("payments answers `GET /` with 200 when it is up."), "a bullet of its own"),
        (with_bullet("mail answers `GET /` with 200."), "there is no upstream \"mail\""),
    ] {
        let shop = Shop::new("admin", &body);
        shop.command().run().exited(1).shows(message);
        assert!(shop.app.lines().is_empty(), "{body}");
    }
}

#[test]
fn the_example_of_the_docs_has_no_fault() {
    let page = include_str!("../../../docs/outbound-calls.md");
    let example = page.split("````markdown\n").nth(1).unwrap().split("````").next().unwrap();
    let shop = Shop::new("admin, viewer", example);
    let output = shop.command().args(["--json", "--role", "viewer"]).run();
    assert_cells(&output, &["passed"; 2]);
}

#[test]
fn a_call_that_would_be_in_time_to_be_sent_is_not_too_late_for_nothing() {
    let run = |claim: &str| {
        let steps = step(
            "S01",
            &making("later POST /queued"),
            &format!("200. The app sends {claim} to payments."),
        );
        Shop::new("admin", &steps).command().run()
    };
    run("`POST /queued`").succeeded();
    run("nothing").exited(1).shows("the app sent POST /queued to payments");
}
