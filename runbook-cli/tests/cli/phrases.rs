//! The tables of `docs/phrases.md` are those of the parser. Each example passes against the replies
//! that the page shows, and fails against others.

use runbook_format::phrases::api::{Entry, Topic, entries};
use runbook_tests::{Folder, Mock, reply, step, workspace};

use crate::{assert_cells, block, cells, run, run_in, runbook};

fn page() -> String {
    std::fs::read_to_string(workspace().join("docs/phrases.md")).unwrap()
}

fn code(text: &str) -> String {
    let text = text.replace('|', "\\|");
    match (text.contains('`'), text.starts_with('`')) {
        (false, _) => format!("`{text}`"),
        (true, false) => format!("``{text}``"),
        (true, true) => format!("`` {text} ``"),
    }
}

fn table(topic: Topic) -> String {
    let mut table = String::from("| Example | Meaning |\n|---|---|\n");
    for entry in entries().filter(|entry| entry.topic == topic) {
        let block = if entry.block.is_empty() {
            String::new()
        } else {
            format!("<br>{}", code(entry.block))
        };
        table += &format!("| {}{block} | {} |\n", code(entry.example), entry.meaning);
    }
    table
}

#[test]
fn the_tables_of_the_docs_are_the_parsers() {
    let (page, mut written) = (page(), String::new());
    let mut shown = 0;
    for part in page.split_inclusive("\n\n") {
        match part.strip_prefix("<!-- phrases: ").and_then(|rest| rest.split_once(" -->")) {
            Some((name, _)) => {
                let topic: Topic = name.parse().unwrap();
                shown += entries().filter(|entry| entry.topic == topic).count();
                written += &format!("<!-- phrases: {topic} -->\n{}\n", table(topic));
            }
            None => written += part,
        }
    }
    assert_eq!(shown, entries().count(), "a topic has no table");
    if std::env::var_os("BLESS").is_some() {
        return std::fs::write(workspace().join("docs/phrases.md"), written).unwrap();
    }
    assert!(page == written, "docs/phrases.md is out of date; run this test with BLESS=1");
}

/// The step that shows `entry`, against the sample reply that it speaks of.
fn example_step(id: &str, entry: &Entry) -> String {
    let path = match entry.example {
        example if example.starts_with("`//") => "/orders/7.xml",
        "with no body." => "/nothing",
        "The body is:" => "/numbers",
        example if example.contains("events") => "/events",
        _ if entry.topic == Topic::Bodies => "/ping",
        _ => "/orders/7",
    };
    let (request, example) = (format!("GET {path}?step"), entry.example);
    let json = if entry.block.is_empty() { String::new() } else { block(entry.block) };
    if entry.topic != Topic::Before {
        let text = if example.ends_with(':') {
            format!("{example}\n\n{json}")
        } else {
            format!("{json}{example}")
        };
        return step(id, &request, &format!("200.\n\n{text}"));
    }
    let (below, request) = match example {
        "For each row:" => ("| id |\n|---|\n| 7 |\n\n", "GET /orders/<id>"),
        "Follow redirects." => ("", "GET /moved"),
        _ if example.starts_with("Given:") => ("```http\nGET /orders/7\n```\n\n", &*request),
        _ => ("", &*request),
    };
    step(id, request, "200.").replace("Request:", &format!("\n{example}\n\n{below}Request:"))
}

