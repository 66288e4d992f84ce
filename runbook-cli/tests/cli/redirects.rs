//! `Follow redirects.`

use runbook_tests::{Folder, Mock, Reply, reply, step};

use crate::{assert_cells, block, run, run_in};

fn following(head: &str, request: &str, expected: &str) -> String {
    step(head, request, expected).replace("Expected:", "Follow redirects.\n\nExpected:")
}

fn redirect(status: u16, to: &str) -> Reply {
    reply(status, "").header(&format!("Location: {to}"))
}

#[test]
fn the_status_says_whether_the_method_and_the_body_stay() {
    let mock = Mock::new(|seen| match seen.line.split_once(" /").unwrap().1.parse() {
        Ok(status) => redirect(status, "/end#top").header("Set-Cookie: hop=1"),
        Err(_) => reply(200, ""),
    });
    let rows = [
        ("POST /301", "GET"),
        ("POST /302", "GET"),
        ("PUT /302", "PUT"),
        ("PUT /303", "GET"),
        ("POST /307", "POST"),
        ("POST /308", "POST"),
    ];
    let steps = rows.iter().enumerate();
    let steps =
        steps.map(|(n, row)| following(&format!("S0{n}"), &format!("{}\n\n[1]", row.0), "200."));
    run(&steps.collect::<String>(), &mock).succeeded();
    for (pair, (_, method)) in mock.seen().chunks(2).zip(rows) {
        let hop = &pair[1];
        assert_eq!(hop.line, format!("{method} /end"));
        assert_eq!((hop.who(), hop.header("cookie")), ("admin", Some("hop=1")));
        let body = (hop.text(), hop.header("content-type"));
        assert_eq!(
            body,
            if method == "GET" { ("", None) } else { ("[1]", Some("application/json")) }
        );
    }
}

#[test]
fn a_loop_or_another_origin_fails() {
    let other = Mock::new(|_| reply(200, ""));
    let away = other.url.clone();
    let mock = Mock::new(move |seen| match seen.line.as_str() {
        "GET /away" => redirect(302, &away),
        "GET /loop" => redirect(302, "loop"),
        "GET /gate" if seen.header("cookie").is_some() => reply(200, ""),
        "GET /gate" => redirect(302, "/gate").header("Set-Cookie: seen=1"),
        line => redirect(302, &format!("{}x", &line[4..])),
    });
    let steps = ["away", "loop", "deeper", "gate"].iter().enumerate();
    let steps =
        steps.map(|(n, path)| following(&format!("S0{n}"), &format!("GET /{path}"), "200."));
    let expected = [
        "failed: the redirect to http",
        "failed: the redirects go in a loop",
        "failed: there are more than 20 redirects",
        "passed",
    ];
    assert_cells(&run(&steps.collect::<String>(), &mock), &expected);
    assert!(other.lines().is_empty());
}

#[test]
fn a_link_is_relative_to_the_last_hop() {
    let mock = Mock::new(|seen| match seen.line.as_str() {
        "GET /old" => redirect(301, "/v2/list"),
        _ => reply(200, r#"{"next":"?page=2"}"#),
    });
    let first = following("S01", "GET /old", &format!("200.\n\n{}", block(r#"{"next":"<next>"}"#)));
    run(&(first + &step("S02 Parents: S01", "GET <next>", "200.")), &mock).succeeded();
    assert_eq!(mock.lines()[2], "GET /v2/list?page=2");
}

#[test]
fn the_control_of_a_denial_repeats_the_hop_that_was_refused() {
    // A stranger's 302 from the first hop must not count as another refusal than the 403.
    let mock = Mock::new(|seen| match (seen.line.as_str(), seen.who()) {
        ("GET /old", _) => redirect(302, "/new"),
        (_, "admin") => reply(200, ""),
        _ => reply(403, ""),
    });
    let folder = Folder::project();
    let text = following("S01", "GET /old", "200.\n\n- viewer: denied. 403.");
    folder.runbook("shop.flow", "roles: [admin, viewer]", &text);
    assert_cells(
        &run_in(&folder, &mock, &["--json"]),
        &["passed", "blocked: viewer got 403, and so did"],
    );
}
