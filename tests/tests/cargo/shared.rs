//! The `#[shared]` module, `Block`, and what `Pass` says of the step and the accounts.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use runbook_tests::{Crate, Folder, Mock, Output, Run, reply, step};
use serde_json::json;

const ROOT: &str = r#"
use runbook_harness::prelude::*;

#[path = "parts/common.rs"]
mod common;

runbooks!("*");

#[runbook("shop.own")]
mod own {
    use super::*;

    #[preconditions]
    async fn open(pass: &mut Pass) -> Result {
        pass.as_caller().get("/own-start").await.map(drop)
    }

    // It spells out less than the shared quote, and wins all the same.
    #[covers("The {thing} rings.")]
    async fn rings(pass: &Pass, thing: &str) -> Result {
        pass.as_caller().get(format!("/own-{thing}")).await.map(drop)
    }
}

async fn sign_in(pass: &Pass, account: &str) -> Result<Credentials> {
    Ok(Credentials::bearer(pass.as_role(account).post("/by-code", 1).await?.at("/token")?))
}

runbook_harness::main!(Harness::new().sign_in(sign_in));
"#;

const COMMON: &str = r#"
use runbook_harness::prelude::*;

async fn again(pass: &Pass) -> Result {
    pass.sign_in_again(pass.role()).await
}

#[shared]
mod functions {
    use super::*;

    #[preconditions]
    async fn open(pass: &mut Pass) -> Result {
        assert_eq!(pass.step(), None);
        pass.as_role("anonymous").get("/start").await.map(drop)
    }

    #[cleanup]
    async fn close(pass: &mut Pass) -> Result {
        pass.as_role("anonymous").get("/end").await.map(drop)
    }

    #[covers("The bell rings.")]
    async fn bell(pass: &Pass) -> Result {
        pass.as_caller().get(format!("/bell/{}", pass.step().unwrap())).await.map(drop)
    }

    #[covers("The table has this row:")]
    async fn row(pass: &Pass, block: Block) -> Result {
        let rows: Vec<serde_json::Value> = pass.as_caller().get("/rows").await?.at("")?.to()?;
        let mut result = Ok(());
        for row in rows {
            result = block.check(row);
            if result.is_ok() {
                break;
            }
        }
        result
    }

    #[covers("The last mail is:")]
    async fn last_mail(pass: &Pass, block: Block) -> Result {
        block.check(pass.as_role("admin").get("/outbox").await?.at("/0")?)
    }

    #[covers("The account signs in again.")]
    use super::again;

    #[placeholder("sku")]
    fn is_sku(text: &str) -> bool {
        text.starts_with("SKU-")
    }
}
"#;

static BUILT: LazyLock<(Crate, PathBuf)> = LazyLock::new(|| {
    let row = "200. The table has this row:\n\n```json\n{ \"id\": \"<row id>\", \"sku\": \"<sku>\", \"n\": 2 }\n```";
    let rows =
        step("S01", "GET /a", row) + &step("S02 Parents: S01\n", "GET /rows/<row id>", "200.");
    let again =
        step("S01", "GET /a", "200. The account signs in again.") + &step("S02", "GET /b", "200.");
    let mail = "200. The last mail is:\n\n```json\n{ \"to\": \"<role>@shop.test\" }\n```";
    let bell = step("S01", "GET /a", "200. The bell rings.");
    let login =
        json!({ "login": "POST /by-config", "json": { "user": "viewer" }, "token": "token" });
    let krate = Crate::new("shared");
    krate
        .configure(json!({ "signIn": { "viewer": login } }))
        .runbook("shop.plain", "roles: [admin]", &bell)
        .runbook("shop.own", "roles: [admin]", &bell)
        .runbook("shop.rows", "roles: [admin]", &rows)
        .runbook("shop.unread", "roles: [admin]", &step("S01", "GET /a", row))
        .runbook("shop.again", "roles: [admin, viewer]", &again)
        .runbook("shop.mail", "roles: [admin]", &step("S01", "GET /a", mail))
        .write("tests/runbooks.rs", ROOT)
        .write("tests/parts/common.rs", COMMON);
    let program = krate.build();
    (krate, program)
});

/// Each sign-in gets a token of its own, and the step `GET /a` a cookie.
fn run(filter: &str, rows: &'static str) -> (Output, Mock) {
    let logins = AtomicUsize::new(1);
    let mock = Mock::new(move |seen| match seen.line.as_str() {
        "GET /rows" | "GET /outbox" => reply(200, rows),
        "GET /a" => reply(200, "").header("Set-Cookie: visit=1"),
        "POST /by-code" | "POST /by-config" => {
            let token = format!("t0ken-number-{}", logins.fetch_add(1, Ordering::Relaxed));
            reply(200, json!({ "token": token }).to_string())
        }
        _ => reply(200, ""),
    });
    let folder = Folder::empty();
    (BUILT.0.run_in(&BUILT.1, &folder).arg(filter).env("RUNBOOKS_BASE_URL", &mock.url).run(), mock)
}

#[test]
fn a_runbook_with_no_module_gets_the_shared_functions() {
    let (output, mock) = run("shop.plain", "");
    output.succeeded();
    assert_eq!(
        mock.lines(),
        ["GET /start", "POST /by-code", "GET /a", "GET /bell/S01", "GET /end"]
    );
}

#[test]
fn a_modules_own_function_wins() {
    let (output, mock) = run("shop.own", "");
    output.succeeded();
    assert_eq!(
        mock.lines(),
        ["POST /by-code", "GET /own-start", "GET /a", "GET /own-bell", "GET /end"]
    );
}

#[test]
fn a_block_captures_from_the_value_that_fits() {
    let rows = r#"[{"id":5,"sku":"SKU-1","n":1}, {"id":6,"sku":"SKU-2","n":2}]"#;
    let (output, mock) = run("shop.rows", rows);
    output.succeeded();
    assert!(mock.lines().contains(&"GET /rows/6".into()));
    run("shop.unread", rows).0.exited(101).shows("nothing reads it again");
}

#[test]
fn a_block_has_its_names_filled_in() {
    run("shop.mail", r#"[{"to":"admin@shop.test"}]"#).0.succeeded();
    run("shop.mail", r#"[{"to":"x"}]"#).0.exited(101).shows(r#"expected "admin@shop.test""#);
}

#[test]
fn a_block_fails_at_its_line_or_if_nothing_was_held_against_it() {
    let (output, _) = run("shop.rows", r#"[{"id":5,"sku":"x","n":2}]"#);
    output.exited(101).shows(r#"sku: expected <sku>, got "x""#).shows("rows.md:22:");
    run("shop.rows", "[]").0.exited(101).shows("compared nothing with");
}

#[test]
fn an_account_signs_in_again_with_no_old_token_or_cookie() {
    for role in ["admin", "viewer"] {
        let (output, mock) = run(&format!("shop.again::S02 Step as {role}"), "");
        output.succeeded();
        let seen = mock.seen();
        let last = seen.iter().find(|seen| seen.line == "GET /b").unwrap();
        assert_eq!(last.header("authorization"), Some("Bearer t0ken-number-2"));
        assert_eq!(last.header("cookie"), None);
    }
}