#[test]
fn every_example_of_the_docs_holds_and_can_fail() {
    let page = page();
    let order = page.split("```json\n").nth(1).unwrap().split("```").next().unwrap().to_owned();
    let mut examples: Vec<_> =
        entries().map(|entry| (entry.example, example_step("ID", entry))).collect();
    for row in page.lines().filter(|line| line.starts_with("| `<")) {
        let json = row.trim_end_matches([' ', '|', '`']).rsplit('`').next().unwrap();
        examples
            .push((json, step("ID", "GET /orders/7?step", &format!("200.\n\n{}", block(json)))));
    }
    let mut steps = String::new();
    for (index, (_, step)) in examples.iter().enumerate() {
        steps += &step.replacen("ID", &format!("S{index:02}"), 1);
    }
    let project = Folder::project();
    project.write("docs/runbooks/shop/_files/ping.txt", "pong");
    project.runbook("shop.flow", "roles: [admin]", &steps);

    let right = Mock::new(move |seen| match seen.line.trim_end_matches("?step") {
        "GET /ping" => reply(200, "pong"),
        "GET /nothing" => reply(200, ""),
        "GET /moved" => reply(302, "").header("Location: /orders/7"),
        "GET /orders/7.xml" => reply(200, r#"<order id="7"><line>tea</line></order>"#),
        "GET /numbers" => {
            reply(200, "{\"n\":1}\n{\"n\":2}\n").header("Content-Type: application/x-ndjson")
        }
        "GET /events" => reply(200, "event: start\ndata: {\"job\":7}\n\ndata: done\n\n")
            .header("Content-Type: text/event-stream"),
        _ => reply(200, order.as_str())
            .header("ETag: \"v1\"")
            .header("Link: </orders/8>; rel=\"next\"")
            .header("Set-Cookie: theme=dark; SameSite=Lax")
            .header("Set-Cookie: sid=; Max-Age=0"),
    });
    assert_cells(&run_in(&project, &right, &["--json"]), &vec!["passed"; examples.len()]);

    let other = r#"{"id":0.5,"key":1,"placed":1,"status":null,"total":"x","notes":1,"card":1}"#;
    let wrong = Mock::new(move |seen| {
        reply(if seen.line.ends_with("?step") { 200 } else { 404 }, other)
            .header("ETag: \"v0\"")
            .header("Retry-After: 1")
    });
    for ((example, _), cell) in examples.iter().zip(cells(&run_in(&project, &wrong, &["--json"]))) {
        // These have tests of their own.
        let is_about_time =
            ["Repeat", "The response arrives", "Wait"].iter().any(|it| example.starts_with(it));
        let is_red =
            cell.starts_with("failed") || cell.starts_with("blocked") && cell.contains("404");
        assert!(is_red || is_about_time, "{example} is {cell}");
    }
}

#[test]
fn a_guess_gets_the_nearest_phrase() {
    let guesses = [
        ("`v` has at leest 2 items.", "`v` has at least 2 items."),
        ("`v` has length 3.", "`v` has at least 2 items."),
        ("`v` should be `5`.", "`v` is `paid`."),
        ("`v` == `5`.", "`v` is `paid`."),
        ("`v` >= `5`.", "`v` is at least `12.5`."),
        ("`v` is more than `5`.", "`v` is greater than `12`."),
        ("The `v` exceeds `5`.", "`v` is greater than `12`."),
        ("`v` is present.", "`v` exists."),
        ("`v` is missing.", "`v` does not exist."),
        ("`v` includes `a`.", "`v` contains `aid`."),
        ("`v` does not include `a`.", "`v` does not contain `coffee`."),
        ("`v` begins with `a`.", "`v` starts with `pa`."),
        ("`v` is ordered by `date`.", "`v` is sorted by `qty`."),
        ("`v` is unique.", "`v` has no duplicates."),
        ("`v` fits the regex `a+`.", "`v` matches `^[0-9a-f-]{36}$`."),
        ("`v` is either `a` or `b`.", "`v` is one of `new`, `paid` or `sent`."),
        ("All items of `v` are `1`.", "Every item of `lines`"),
        ("The `sid` cookie is HttpOnly.", "The `theme` cookie has `SameSite=Lax`."),
        ("The `sid` cookie is deleted.", "The `sid` cookie is cleared."),
        ("The content type header is JSON.", "The `ETag` header is"),
        ("The call takes under 200 ms.", "The response arrives within"),
    ];
    let mock = Mock::new(|_| reply(200, ""));
    let mut steps: String = guesses
        .iter()
        .enumerate()
        .map(|(n, (guess, _))| step(&format!("S{n:02}"), "GET /", &format!("200. {guess}")))
        .collect();
    steps += &step("S99", "GET /", "200. The stock goes down.");
    let json = run(&steps, &mock).json();
    let details: Vec<_> = json["runbooks"][0]["cells"]
        .as_array()
        .unwrap()
        .iter()
        .map(|cell| cell["detail"].as_str().unwrap())
        .collect();
    for ((guess, meant), detail) in guesses.iter().zip(&details) {
        assert!(detail.contains(&format!("such as \"{meant}")), "{guess}\n{detail}");
    }
    assert!(!details[guesses.len()].contains("such as"));
}

#[test]
fn the_command_lists_the_phrases_for_a_word() {
    let listed = runbook(&Folder::project(), &["phrases", "unique", "--json"]).json();
    assert_eq!(listed[0]["example"], "`lines` has no duplicates.");
    assert_eq!(listed.as_array().unwrap().len(), 1);
}

#[test]
fn an_endless_stream_is_read_only_as_far_as_the_step_needs() {
    use std::io::{Read, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            std::thread::spawn(move || {
                let _ = stream.read(&mut [0; 4096]);
                let _ =
                    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n");
                while stream.write_all(b"data: 1\n\n").is_ok() {
                    std::thread::sleep(std::time::Duration::from_millis(5));
                }
            });
        }
    });
    let events = |json: &str| format!("200. The first 2 events are:\n\n{}", block(json));
    let steps = [
        step("S01", "GET /", "200."),
        step("S02", "GET /", &events(r#"[{ "data": 1 }, { "event": "message" }]"#)),
        step("S03", "GET /", &events(r#"[{ "data": 1 }, { "data": 2 }]"#)),
        step("S04", "GET /", "200. The body does not contain `2`."),
        step("S05", "GET /", &events(r#"[{ "data": 1 }]"#)),
    ];
    let project = Folder::project();
    project.runbook("shop.flow", "roles: [admin]", &steps.concat());
    assert_cells(
        &runbook(&project, &["run", "--json", "--timeout", "2", "--base-url", &url]),
        &[
            "passed",
            "passed",
            "failed: [1].data: expected 2",
            "failed: no complete response",
            "blocked: this must be followed by",
        ],
    );
}

#[test]
fn time_is_checked_and_only_the_nearest_request_is_repeated() {
    let tries = std::sync::atomic::AtomicU32::new(0);
    let mock = Mock::new(move |seen| match seen.line.as_str() {
        "GET /job" => reply(
            200,
            format!("[{0}, {0}]", tries.fetch_add(1, std::sync::atomic::Ordering::Relaxed)),
        ),
        "GET /slow" => reply(200, "").after(300),
        _ => reply(200, "[0]"),
    });
    let polled = format!(
        "200. Read-back: `GET /job` returns 200 with\n\n{}Repeat the request for up to 1 minute.",
        block(r#"["<count>", 2]"#)
    );
    let steps = [
        step("S01", "POST /jobs", &polled),
        step(
            "S02 Parents: S01",
            "GET /count/<count>",
            &format!("200.\n\n{}Repeat the request for up to 100 ms.", block("[1]")),
        ),
        step("S03", "GET /slow", "200. The response arrives within 0.1 seconds."),
    ];
    assert_cells(
        &run(&steps.concat(), &mock),
        &[
            "passed",
            "failed: after 100ms: [0]: expected 1, got 0",
            "failed: expected the response within 100ms",
        ],
    );
    assert_eq!(
        mock.lines()[..5],
        ["POST /jobs", "GET /job", "GET /job", "GET /job", "GET /count/2"]
    );
}

#[test]
fn a_text_between_shows_no_part_of_a_secret() {
    let mock = Mock::new(|_| reply(200, r#"{"name":"ann-lee","token":"k7Qx91mZp4-Vb83Lw02rT"}"#));
    let text = "200. The text between `\"token\":\"` and `-` is `a`. The text between `\"name\":\"` and `-` is `a`.";
    run(&step("S01", "GET /", text), &mock).exited(1).hides("k7Qx91mZp4").shows(r#"got \"ann\""#);
}
