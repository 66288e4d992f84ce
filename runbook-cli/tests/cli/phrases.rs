//! Each example of `docs/phrases.md` passes against the reply that the page shows, and fails
//! against another.

use runbook_tests::{Mock, reply, step, workspace};

use crate::{assert_cells, block, cells, run};

#[test]
fn every_example_of_the_docs_holds_and_can_fail() {
    let page = std::fs::read_to_string(workspace().join("docs/phrases.md")).unwrap();
    let order = page.split("```json\n").nth(1).unwrap().split("```").next().unwrap().to_owned();
    let mut examples = Vec::new();
    for row in page.lines().filter(|line| line.starts_with("| `")) {
        let columns: Vec<&str> =
            row.split(" | ").map(|cell| cell.trim_matches(['|', ' '])).collect();
        let code = |cell: &str| {
            cell.strip_prefix("``")
                .map_or_else(|| cell.trim_matches('`'), |rest| rest.trim_end_matches('`'))
                .trim()
                .to_owned()
        };
        let json = columns
            .iter()
            .find(|cell| cell.starts_with("`{"))
            .map(|cell| block(&code(cell)))
            .unwrap_or_default();
        let request = columns
            .iter()
            .find(|cell| cell.starts_with("`GET "))
            .map_or("GET /orders/7".into(), |cell| code(cell));
        let sentence =
            Some(code(columns[0])).filter(|text| !text.starts_with('<')).unwrap_or_default();
        examples.push((
            request,
            if json.is_empty() {
                format!("200 {sentence}")
            } else {
                format!("200.\n\n{json}{sentence}")
            },
        ));
    }
    assert!(examples.len() > 30);
    let steps: String = examples
        .iter()
        .enumerate()
        .map(|(n, (request, text))| step(&format!("S{n:02}"), &format!("{request}?step"), text))
        .collect();

    let right = Mock::new(move |seen| match seen.line.as_str() {
        "GET /ping?step" => reply(200, "pong"),
        "GET /nothing?step" => reply(200, ""),
        _ => reply(200, order.as_str())
            .header("ETag: \"v1\"")
            .header("Link: </orders/8>; rel=\"next\""),
    });
    assert_cells(&run(&steps, &right), &vec!["passed"; examples.len()]);

    let other =
        r#"{"id":0.5,"key":1,"placed":1,"status":7,"total":"x","gift":1,"notes":1,"card":1}"#;
    let wrong = Mock::new(move |seen| {
        reply(if seen.line.ends_with("?step") { 200 } else { 404 }, other)
            .header("ETag: \"v0\"")
            .header("Set-Cookie: a=b")
    });
    for ((_, text), cell) in examples.iter().zip(cells(&run(&steps, &wrong))) {
        let needs_its_own_reply = text.contains("seconds") || text.contains("differs from `open`");
        assert!(cell.starts_with("failed") || needs_its_own_reply, "{text} is {cell}");
    }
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
