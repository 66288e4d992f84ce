//! `For each row:`.

use crate::*;

fn rows(table: &str, request: &str, expected: &str) -> String {
    step(&format!("S01 For each row:\n\n{table}\n"), request, expected)
}

#[test]
fn cells_keep_their_type_and_may_hold_pipes_and_names() {
    let table = "| `<Value>` | Note |\n|:--|--:|\n| `0` | zero |\n| 0 | |\n| `\"a\\|b\"` | |\n| a \\| b | |\n|  | empty |\n\
        | `{ \"by\": \"<role>\" }` | |\n| <b>x</b> of <role> | |\n| Expected: more | |";
    let body = rows(table, "POST /a\n\n[\"<value>\"]", "200.");
    for body in
        [body.replace('\n', "\r\n"), body.replace("For each row:\n\n", "**for each row:**\n"), body]
    {
        let mock = Mock::new(|_| reply(200, ""));
        assert_cells(&run(&body, &mock), &["passed"]);
        let sent: Vec<_> = mock.seen().iter().map(|seen| seen.text().to_owned()).collect();
        assert_eq!(
            sent.concat(),
            r#"[0]["0"]["a|b"]["a | b"][""][{"by":"admin"}]["<b>x</b> of admin"]["Expected: more"]"#
        );
    }
}

#[test]
fn a_column_gives_the_status_and_each_row_that_fails_is_named() {
    let mock = Mock::new(|seen| reply(seen.line[5..].parse().unwrap(), ""));
    let table = "| path | status |\n|---|---|\n| 404 | 404 |\n| 200 | 422 |\n| 204 | `200 or 204` |\n| 500 | 200 |";
    let folder = Folder::project();
    folder.runbook("shop.flow", "roles: [admin]", &rows(table, "GET /<path>", "<status>."));
    let text = folder.read("docs/runbooks/shop/flow.md");
    let line = 1 + text.lines().position(|line| line == "| 200 | 422 |").unwrap();
    assert_eq!(
        cells(&run_in(&folder, &mock, &["--json"])),
        [format!(
            "failed: row 2 (line {line}): status: expected 422, got 200\nrow 4 (line {}): status: expected 200, got 500",
            line + 2
        )]
    );
    run_in(&folder, &mock, &[]).shows("<path> = \"200\" (of a row)");
}

#[test]
fn each_row_captures_anew_and_is_cleaned_up() {
    let mock = Mock::new(|seen| match seen.line.strip_prefix("PUT /shops/1/") {
        Some("taken") => reply(409, ""),
        Some(name) => reply(201, format!(r#"{{"id":"{name}-id"}}"#)),
        None => reply(200, r#"{"id":1}"#),
    });
    let given = format!(
        "Given: A shop:\n\n```http\nPOST /shops\n```\n\n{}",
        block(r#"{ "id": "<shop>" }"#)
    );
    let table = format!("| name |\n|---|\n| a |\n| taken |\n| b |\n\n{given}");
    let cleanup = ["DELETE /ids/<id>", "DELETE /names/<name>", "DELETE /shops/<shop>"]
        .map(|request| setup_bullet("Remove:", request, ""));
    let step = rows(
        &table,
        "PUT /shops/<shop>/<name>",
        &format!("201.\n\n{}", block(r#"{ "id": "<id>" }"#)),
    );
    let output = run(&format!("{step}## Cleanup\n\n{}", cleanup.concat()), &mock);
    assert_cells(output.hides("never sent"), &["failed: row 2"]);
    assert_eq!(
        mock.lines().join(", "),
        "POST /shops, PUT /shops/1/a, PUT /shops/1/taken, PUT /shops/1/b, \
         DELETE /ids/a-id, DELETE /names/a, DELETE /ids/b-id, DELETE /names/b, DELETE /shops/1"
    );
}

#[test]
fn a_child_does_not_get_the_capture_of_one_row() {
    let mock = Mock::new(|_| reply(200, r#"{"id":1}"#));
    let parent = rows(
        "| n |\n|---|\n| 1 |\n| 2 |",
        "GET /<n>",
        &format!("200.\n\n{}", block(r#"{ "id": "<id>" }"#)),
    );
    let output = run(&(parent + &step("S02 Parents: S01", "GET /<id>", "200.")), &mock);
    assert_cells(&output, &["passed", "blocked: `<id>` has a different value in each row of S01"]);
}

#[test]
fn a_secret_column_is_masked() {
    let mock = Mock::new(|_| reply(500, ""));
    let folder = Folder::project();
    let body = rows("| password |\n|---|\n| hunter-2-9f |", "POST /a\n\n[\"<password>\"]", "200.");
    folder.runbook("shop.flow", "roles: [admin]", &body);
    run_in(&folder, &mock, &[]).exited(1).shows("row 1").hides("hunter-2-9f");
}

#[test]
fn a_table_that_would_prove_less_than_it_says_is_refused() {
    let mock = Mock::new(|_| reply(200, r#"{"id":1}"#));
    let given = "| n |\n|---|\n| 1 |\n\nGiven: A shop:\n\n```http\nPUT /<n>\n```";
    for (table, expected, why) in [
        ("", "200.", "no table follows"),
        ("| n |\n|---|", "200.", "has no rows"),
        ("| n | m |\n|---|---|\n| 1 | 2 |", "200.", "nothing reads the column `m`"),
        ("| n | N |\n|---|---|\n| 1 | 2 |", "200.", "two columns"),
        ("| n | role |\n|---|---|\n| 1 | 2 |", "200.", "`<role>` is built in"),
        ("| n | |\n|---|---|\n| 1 | 2 |", "200.", "has no name"),
        ("| n |\n|---|\n| `a|b` |", "200.", "this row has 2"),
        ("| n |\n|---|\n| 1 |\nA bell rings.", "200.", "not a row of the table"),
        ("| n |\n|---|\n| 1 |\n\n| 2 |", "200.", "nothing checks this claim"),
        (
            "| n |\n|---|\n| 1 |\n\nFor each row:\n\n| n |\n|---|\n| 2 |",
            "200.",
            "has a table already",
        ),
        ("| n |\n|---|\n| 200 |\n| fine |", "<n>.", "this is not an HTTP status"),
        ("| n |\n|---|\n| <other> |", "200.", "`<other>` has no value"),
        ("| n | Note |\n|---|---|\n| 1 | `id` is `2` |", "200.", "inside a note"),
        (given, "200.", "cannot read the column `n`"),
    ] {
        assert_cells(run(&rows(table, "GET /<n>", expected), &mock).shows(why), &["blocked"]);
    }
    assert!(mock.lines().is_empty());

    let shop = setup_bullet("A shop:", "POST /shops", r#"{ "id": "<n>" }"#);
    let steps = rows("| n |\n|---|\n| 2 |", "GET /<n>", "200.");
    let output = run(&format!("## Preconditions\n\n{shop}## Steps\n\n{steps}"), &mock);
    assert_cells(&output, &["blocked: `<n>` is defined already"]);
}
