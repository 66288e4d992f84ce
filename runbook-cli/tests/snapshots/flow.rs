//! `Given:`, tables, waits and includes.

use runbook_tests::step;

use crate::{ADMIN, all_formats, bullet, project, shop, table};

fn rows(table: &str) -> String {
    step(&format!("S01 For each row:\n\n{table}\n"), "GET /<path>", "200.")
}

#[test]
fn rows_that_fail() {
    let steps = rows("| path |\n|---|\n| 404 |\n| order |\n| 500 |");
    all_formats(&project(ADMIN, &steps), &[]).assert("rows");
}

#[test]
fn a_failure_in_an_included_file() {
    let steps = step("S01", "GET /order", "200.");
    let folder = project(
        ADMIN,
        &format!("## Preconditions\n\n- Include `_shared/shop.md`.\n\n## Steps\n\n{steps}"),
    );
    folder.write("docs/runbooks/_shared/shop.md", bullet("A shop:", "POST /409", ""));
    all_formats(&folder, &[]).assert("included");
}

#[test]
fn faults_and_failures() {
    let expects = |text: &str| step("S01", "GET /order", &format!("200. {text}"));
    let given = |text: &str| {
        step(&format!("S01 Given: {text}\n\n```http\nPOST /409\n```\n"), "GET /order", "200.")
    };
    table(
        shop,
        &[
            ("a Given that fails", given("A shop exists:")),
            ("a status in a Given", given("A shop exists, which returns 201:")),
            ("no table", rows("")),
            ("no rows", rows("| path |\n|---|")),
            ("a column that nothing reads", rows("| path | why |\n|---|---|\n| order | fine |")),
            ("a pipe in a cell", rows("| path |\n|---|\n| `a|b` |")),
            ("a table under Expected", expects("\n\nFor each row:")),
            ("a wait for nothing", expects("Wait 1 second.")),
            ("Within before a check", expects("Within 1 second, `status` is `paid`.")),
            ("a write that is unchanged", expects("Read-back: `POST /order` is unchanged.")),
            ("nothing to compare with", expects("Read-back: `GET /404` is unchanged.")),
        ],
    )
    .assert("messages");
}
