//! Each built-in phrase holds where it should, and fails where it should not.

use runbook_tests::reply;
use serde_json::json;

use crate::{assert_cases, assert_cells, command, html, project, site, step};

const PAGE: &str = r#"<h1>Orders</h1><h2>Open</h2><p>11 results</p><p hidden>Secret</p>
<label>Client: <input value=Acme onkeydown="keys.append(event.key)"></label> <input aria-label=Note>
<label>Size <select><option>Small<option>Large</select></label>
<label><input type=checkbox checked> Paid</label> <button disabled>Ship</button>
<table><tr><td>A-1<td><button onclick="out.append('first gone')">Drop</button>
<tr><td>A-2<td><button onclick="setTimeout(() => out.append('second gone'), 300)">Drop</button></table>
<h2>Closed</h2><p>Nothing yet</p><p id=out></p><p id=keys></p>"#;

/// Actions, a check, and how the cell starts.
const ROWS: [(&[&str], &str, &str); 24] = [
    (&[], r#"the page shows "11 results"."#, "passed"),
    (&[], r#"the page shows "1 result"."#, "failed"),
    (&[], r#"the page shows "Secret"."#, "failed"),
    (&[], r#"the page does not show "Secret"."#, "passed"),
    (&[], r#"the page does not show "Nothing yet"."#, "failed"),
    (&[], r#"the page shows "Nothing yet" under "Closed"."#, "passed"),
    (&[], r#"the page shows "Nothing yet" under "Open"."#, "failed"),
    (&[], r#"the heading is "Open"."#, "failed: the heading is \"Orders\""),
    (&[], r#""Client" holds "Acme" and "Note" is empty."#, "passed"),
    (&[], r#""Client" is empty."#, "failed: \"Client\" holds \"Acme\""),
    (&[], r#""Paid" is checked and "Ship" is disabled."#, "passed"),
    (&[], r#""Ship" is enabled."#, "failed"),
    (&[], "redirects to /other.", "failed: the address is"),
    (
        &[r#"Type "Zoë" in "Client"."#],
        r#""Client" holds "Zoë" and the page shows "BackspaceZoë"."#,
        "passed",
    ),
    (
        &[r#"Type "x" in "Client" and press Enter."#],
        r#"the page shows "BackspacexEnter"."#,
        "passed",
    ),
    (&[r#"Type "x" in "Note"."#, "Reload the page."], r#""Note" is empty."#, "passed"),
    (&[r#"Select "Large" in "Size"."#], r#""Size" holds "Large"."#, "passed"),
    (
        &[r#"Select "Huge" in "Size"."#],
        r#""Size" holds "Small"."#,
        "failed: \"Size\" has no option",
    ),
    (&[r#"Untick "Paid"."#], r#""Paid" is checked."#, "failed: \"Paid\" is not checked"),
    (
        &[r#"Click "Drop"."#],
        r#"the page shows "gone"."#,
        "failed: button or link \"Drop\" fits 2 things",
    ),
    (&[r#"Click "Drop" in the row of "A-2"."#], r#"the page shows "second gone"."#, "passed"),
    (&[r#"Click "Ship"."#], r#"the heading is "Orders"."#, "failed: \"Ship\" is disabled"),
    (&[], r#""<typo>" does not appear."#, "blocked"),
    (&[], r#"the heading is "Orders" and it looks good."#, "blocked"),
];

#[test]
fn every_phrase_can_pass_and_fail() {
    let steps =
        ROWS.iter().enumerate().map(|(n, row)| step(&format!("S{n:02}"), "/orders", row.0, row.1));
    let harness = json!({ "harness": { "browser": { "timeoutSeconds": 1 } } });
    let folder = project("roles: [anonymous]", &steps.collect::<String>(), harness);
    assert_cells(&mut command(&folder, &site(|_, _| html(200, PAGE))), &ROWS.map(|row| row.2));
}

/// A page, an Action, a check, and how the cell starts.
const TRAPS: [[&str; 4]; 18] = [
    [
        "<table><tr><td>Ann<td><button>Drop</button></table>",
        "",
        r#""Drop" does not appear next to "Ann"."#,
        "failed",
    ],
    [
        "<div><div>Ann</div><div><button>Drop</button></div></div>",
        "",
        r#""Drop" does not appear next to "Ann"."#,
        "failed",
    ],
    [
        "<p>Ann</p><p><span>Bob</span> <button>Drop</button>",
        "",
        r#""Drop" appears next to "Bob"."#,
        "passed",
    ],
    [
        "<table><tr><td><ul><li>Ann</ul><td><button>Drop</button></table>",
        "",
        r#""Drop" does not appear in the row of "Ann"."#,
        "failed",
    ],
    [
        "Orders<script>fetch('/gone')</script>",
        "",
        r#""Drop" does not appear."#,
        "failed: this absence",
    ],
    ["Orders<script src=/gone></script>", "", r#""Drop" does not appear."#, "failed: this absence"],
    [
        "7<span style='margin-left:8px'>Late</span>",
        "",
        r#"the page does not show "Late"."#,
        "failed",
    ],
    [
        "<p style='position:fixed;right:0;transform:translateX(100%)'>Saved",
        "",
        r#"the page shows "Saved"."#,
        "failed",
    ],
    ["<p style='position:fixed;top:-100px'>Saved", "", r#"the page shows "Saved"."#, "failed"],
    ["<p style='margin-top:3000px'>Saved", "", r#"the page shows "Saved"."#, "passed"],
    [
        "<button onclick='setTimeout(() => this.after(` Oops`), 250)'>Go</button>",
        r#"Click "Go"."#,
        r#""Oops" does not appear."#,
        "failed",
    ],
    ["Balance: -50.00", "", r#"the page shows "50.00"."#, "failed"],
    ["<input type=checkbox readonly aria-label=All>", "", r#""All" is disabled."#, "failed"],
    [
        "<input aria-label=Name><p aria-modal=true>Wait",
        r#"Type "A" in "Name"."#,
        r#""Name" holds "A"."#,
        "failed",
    ],
    [
        "<select aria-label=Size><option>S<optgroup disabled><option>L</select>",
        r#"Select "L" in "Size"."#,
        r#""Size" holds "L"."#,
        "failed",
    ],
    [
        "<input type=checkbox aria-label=All style='opacity:0'>",
        r#"Tick "All"."#,
        r#""All" is checked."#,
        "passed",
    ],
    [
        "<input type=date aria-label=Due>",
        r#"Type "2026-03-04" in "Due"."#,
        r#""Due" holds "2026-03-04"."#,
        "passed",
    ],
    [
        "<button><span style='visibility:hidden'>Wait</span> Save</button>",
        "",
        r#"the "Save" button appears."#,
        "passed",
    ],
];

#[test]
fn a_phrase_goes_by_what_a_user_sees() {
    assert_cases(&TRAPS);
}

#[test]
fn a_child_keeps_what_its_parent_typed_but_not_what_its_sibling_did() {
    let steps = [
        step(
            "S01",
            "/orders/{id}",
            &[r#"Type "kept" in "Note"."#],
            r#"the address is /orders/{id}."#,
        ),
        step(
            "S02 Parents: S01",
            "/orders/{id}",
            &[r#"Click "Drop" in the row of "A-1"."#],
            r#""Note" holds "kept"."#,
        ),
        step("S03 Parents: S01", "/orders/{id}", &[], r#"the page does not show "first gone"."#),
    ];
    let (folder, shop) =
        (project("roles: [anonymous]", &steps.concat(), json!({})), site(|_, _| html(200, PAGE)));
    assert_cells(command(&folder, &shop).args(["--var", "id=a/b"]), &["passed"; 3]);
    assert_eq!(shop.lines().iter().filter(|line| *line == "GET /orders/a%2Fb").count(), 2);
}

#[test]
fn a_lazy_frame_a_service_worker_and_half_an_emoji_do_not_hang_a_page() {
    let shop = site(|path, _| match path {
        "/lazy" => html(
            200,
            "Orders<div style='height: 900em'></div><iframe loading=lazy src=/frame></iframe>",
        ),
        "/worker" => html(
            200,
            "Wait<script>navigator.serviceWorker.register('/sw.js'); navigator.serviceWorker.ready.then(() => document.body.append(' Ready'))</script>",
        ),
        "/sw.js" => runbook_tests::reply(200, "").header("Content-Type: text/javascript"),
        "/emoji" => html(
            200,
            "<p></p><script>document.body.append('Party 🎉'.slice(0, 7)); setTimeout(() => document.body.append(' Late'), 300)</script>",
        ),
        _ => html(200, "A frame"),
    });
    let steps =
        [("S01", "/lazy", "Orders"), ("S02", "/worker", "Ready"), ("S03", "/emoji", "Late")];
    let steps =
        steps.map(|(id, page, text)| step(id, page, &[], &format!("the page shows \"{text}\".")));
    let patient = json!({ "harness": { "browser": { "timeoutSeconds": 10 } } });
    assert_cells(
        &mut command(&project("roles: [anonymous]", &steps.concat(), patient), &shop),
        &["passed"; 3],
    );
}

#[test]
fn a_ui_step_has_given_requests_and_read_backs_that_wait_or_compare() {
    let clicks = std::sync::atomic::AtomicUsize::new(0);
    let site = site(move |path, _| match path {
        "/click" => {
            reply(200, clicks.fetch_add(1, std::sync::atomic::Ordering::Relaxed).to_string())
        }
        "/clicks" => reply(200, format!(r#"{{"n":{clicks:?}}}"#)),
        "/things" => reply(200, r#"{"id":4}"#),
        _ => html(200, r#"<button onclick="fetch('/click')">Count</button>"#),
    });
    let given = "Given: A thing exists:\n\n```http\nPOST /things\n```\n\n```json\n{ \"id\": \"<thing>\" }\n```\n";
    let (click, unchanged) = ([r#"Click "Count"."#], "Read-back: `GET /clicks` is unchanged.");
    let steps = [
        step(&format!("S01 {given}"), "/things/<thing>", &[], &format!("Wait 1 ms. {unchanged}")),
        step(
            "S02",
            "/",
            &click,
            "Within 30 seconds, Read-back: `GET /clicks` returns 200 with\n\n```json\n{ \"n\": 1 }\n```",
        ),
        step(
            "S03",
            "/",
            &click,
            &format!(
                "Within 30 seconds, Read-back: `GET /clicks` returns 200 with\n\n```json\n{{ \"n\": 2 }}\n```\n\n{unchanged}"
            ),
        ),
        step("S04", "/", &[], &format!("{unchanged} `$.n` is at least 2. \"Count\" appears.")),
        step("S05", "/", &[], "Read-back: `GET /clicks` returns 200. `n` is less than 2."),
        step("S06", "/", &[], &format!("{unchanged} \"Count\" appears. `n` is 2.")),
    ];
    let folder = project("roles: [anonymous]", &steps.concat(), json!({}));
    assert_cells(
        &mut command(&folder, &site),
        &[
            "passed",
            "passed",
            "failed: read-back: the body's `n` has changed",
            "passed",
            "failed: read-back: n: expected it to be less than",
            "blocked: nothing checks this claim",
        ],
    );
    assert!(site.lines().contains(&"GET /things/4".into()));
}
