//! Absences and sign-ins that could pass without being true.

use runbook_tests::{Mock, Run, Seen, reply};
use serde_json::{Value, json};

use crate::{PASSWORD, assert_cases, assert_cells, command, html, project, site, step};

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
        (
            html(200, "Mot de passe faux").header("Set-Cookie: sid=2"),
            "blocked: admin cannot sign in: the form is gone and a session has begun, but the same happens to a made-up user",
        ),
        (
            html(200, "Non <script>localStorage.token = undefined</script>"),
            "blocked: admin cannot sign in: the form is gone and",
        ),
        (html(403, "Locked <a href=/>Log out</a>"), "blocked: admin cannot sign in: POST http"),
        (
            html(200, "<input name=code>").header("Set-Cookie: sid=2"),
            "blocked: admin cannot sign in: the page asks for a code",
        ),
        (html(200, "Hello <a href=/>Log out</a>"), "passed"),
        (html(200, "Hello <script>localStorage.token = 'a1b2c3d4e5f6a7b8'</script>"), "passed"),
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

/// It turns a wrong password away in French, with a 200 and a new session. `home` is for the signed in.
fn french_site(home: &'static str) -> Mock {
    Mock::new(move |seen: &Seen| {
        let is_in = seen.header("cookie") == Some("sid=in");
        match seen.line.as_str() {
            "GET /login" => html(
                200,
                "<form method=post><input name=n><input name=p type=password><button>Go</button></form>",
            ),
            "POST /login" if seen.text().ends_with(PASSWORD) => {
                reply(303, "").header(&format!("Location: {home}")).header("Set-Cookie: sid=in")
            }
            "POST /login" if home == "/accueil" && !seen.text().starts_with("n=admin") => {
                reply(303, "").header("Location: /login")
            }
            "POST /login" => html(200, "Mot de passe faux <a href=/login>Retour</a>")
                .header("Set-Cookie: sid=out"),
            "GET /compte" if !is_in => reply(302, "").header("Location: /login"),
            _ => html(200, if is_in { "Commandes de admin" } else { "Commandes" }),
        }
    })
}

