//! What a ui failure prints and writes.

use runbook_tests::{Run, Snapshot};
use serde_json::json;

use crate::{PROGRAM, command, html, project, site, step};

#[test]
fn a_missing_text_and_a_missing_button() {
    let shop = site(|_, _| {
        html(200, "<h1>Orders</h1><button>Save</button><script>console.error('no prices')</script>")
    });
    let steps = [
        step("S01", "/orders", &[], "the page shows \"Order saved.\""),
        step("S02", "/orders", &["Click \"Send\"."], "the heading is \"Orders\"."),
    ];
    let folder = project("roles: [admin]\nviewports: [desktop]", &steps.concat(), json!({}));
    let terminal = folder
        .command(PROGRAM)
        .args(["run", "--base-url", &shop.url, "--junit", "junit.xml"])
        .run();
    Snapshot::default()
        .output("runbook run", &terminal)
        .section("junit.xml", &folder.read("junit.xml"))
        .output("the same with --json", &command(&folder, &shop).run())
        .assert("failures");
}
