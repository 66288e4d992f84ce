//! What a request can be made of, and where it goes.

use chrono::{DateTime, Days, TimeDelta, Utc};
use runbook_tests::{Folder, Mock, reply, step};
use serde_json::{Value, json};

use crate::{assert_cells, block, run, run_in, runbook, setup_bullet};

const FILES: &str = "docs/runbooks/shop/_files";

fn echo() -> Mock {
    Mock::new(|seen| reply(200, seen.body.clone()))
}

/// One step for each request, each with what follows its `Expected: 200.`.
fn steps(rows: &[(&str, &str)]) -> String {
    let rows = rows.iter().enumerate();
    rows.map(|(n, row)| step(&format!("S{n:02}"), row.0, &format!("200. {}", row.1))).collect()
}

#[test]
fn a_file_is_sent_and_compared_byte_for_byte() {
    let (folder, mock, bytes) = (Folder::project(), echo(), b"\xff<role>\r\n");
    folder.write(&format!("{FILES}/a b.bin"), bytes).write(&format!("{FILES}/a.json"), "[1] ");
    let is_the_file = "The body is the file `_files/a b.bin`.";
    let text = steps(&[
        ("POST /\n\n<  _files/a b.bin ", is_the_file),
        ("POST /\n\n@_files/a.json", is_the_file),
        ("POST /\n\n@ann hello", "The body is `@ann hello`."),
        ("POST /\n\n\\u0040ann", "The body is `@ann`."),
    ]);
    folder.runbook("shop.flow", "roles: [admin]", &text.replace('\n', "\r\n"));
    let differs = "failed: the body: expected the 9 bytes of _files/a b.bin";
    assert_cells(&run_in(&folder, &mock, &["--json"]), &["passed", differs, "passed", "passed"]);
    assert_eq!(mock.seen()[0].body, bytes);
    assert_eq!(mock.seen()[1].header("content-type"), Some("application/json"));
}

#[test]
fn a_file_that_cannot_be_read_is_refused_before_the_run() {
    let (folder, outside, mock) = (Folder::project(), Folder::empty(), echo());
    let secret = outside.write("secret", "x").path("secret");
    let text = steps(&[
        ("POST /\n\n< _files/none.json", ""),
        (&format!("POST /\n\n@{}", secret.display()), ""),
        ("POST /\n\n< ../shop", ""),
        ("GET /", "The body is the file `_files/none.pdf`."),
        ("POST /\n\n< _files/a.json\nmore", ""),
    ]);
    folder.runbook("shop.flow", "roles: [admin]", &text);
    let output = run_in(&folder, &mock, &["--json"]);
    let unread = "blocked: cannot read";
    assert_cells(&output, &[unread, unread, unread, unread, "blocked: a file is the whole body"]);
    output.shows("outside the project").shows("not a file");
    assert!(mock.lines().is_empty());
    runbook(&folder, &["scaffold", "shop.flow"])
        .shows("flow.md:")
        .shows("_files/none.json")
        .shows("none.pdf");
}

#[test]
fn lines_continue_a_target_or_a_form_and_comments_are_not_sent() {
    let mock = echo();
    let text = steps(&[
        ("# DELETE /{{id}}\n\n### List\nGET /a HTTP/1.1\n  ?q=a b\n  &who=<role>\nAccept: x/y", ""),
        ("POST /b\nContent-Type: Application/X-WWW-Form-Urlencoded\n\na=1 \n  &b=<role>", ""),
        ("GET /c\n&page=2", ""),
        ("GET /d?a=1\n?b=2", ""),
        ("GET /e\n#Accept: x/y", ""),
    ]);
    let expected = [
        "passed",
        "passed",
        "blocked: this would become part of the path",
        "blocked: the URL has a query already",
        "blocked: a comment is not allowed among the headers",
    ];
    assert_cells(&run(&text, &mock), &expected);
    assert_eq!(mock.lines(), ["GET /a?q=a%20b&who=admin", "POST /b"]);
    assert_eq!(mock.seen()[1].text(), "a=1&b=admin");
}

