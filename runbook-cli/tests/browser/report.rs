//! `runbook report`, read by a runbook of its own.

use runbook_tests::{Mock, Run, reply};
use serde_json::json;

use crate::{PROGRAM, assert_cells, command, html, project, site, step};

const SCRIPT: &str = "<script>document.write('ow' + 'ned')</script>";

#[test]
fn the_report_shows_a_run_and_keeps_text_as_text() {
    let shop = site(|path, _| {
        if path == "/api" { reply(500, format!("reply {SCRIPT}")) } else { html(200, "Orders") }
    });
    let keys = "roles: [anonymous]\ndesign:\n  orders: orders.svg";
    let folder = project(
        keys,
        &step("S01", "/\nDesign: orders", &[], "the page shows \"Orders\"."),
        json!({ "design": {} }),
    );
    folder
        .write("orders.svg", "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>")
        .write("api.json", r#"{ "openapi": "3.0.0", "paths": { "/api": { "get": {} } } }"#)
        .runbook("bank.pay", "roles: [anonymous]", &runbook_tests::step("S01", "GET /api", "200."))
        .edit("docs/runbooks/bank/pay.md", "A flow", &format!("\"title {SCRIPT}\""));
    command(&folder, &shop).run().exited(1);
    folder.command(PROGRAM).args(["report", "--openapi", "api.json"]).run().succeeded();
    let report = folder.read(".runbooks/report.html");
    assert!(
        report.contains("src=\"data:image/png;base64,")
            && report.contains("src=\"data:image/svg+xml;base64,")
    );

    // The escaping must hold without the policy, too.
    let server = Mock::new(move |_| html(200, &report.replace("Content-Security-Policy", "none")));
    let steps = [
        step(
            "S01",
            "/",
            &[],
            r#"the page shows "title <script>" and "reply <script>". The page does not show "owned"."#,
        ),
        step(
            "S02",
            "/",
            &[],
            r#"the page shows "status: expected 200, got 500", "✕ failed" and "shop.flow". The row of "GET /api" shows "allowed"."#,
        ),
        step(
            "S03",
            "/",
            &[r#"Tick "not passed"."#],
            r#"the page shows "bank.pay" and the page no longer shows "shop.flow"."#,
        ),
        step("S04", "/", &[], r#"the page does not show "Screenshot"."#),
        step(
            "S05",
            "/",
            &[r#"Click "✓ passed"."#],
            r#"the page shows "Screenshot", "Difference" and "of the screen differs from orders.svg"."#,
        ),
    ];
    let reader =
        project("roles: [anonymous]\nviewports: [desktop, mobile]", &steps.concat(), json!({}));
    assert_cells(
        command(&reader, &server).args(["--var", &format!("script={SCRIPT}")]),
        &["passed"; 10],
    );
    assert!(server.lines().iter().all(|line| line == "GET /" || line == "GET /favicon.ico"));
}

#[test]
fn a_screenshot_shows_no_secret() {
    let picture = |text: &'static str| {
        let shop = site(move |_, _| {
            html(200, &format!("Orders<p style='width: 20em'>Key: {text}</p><input value={text}>"))
        });
        let steps = step("S01", "/", &[], "the page shows \"Key\".")
            + &step("S02 Parents: S01", "/", &[], "the page shows \"Key\".");
        let folder = project("roles: [anonymous]", &steps, json!({}));
        assert_cells(
            command(&folder, &shop).args([
                "--evidence",
                "--var",
                "token=zq9-first",
                "--var",
                "secret=zq9-other",
            ]),
            &["passed"; 2],
        );
        let file = &folder.files(".runbooks/evidence")[0];
        std::fs::read(folder.path(".runbooks/evidence").join(file)).unwrap()
    };
    assert!(picture("zq9-first") == picture("zq9-other"));
    assert!(picture("plain") != picture("other"));
}

#[test]
fn a_failure_has_a_trace_with_no_secret_and_what_passed_is_folded() {
    let shop = site(|path, _| match path {
        "/save?token=zq9-first" => reply(503, ""),
        _ => html(
            200,
            "<button onclick='fetch(`/save?token=zq9-first`); console.warn(`sending`); this.after(` Wait`)'>Save</button>",
        ),
    });
    let steps = step("S01", "/", &[r#"Click "Save"."#], r#"the page shows "Saved"."#);
    let folder = project("roles: [anonymous]", &steps, json!({}));
    let sound = folder.read("docs/runbooks/shop/flow.md").replace("shop.flow", "shop.sound");
    folder.write("docs/runbooks/shop/sound.md", sound.replace("Saved", "Wait"));
    let output =
        assert_cells(command(&folder, &shop).args(["--var", "token=zq9-first"]), &["failed"]);
    output.hides("zq9-first");
    let trace = &output.json()["runbooks"][0]["cells"][0]["trace"];
    let picture = |n: usize| {
        std::fs::read(folder.path(trace["sentences"][n]["picture"].as_str().unwrap())).unwrap()
    };
    assert!(picture(0) != picture(1));

    folder.command(PROGRAM).arg("report").run().succeeded();
    let report = folder.read(".runbooks/report.html");
    let server = Mock::new(move |_| html(200, &report));
    let steps = [
        step(
            "S01",
            "/",
            &[],
            r#"the page shows "When it failed", "503" and "warning: sending". The "✓ passed" link does not appear."#,
        ),
        step(
            "S02",
            "/",
            &[r#"Click "shop.sound"."#, r#"Click "✓ passed"."#],
            r#"the page shows `the page shows "Wait"`."#,
        ),
    ];
    let reader = project("roles: [anonymous]", &steps.concat(), json!({}));
    assert_cells(&mut command(&reader, &server), &["passed"; 2]);
}
