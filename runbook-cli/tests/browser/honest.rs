//! Absences and sign-ins that could pass without being true.

use runbook_tests::{Mock, Seen, reply};
use serde_json::json;

use crate::{assert_cases, assert_cells, command, html, project, step};

#[test]
fn an_absence_is_loose_and_lasts_the_whole_step() {
    let absent = r#"the "Drop" button does not appear."#;
    let flash = "<button onclick='this.after(` Oops`)'>Go</button> <a href=/next>Next</a>";
    let go_on = r#"Click "Go". Click "Next"."#;
    assert_cases(&[
        [
            "<button aria-label='Gone for good'>Drop</button>",
            "",
            absent,
            "failed: \"Drop\" appears",
        ],
        ["<button>drop (3)</button>", "", absent, "failed: \"Drop\" appears, as \"drop (3)\""],
        [
            "Hi<iframe srcdoc='<button>Drop</button>'></iframe>",
            "",
            absent,
            "failed: \"Drop\" appears",
        ],
        [
            "Hi<p><template shadowrootmode=open><button>Drop</button></template>",
            "",
            absent,
            "failed: \"Drop\" appears",
        ],
        [
            "Hi<script>setTimeout(() => document.body.innerHTML = '<button>Drop</button>', 1500)</script>",
            "",
            absent,
            "failed: \"Drop\" appears",
        ],
        [
            "Hi<script>fetch('/slow').then(() => document.body.innerHTML = '<button>Drop</button>')</script>",
            "",
            absent,
            "failed: \"Drop\" appears",
        ],
        [
            "Hi<script>console.error(new Error('boom'))</script>",
            "",
            absent,
            "failed: this absence proves nothing",
        ],
        [
            "<button>Dropped</button><script>(async () => { for (;;) await fetch('/next') })()</script>",
            "",
            absent,
            "passed",
        ],
        [
            flash,
            go_on,
            r#"the page does not show "Oops"."#,
            "failed: \"Oops\" is shown at some time in the step",
        ],
        [flash, go_on, r#"the page no longer shows "Oops"."#, "passed"],
        [flash, r#"Click "Go"."#, r#"after a reload the page does not show "Oops"."#, "passed"],
    ]);
}

#[test]
fn a_text_is_shown_if_a_person_can_read_it() {
    let shown = r#"the page shows "Saved"."#;
    let undone = "<button onclick='out.append(`Saved`); fetch(`/slow`).then(() => out.remove())'>Go</button><p id=out>";
    assert_cases(&[
        [
            "Saved<div style='position:fixed;inset:0;background:white'></div>",
            "",
            shown,
            "failed: \"Saved\" is covered",
        ],
        ["Saved<div style='position:fixed;inset:0;background:#0004'></div>", "", shown, "passed"],
        [
            "<p style='margin-top:200vh'>Saved</p><div style='position:fixed;inset:0;background:white'></div>",
            "",
            shown,
            "failed: \"Saved\" is covered",
        ],
        [
            "<p style='margin-top:200vh'>Saved</p><div style='position:fixed;top:0;background:white'>Menu</div>",
            "",
            shown,
            "passed",
        ],
        ["<div style='height:0;overflow:hidden'><p>Saved</div>", "", shown, "failed"],
        [
            "<div style='height:0;overflow:hidden'><p style='position:absolute'>Saved</div>",
            "",
            shown,
            "passed",
        ],
        [
            "<div style='height:50px;overflow:auto'><p style='margin-top:500px'>Saved</div>",
            "",
            shown,
            "passed",
        ],
        [
            "<p style='background:white;height:90px'></p><p style='position:fixed;top:20px;pointer-events:none'>Saved",
            "",
            shown,
            "passed",
        ],
        [undone, r#"Click "Go"."#, shown, "failed: this held at first, but changed"],
    ]);
}

#[test]
fn a_sign_in_needs_more_than_a_form_that_is_gone() {
    let outcomes = [
        (
            html(200, "Sorry"),
            "blocked: admin cannot sign in: the form is gone, but nothing shows a session",
        ),
        (
            html(200, "Sorry <a hidden href=/>Log out</a>").header("Set-Cookie: flash=no"),
            "blocked: admin cannot sign in: the form is gone",
        ),
        (
            html(403, "Sorry").header("Set-Cookie: sid=2"),
            "blocked: admin cannot sign in: POST http",
        ),
        (
            html(200, "Wrong password").header("Set-Cookie: sid=2"),
            "blocked: admin cannot sign in: the page or its address says",
        ),
        (html(200, "Hello").header("Set-Cookie: sid=2"), "passed"),
    ];
    let steps = step("S01", "/", &[], r#"the page shows "Orders"."#);
    for (answer, expected) in outcomes {
        let shop = Mock::new(move |seen: &Seen| match seen.line.as_str() {
            "GET /login" => html(
                200,
                "<form method=post><input><input type=password><button>Go</button></form>",
            ),
            "POST /login" => answer.clone(),
            "GET /" => html(200, "Orders"),
            _ => reply(404, ""),
        });
        assert_cells(
            &mut command(&project("roles: [admin]", &steps, json!({})), &shop),
            &[expected],
        );
    }
}