#[test]
fn a_refusal_in_any_language_is_told_from_a_sign_in() {
    let steps = step("S01", "/", &[], r#"the page shows "Commandes"."#);
    let run = |shop: &Mock, password: &str, browser: Value, expected: &str| {
        let folder =
            project("roles: [admin]", &steps, json!({ "harness": { "browser": browser } }));
        assert_cells(command(&folder, shop).env("PASSWORD", password), &[expected]);
    };
    let (plain, blocked) = (json!({ "timeoutSeconds": 1 }), "blocked: admin cannot sign in");

    let shop = french_site("/compte");
    run(&shop, PASSWORD, plain.clone(), "passed");
    run(&shop, "not-the-one", plain.clone(), blocked);

    // This one turns an unknown user away otherwise than a wrong password.
    let shop = french_site("/accueil");
    run(&shop, PASSWORD, plain.clone(), "passed");
    run(&shop, "not-the-one", plain.clone(), blocked);

    // A public first page tells no one apart, so the config must.
    let shop = french_site("/");
    run(&shop, PASSWORD, plain, blocked);
    let told = json!({ "timeoutSeconds": 1, "signedInText": "de admin" });
    run(&shop, PASSWORD, told.clone(), "passed");
    run(&shop, "not-the-one", told, blocked);
    let on_the_form = json!({ "timeoutSeconds": 1, "signedInText": "Go" });
    run(&shop, PASSWORD, on_the_form, "blocked: admin cannot sign in: the sign-in page shows");
}

#[test]
fn an_absence_looks_into_closed_shadow_roots_and_frames_of_other_origins() {
    let (no_secret, is_shown) =
        (r#"the page does not show "Salary"."#, "failed: \"Salary\" is shown");
    assert_cases(&[
        [
            "Staff <div><template shadowrootmode=closed><p>Salary</p></template></div>",
            "",
            no_secret,
            is_shown,
        ],
        [
            "Staff <p id=h></p><script>h.attachShadow({ mode: 'closed' }).innerHTML = 'Salary'</script>",
            "",
            no_secret,
            is_shown,
        ],
        ["Staff <iframe sandbox srcdoc='Salary'></iframe>", "", no_secret, is_shown],
        ["Staff <iframe sandbox srcdoc='Names'></iframe>", "", no_secret, "passed"],
        [
            "Staff <iframe sandbox srcdoc='Names'></iframe><iframe style='opacity:0' sandbox srcdoc='Salary'></iframe>",
            "",
            no_secret,
            "passed",
        ],
        [
            "Staff <object type=text/html data=/next></object>",
            "",
            r#"the page does not show "next page"."#,
            "failed",
        ],
        [
            "Staff <iframe src='http://localhost:1/'></iframe>",
            "",
            no_secret,
            "failed: this absence proves nothing, as the frame http://localhost:1/ was left empty",
        ],
        ["Staff <iframe src='http://video.example/'></iframe>", "", no_secret, "passed"],
        [
            "Staff <p id=h>Salary</p><script>h.attachShadow({ mode: 'closed' }).innerHTML = '<div style=\"height:0;overflow:hidden\"><slot></slot></div>'</script>",
            "",
            no_secret,
            "passed",
        ],
        ["Staff <iframe hidden sandbox srcdoc='Salary'></iframe>", "", no_secret, "passed"],
        [
            "<ul><li>Staff</ul><iframe sandbox srcdoc='Salary'></iframe>",
            "",
            r#"the list does not show "Salary"."#,
            "passed",
        ],
    ]);

    let other = Mock::new(|seen| match seen.line.as_str() {
        "GET /briefly" => {
            html(200, "<p id=p>Salary</p><script>setTimeout(() => p.remove(), 300)</script>")
        }
        "GET /late" => html(
            200,
            "<script>fetch('/slow').then(() => document.body.append(' Salary'))</script>Staff",
        ),
        "GET /slow" => reply(200, "").after(3000),
        "GET /broken" => html(500, "Oops"),
        _ => html(200, "<button>Delete</button>"),
    });
    let origin = other.url.replace("127.0.0.1", "localhost");
    let browser = json!({ "harness": { "browser": { "timeoutSeconds": 1, "origins": [origin] } } });
    let shop =
        site(move |path, _| html(200, &format!("Staff <iframe src={origin}{path}></iframe>")));
    let steps = step("S01", "/", &[], r#""Delete" does not appear."#)
        + &step("S02", "/", &[], no_secret)
        + &step("S03", "/briefly", &[r#"Wait until "Staff" appears."#], no_secret)
        + &step("S04", "/late", &[], no_secret)
        + &step("S05", "/broken", &[], no_secret);
    assert_cells(
        &mut command(&project("roles: [anonymous]", &steps, browser), &shop),
        &[
            "failed: \"Delete\" appears",
            "passed",
            is_shown,
            is_shown,
            "failed: this absence proves nothing, as a frame",
        ],
    );
}

#[test]
fn a_picture_is_the_same_whatever_the_secret_on_the_page() {
    let picture = |secret: &'static str, shown: &'static str| {
        let (start, end) = shown.split_at(5);
        let page = format!(
            "<body style='font: 16px monospace'><b>{start}</b><i>{end}</i> <p id=h></p>\
             <select style='font: inherit'><option>{shown}</select><input placeholder={shown}>\
             <svg height=30><text y=20>{shown}</text></svg>\
             <iframe sandbox srcdoc='<tt>{shown}</tt>'></iframe>\
             <script>h.attachShadow({{ mode: 'closed' }}).innerHTML = '<b>{shown}</b>'</script>"
        );
        let shop = site(move |_, _| html(200, &page));
        let steps = step("S01", "/", &[], r#"the heading is "Keys"."#);
        let browser = json!({ "harness": { "browser": { "timeoutSeconds": 1 } } });
        let folder = project("roles: [anonymous]", &steps, browser);
        folder.write(".env.local", format!("API_KEY={secret}"));
        assert_cells(&mut command(&folder, &shop), &["failed"]);
        let evidence = ".runbooks/evidence/shop.flow";
        let files = folder.files(evidence);
        std::fs::read(
            folder.path(&format!("{evidence}/{}", files.iter().min_by_key(|it| it.len()).unwrap())),
        )
        .unwrap()
    };
    let (one, other) = ("k3y-91af07c2", "zq9-55e1b0dd");
    assert!(picture(one, one) == picture(other, other));
    assert!(picture(one, one) != picture(one, other));
}

#[test]
fn a_picture_of_any_kind_of_document_shows_no_secret() {
    let documents = [
        ("text/plain", "KEY", ""),
        ("application/json", r#"{"key":"KEY"}"#, ""),
        ("application/xml", "<key>KEY</key>", ""),
        (
            "image/svg+xml",
            "<svg xmlns='http://www.w3.org/2000/svg'><text y='20' font-family='monospace'>KEY</text></svg>",
            "",
        ),
        ("text/html", "<tt>KEY</tt>", "sandbox"),
        ("text/html", "<tt>KEY</tt>", "default-src 'none'"),
        (
            "text/html",
            "<script>onload = () => { document.open(); document.write('<tt>KEY</tt>'); document.close() }</script>",
            "",
        ),
    ];
    let pictures = |secret: &'static str, shown: &'static str| {
        let shop = site(move |path, _| {
            let Ok(index) = path[1..].parse::<usize>() else { return html(404, "") };
            let (kind, body, policy) = documents[index];
            reply(200, body.replace("KEY", shown))
                .header(&format!("Content-Type: {kind}"))
                .header(&format!("Content-Security-Policy: {policy}"))
        });
        let mut steps = String::new();
        for index in 0..documents.len() {
            steps += &step(
                &format!("S0{index}"),
                &format!("/{index}"),
                &[],
                r#"the heading is "Keys"."#,
            );
        }
        let browser = json!({ "harness": { "browser": { "timeoutSeconds": 1 } } });
        let folder = project("roles: [anonymous]", &steps, browser);
        folder.write(".env.local", format!("API_KEY={secret}"));
        command(&folder, &shop).run().exited(1);
        let evidence = ".runbooks/evidence/shop.flow";
        let files = folder.files(evidence);
        let mut pictures = Vec::new();
        for index in 0..documents.len() {
            let of_step = files.iter().filter(|it| it.starts_with(&format!("S0{index}")));
            let file = of_step.min_by_key(|it| it.len()).unwrap_or_else(|| panic!("no {index}"));
            pictures.push(std::fs::read(folder.path(&format!("{evidence}/{file}"))).unwrap());
        }
        pictures
    };
    let (one, other) = ("k3y-91af07c2", "zq9-55e1b0dd");
    let (first, second, plain) = (pictures(one, one), pictures(other, other), pictures(one, other));
    let mut wrong = Vec::new();
    for (index, document) in documents.iter().enumerate() {
        if first[index] != second[index] || first[index] == plain[index] {
            wrong.push(document);
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}
