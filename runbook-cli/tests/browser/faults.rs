//! A fault in the app fails its own cells, and no other.

use runbook_tests::{Mock, Run, reply};
use serde_json::json;

use crate::{PASSWORD, assert_cells, cells, command, html, project, site, step};

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    ButtonForViewer,
    WrongMessage,
    NoMenuOnMobile,
    ErrorPageForViewer,
}

/// The cells that did not pass.
fn bad_cells(fault: Fault) -> Vec<String> {
    let shop = site(move |path, role| {
        let when = |holds: bool, text: &'static str| if holds { text } else { "" };
        match (path, role) {
            ("/orders", _) => html(
                200,
                &format!(
                    "<h1>Orders</h1>{}<p id=m></p>",
                    when(
                        role == "admin" || fault == Fault::ButtonForViewer,
                        "<button onclick='m.append(`Order saved.`)'>Save</button>"
                    )
                    .replace("saved", if fault == Fault::WrongMessage { "lost" } else { "saved" })
                ),
            ),
            ("/tools", "viewer") if fault == Fault::ErrorPageForViewer => html(500, "Oops"),
            ("/tools", _) => html(
                200,
                &format!("<h1>Tools</h1>{}", when(role == "admin", "<a href=/>Export</a>")),
            ),
            _ => html(
                200,
                &format!(
                    "<style>{}</style><details><summary>Menu</summary><a href=/orders>Orders</a></details>",
                    when(
                        fault == Fault::NoMenuOnMobile,
                        "@media (max-width: 500px) { details { display: none } }"
                    )
                ),
            ),
        }
    });
    let steps = [
        step(
            "S01",
            "/orders",
            &["Click \"Save\"."],
            "the page shows \"Order saved.\"\n- viewer: read-only. The heading is \"Orders\". \"Save\" does not appear.",
        ),
        step("S02", "/", &["Click \"Menu\".", "Click \"Orders\"."], "the heading is \"Orders\"."),
        step(
            "S03",
            "/tools",
            &[],
            "\"Export\" appears.\n- viewer: hidden. \"Export\" does not appear.",
        ),
    ];
    let folder =
        project("roles: [admin, viewer]\nviewports: [desktop, mobile]", &steps.concat(), json!({}));
    let all = cells(&command(&folder, &shop).run());
    assert_eq!(all.len(), 12);
    all.into_iter()
        .filter(|(_, cell)| !cell.starts_with("passed"))
        .map(|(key, cell)| format!("{key} {cell}"))
        .collect()
}

#[test]
fn a_sound_app_passes() {
    assert_eq!(bad_cells(Fault::None), [""; 0]);
}

#[test]
fn a_button_shown_to_a_read_only_role() {
    let expected =
        ["desktop", "mobile"].map(|size| format!("S01 viewer@{size} failed: \"Save\" appears"));
    assert_eq!(bad_cells(Fault::ButtonForViewer), expected);
}

#[test]
fn a_wrong_message() {
    let seen = "failed: \"Order saved.\" is not shown; there is: Orders Save Order lost.";
    assert_eq!(
        bad_cells(Fault::WrongMessage),
        ["desktop", "mobile"].map(|size| format!("S01 admin@{size} {seen}"))
    );
}

#[test]
fn a_menu_missing_on_mobile_only() {
    let expected = ["admin", "viewer"]
        .map(|role| format!("S02 {role}@mobile failed: there is no button or link \"Menu\""));
    assert_eq!(bad_cells(Fault::NoMenuOnMobile), expected);
}

#[test]
fn an_error_page_where_something_is_not_to_appear() {
    let expected = ["desktop", "mobile"]
        .map(|size| format!("S03 viewer@{size} failed: the page came with status 500"));
    assert_eq!(bad_cells(Fault::ErrorPageForViewer), expected);
}