#[test]
fn a_name_in_a_comment_reads_no_capture() {
    let capture = step("S01", "POST /\n\n[1]", &format!("200.\n\n{}", block(r#"["<total>"]"#)));
    let text = capture + &step("S02 Parents: S01", "# <total>\nGET /", "200.");
    assert_cells(&run(&text, &echo()), &["blocked: `<total>` has no value", "blocked"]);
}

#[test]
fn times_count_from_the_start_of_the_step_and_never_capture() {
    let mock = echo();
    let times = r#"["<now>", "<NOW+2 Hours>", "<today>", "<today - 1 week>"]"#;
    let text = steps(&[
        (&format!("POST /\n\n{times}"), &format!("\n\n{}", block(times))),
        ("POST /\n\n[\"x\", \"x\"]", &format!("\n\n{}", block(r#"["<now>", "<now>"]"#))),
        ("GET /?at=<today + 2 hours>", ""),
        ("GET /", "The body is `<now + 2 fortnights>`."),
        ("GET /?at=<now + 4000000000 years>", ""),
    ]);
    let (before, output) = (Utc::now() - TimeDelta::milliseconds(1), run(&text, &mock));
    let no_time = [
        "blocked: `<today + 2 hours>` is not a valid time",
        "blocked: `<now + 2 f",
        "blocked: `<now + 4",
    ];
    assert_cells(&output, &[&["passed", "failed"][..], &no_time].concat());
    let sent: Vec<String> = serde_json::from_slice(&mock.seen()[0].body).unwrap();
    let [now, later] = [0, 1].map(|n| sent[n].parse::<DateTime<Utc>>().unwrap());
    assert!(before <= now && now <= Utc::now());
    assert_eq!(later - now, TimeDelta::hours(2));
    assert_eq!(sent[2..], [now, now - Days::new(7)].map(|day| day.date_naive().to_string()));
}

#[test]
fn a_value_of_the_users_own_wins_over_a_generated_one() {
    let (folder, mock) = (Folder::project(), echo());
    folder.configure(json!({ "values": { "now": "noon" } }));
    folder.runbook("shop.flow", "roles: [admin]", &steps(&[("GET /<now>", "")]));
    run_in(&folder, &mock, &[]).succeeded();
    assert_eq!(mock.lines(), ["GET /noon"]);
}

#[test]
fn what_a_new_uuid_names_exists_only_in_the_pass_that_made_it() {
    let mock = Mock::new(|seen| match (seen.who(), &seen.line[..3]) {
        ("admin", _) => reply(200, ""),
        _ if seen.is_made_up() => reply(401, ""),
        ("viewer", "PUT") => reply(403, ""),
        _ => reply(404, ""),
    });
    let order = "/orders/<new uuid for order>";
    let text = step("S01", &format!("PUT {order}"), "200.\n\n- viewer: denied. 403.")
        + &step("S02", &format!("GET {order}"), "200.\n\n- viewer: denied. 404.")
        + "## Cleanup\n\n"
        + &setup_bullet("Remove it:", &format!("DELETE {order}"), "");
    let folder = Folder::project();
    let output = run_in(folder.runbook("shop.flow", "roles: [admin, viewer]", &text), &mock, &[]);
    output.shows("so its 404 proves no denial").hides("Cleanup");
    let mut ids: Vec<_> =
        mock.lines().iter().map(|line| line[line.len() - 36..].to_owned()).collect();
    ids.sort();
    ids.dedup();
    assert_eq!(ids.len(), 2);
}

#[test]
fn parts_get_their_content_type_as_curl_gives_it() {
    let (folder, mock) = (Folder::project(), echo());
    folder.write(&format!("{FILES}/a.PNG"), "1").write(&format!("{FILES}/b.dat"), "2");
    let fields = "a=@_files/a.PNG\nb=@_files/b.dat\nc=@_files/b.dat;filename=c.pdf\n\
        d=@_files/a.PNG;type=x/y\ne={\"who\":\"<role>\"};type=application/json\nf=plain";
    let request = format!("POST /\nContent-Type: multipart/form-data\n\n{fields}");
    run_in(folder.runbook("shop.flow", "roles: [admin]", &steps(&[(&request, "")])), &mock, &[])
        .succeeded();
    let seen = mock.seen();
    let types: Vec<_> =
        seen[0].text().lines().filter_map(|it| it.strip_prefix("Content-Type: ")).collect();
    assert_eq!(
        types,
        ["image/png", "application/octet-stream", "application/pdf", "x/y", "application/json"]
    );
    assert!(seen[0].text().contains("\r\n\r\n{\"who\":\"admin\"}\r\n"));
}

#[test]
fn credentials_go_to_a_named_service_and_to_no_other_origin() {
    let stranger = echo();
    let links = json!({ "next": "invoices?page=2", "away": stranger.url }).to_string();
    let (app, billing) = (echo(), Mock::new(move |_| reply(200, links.as_str())));
    let text = step(
        "S01 Endpoint: GET /invoices",
        "GET <billing>/invoices",
        &format!("200.\n\n{}", block(r#"{"next":"<next>","away":"<away>"}"#)),
    ) + &step(
        "S02 Parents: S01",
        "GET <next>",
        "200. Read-back: `GET <billing>/sum` returns 200.",
    ) + &step("S03 Parents: S01", "GET <away>", "200.")
        + &step("S04 Parents: S01", "GET <away>/invoices", "200.")
        + &step("S05", "GET <mail>/sent", "200.");
    let folder = Folder::project();
    let configure = |billing: Value| {
        folder
            .configure(json!({ "services": { "billing": billing, "mail": { "env": "MAIL_URL" } } }))
    };
    configure(format!("{}/v1/", billing.url).into()).runbook("shop.flow", "roles: [admin]", &text);
    let expected = [
        "passed",
        "passed",
        "failed: `<away>` is",
        "blocked: `<away>` is not a configured service",
        "blocked: the variable MAIL_URL is not set",
    ];
    assert_cells(&run_in(&folder, &app, &["--json"]), &expected);
    assert_eq!(billing.lines(), ["GET /v1/invoices", "GET /v1/invoices?page=2", "GET /v1/sum"]);
    assert!(billing.seen().iter().all(|seen| seen.who() == "admin"));
    assert!(app.lines().is_empty() && stranger.lines().is_empty());
    run_in(configure("billing:80".into()), &app, &[]).exited(2).shows("harness.services.billing");
}
