//! Preconditions and Cleanup that fail.

use runbook_tests::step;

use crate::{ADMIN, BOTH, all_formats, bullet, json_block, project, shop, table};

fn runbook_body(preconditions: &str, steps: &str, cleanup: &str) -> String {
    format!("## Preconditions\n\n{preconditions}## Steps\n\n{steps}## Cleanup\n\n{cleanup}")
}

#[test]
fn failed_preconditions_block_every_cell() {
    let steps = step("S01", "GET /order", "200.") + &step("S02 Parents: S01", "GET /order", "200.");
    let body = runbook_body(
        &bullet("As admin, a shelf:", "POST /500", ""),
        &steps,
        &bullet("Remove it:", "DELETE /404", ""),
    );
    all_formats(&project(BOTH, &body), &[]).assert("preconditions");
}

#[test]
fn a_failed_cleanup_fails_a_run_whose_cells_pass() {
    let cleanup = bullet("The shelf:", "DELETE /404", "")
        + &bullet("The cart:", "POST /order", &json_block(r#"{ "id": 8 }"#));
    let body = runbook_body("", &step("S01", "GET /order", "200."), &cleanup);
    all_formats(&project(ADMIN, &body), &[]).assert("cleanup");
}

#[test]
fn other_failures_around_the_steps() {
    let get = step("S01", "GET /order", "200.");
    let before = |bullets: String| runbook_body(&bullets, &get, "");
    let makes = bullet("An order:", "POST /order", &json_block(r#"{ "id": "<order>" }"#));
    let after = |text: &str, request: &str| runbook_body(&makes, &get, &bullet(text, request, ""));
    table(
        shop,
        &[
            (
                "a wrong body",
                before(bullet(
                    "An order:",
                    "POST /order",
                    &json_block(r#"{ "id": 8, "paid": true }"#),
                )),
            ),
            ("a name with no value", before(bullet("A line:", "POST /order/<order>", ""))),
            (
                "an account that cannot sign in",
                before(bullet("As clerk, an order:", "POST /order", "")),
            ),
            ("Cleanup with a captured name", after("Remove it:", "DELETE /500/<order>")),
            ("Cleanup with a mistyped name", after("Remove it:", "DELETE /order/<ordre>")),
            (
                "Cleanup with a name that nothing gives",
                after("Remove it:", "DELETE /order/<shelf>"),
            ),
            (
                "Cleanup as an account that cannot sign in",
                after("As clerk, remove it:", "DELETE /order/<order>"),
            ),
        ],
    )
    .assert("other_failures");
}