#[test]
fn nothing_is_absent_from_a_broken_page() {
    let shop = site(|path, _| match path {
        "/0" => html(404, "Not found"),
        "/1" => html(200, ""),
        "/2" => html(200, "Orders<script>missing()</script>"),
        "/3" => html(200, "Orders<script>fetch('/down')</script>"),
        "/4" => reply(302, "").header("Location: /login"),
        "/5" => html(
            200,
            "Orders<script>fetch('/slow').then(() => document.body.append(' Delete'))</script>",
        ),
        "/6" => html(200, "<button onclick='this.after(` Delete`)'>More</button>"),
        "/slow" => reply(200, "").after(600),
        _ => reply(500, ""),
    });
    let mut steps: String = (0..6)
        .map(|n| step(&format!("S0{n}"), &format!("/{n}"), &[], "\"Delete\" does not appear."))
        .collect();
    steps += &step(
        "S06",
        "/6",
        &["Click \"More\"."],
        "\"Delete\" appears.\n- viewer: hidden. \"More\" appears and \"Delete\" does not appear.",
    );
    let why = |rest| format!("failed: this absence proves nothing, as the page {rest}");
    let expected = [
        "came with status 404",
        "is blank",
        "had an error: Uncaught ReferenceError",
        "had an error: /down returned 500",
        "is the sign-in page",
    ]
    .map(why);
    let expected: Vec<_> =
        expected.iter().map(String::as_str).chain(["failed: \"Delete\" appears"; 2]).collect();
    assert_cells(&mut command(&project("roles: [viewer]", &steps, json!({})), &shop), &expected);
}

#[test]
fn a_bare_denial_needs_a_refusal() {
    let shop = site(|path, _| match path {
        "/0" => html(403, "No"),
        "/1" => reply(302, "").header("Location: /login"),
        "/2" => reply(403, ""),
        _ => html(200, "Orders"),
    });
    let steps: String = (0..4)
        .map(|n| {
            step(
                &format!("S0{n}"),
                &format!("/{n}"),
                &[],
                "the page shows \"Orders\".\n- anonymous: denied.",
            )
        })
        .collect();
    let expected =
        ["passed", "passed", "passed", "failed: expected 401, 403 or the sign-in page, got 200"];
    assert_cells(&mut command(&project("roles: [anonymous]", &steps, json!({})), &shop), &expected);
}

#[test]
fn a_role_that_cannot_sign_in_proves_nothing() {
    let shop = site(|_, _| html(200, "Orders"));
    let folder = project(
        "roles: [admin, viewer]",
        &step("S01", "/", &[], "the page shows \"Orders\"."),
        json!({}),
    );
    folder.write(".env.local", "ADMIN=admin\nPASSWORD=not-the-one\n");
    assert_cells(
        &mut command(&folder, &shop),
        &[
            "blocked: admin cannot sign in: the page still asks for a password",
            "blocked: viewer cannot sign in: the variable VIEWER is not set",
        ],
    );
    let path = "docs/runbooks/runbooks.config.json";
    let mut config: serde_json::Value = serde_json::from_str(&folder.read(path)).unwrap();
    config["accounts"].as_object_mut().unwrap().remove("viewer");
    folder.write(path, config.to_string());
    command(&folder, &shop)
        .args(["--role", "viewer"])
        .run()
        .exited(2)
        .shows("no selected role has an account");
    assert_cells(
        &mut command(&folder, &Mock::new(|_| reply(404, ""))),
        &["blocked: admin cannot sign in: /login came with status 404", "no-account"],
    )
    .shows("nothing is proven for viewer: `accounts` in the config does not list it");
}

#[test]
fn a_failure_has_its_address_console_and_screenshot() {
    let shop = site(|_, _| {
        html(200, &format!("Hello {PASSWORD}<script>console.error('out of stock')</script>"))
    });
    let folder = project(
        "roles: [admin]",
        &step("S01", "/orders", &[], "the page shows \"Orders\"."),
        json!({}),
    );
    let output = assert_cells(&mut command(&folder, &shop), &["failed"]);
    output
        .shows(&format!("page     {}/orders", shop.url))
        .shows("console  out of stock")
        .hides(PASSWORD);
    let file = output.json()["runbooks"][0]["cells"][0]["screenshot"].as_str().unwrap().to_owned();
    assert!(std::fs::read(folder.path(&file)).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn the_browser_stays_in_the_app() {
    let elsewhere = site(|_, _| html(200, "Elsewhere"));
    let url = elsewhere.url.clone();
    let shop = site(move |path, _| match path {
        "/away" => reply(302, "").header(&format!("Location: {url}")),
        _ => html(200, &format!("<a href={url}>Link</a> <a href={url} target=_blank>Tab</a>")),
    });
    let steps = [
        ("S01", "/away", &[][..]),
        ("S02", "/", &["Click \"Link\"."]),
        ("S03", "/", &["Click \"Tab\"."]),
    ];
    let steps =
        steps.map(|(id, page, actions)| step(id, page, actions, "the page shows \"Elsewhere\"."));
    assert_cells(
        &mut command(&project("roles: [anonymous]", &steps.concat(), json!({})), &shop),
        &["failed: the page tried to reach"; 3],
    );
    assert_eq!(elsewhere.lines(), [""; 0]);
}
