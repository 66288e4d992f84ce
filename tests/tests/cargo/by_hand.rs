//! What functions are given and when they run, where a `#[step]` or a sign-in is in play.

use std::path::PathBuf;
use std::sync::LazyLock;

use runbook_tests::{Crate, Folder, Mock, Output, Run, reply, step};
use serde_json::json;

const TESTS: &str = r##"
use runbook_harness::prelude::*;

#[runbook("hand.claims", isolated)]
mod claims {
    use super::*;

    struct Hook(&'static str);

    #[preconditions]
    fn hook(_: &mut Pass) -> Result<Hook> {
        Ok(Hook("/hook"))
    }

    #[covers("An order exists.")]
    fn order(pass: &Pass) {
        pass.bind("order", 7);
    }

    #[covers("The request is signed.")]
    fn sign(pass: &mut Pass) -> Result {
        let request = pass.request_mut()?;
        request.set_header("X-Signature", request.body().len())
    }

    #[covers("The webhook fires.")]
    async fn webhook(pass: &mut Pass, hook: &Hook) -> Result {
        assert_eq!(pass.response()?.status(), 200);
        pass.defer(async |pass| pass.as_caller().delete("/hook").await.map(drop));
        pass.as_caller().get(hook.0).await.map(drop)
    }

    #[step(S01)]
    async fn twice(pass: &mut Pass, _: &Hook) -> Result {
        let (first, second) = tokio::try_join!(pass.send().json([1]), pass.send().json([1]))?;
        pass.check(&first).await?;
        pass.as_caller().get("/between").await?;
        pass.check(&second).await
    }

    #[step(S02)]
    async fn never_checks(pass: &mut Pass) -> Result {
        pass.send().await.map(drop)
    }

    #[step(S03)]
    async fn never_sends(pass: &mut Pass) -> Result {
        pass.as_caller().get("/other").await.map(drop)
    }

    #[step(S04)]
    async fn holds_the_state(pass: &mut Pass, _: &mut Hook) -> Result {
        pass.check(&pass.send().await?).await
    }
}

#[runbook("hand.values")]
mod values {
    use super::*;

    #[preconditions]
    fn names(pass: &mut Pass) {
        pass.bind("count", 7);
        pass.bind("text", "a \"7\"");
    }

    #[covers("The queue has {entry} and:")]
    fn queue(_: &Pass, entry: Json, block: &str) {
        assert_eq!(entry, Json::of(json!([7])).unwrap());
        assert_eq!(block, r#"{ "n": 7, "s": "a \"7\"", "in": "is a \"7\"", "t": "<uuid>" }"#);
    }
}

runbooks!("me.*");

async fn sign_in(pass: &Pass, account: &str) -> Result<Credentials> {
    pass.bind("me", account);
    Ok(Credentials::bearer(format!("{account}-k3y-9f2c")))
}

runbook_harness::main!(Harness::new().sign_in(sign_in));
"##;

static BUILT: LazyLock<(Crate, PathBuf)> = LazyLock::new(|| {
    let fires = "200. The webhook fires.";
    let claims = [
        step("S01 Given: An order exists. The request is signed.\n", "POST /orders/<order>", fires),
        step("S02 Parents: none\n", "GET /a", fires),
        step("S03 Parents: none\nGiven: An order exists.\n", "GET /a", "200."),
        step("S04 Parents: none\n", "GET /a", fires),
    ];
    let values = "200. The queue has `[\"<count>\"]` and:\n\n```json\n\
        { \"n\": \"<count>\", \"s\": \"<text>\", \"in\": \"is <text>\", \"t\": \"<uuid>\" }\n```";
    let mine = "200.\n\n```json\n{ \"author\": \"<me>\" }\n```";
    let late =
        step("S01", "GET /a", &format!("{mine}\n\nRead-back: `GET /<me>` as admin returns 200."));
    let krate = Crate::new("by-hand");
    krate
        .configure(json!({ "signIn": {} }))
        .runbook("hand.claims", "roles: [admin]", &claims.concat())
        .runbook("hand.values", "roles: [admin]", &step("S01", "GET /a", values))
        .runbook("me.first", "roles: [admin]", &step("S01", "GET /users/<me>", mine))
        .runbook("me.late", "roles: [anonymous]", &late)
        .write("tests/runbooks.rs", TESTS);
    let program = krate.build();
    (krate, program)
});

/// The server answers `broken` with 500, and says of all else that `author` wrote it.
fn run(filter: &str, broken: &'static str, author: &'static str) -> (Output, Mock) {
    let mock = Mock::new(move |seen| {
        reply(if seen.line == broken { 500 } else { 200 }, json!({ "author": author }).to_string())
    });
    let folder = Folder::empty();
    (BUILT.0.run_in(&BUILT.1, &folder).arg(filter).env("RUNBOOKS_BASE_URL", &mock.url).run(), mock)
}

#[test]
fn each_send_and_each_check_runs_its_claims_once() {
    let (output, mock) = run("claims::S01", "", "");
    output.succeeded();
    let (post, get, delete) = ("POST /orders/7", "GET /hook", "DELETE /hook");
    assert_eq!(mock.lines(), [post, post, get, "GET /between", get, delete, delete]);
    assert!(mock.seen()[..2].iter().all(|seen| seen.header("x-signature") == Some("3")));
    run("claims::S01", "GET /hook", "").0.exited(101).shows("The webhook fires.");
}

#[test]
fn a_step_that_never_checks_or_sends_skips_no_function() {
    let (output, mock) = run("claims::S02", "", "");
    output.succeeded();
    assert_eq!(mock.lines(), ["GET /a", "GET /hook", "DELETE /hook"]);
    run("claims::S02", "GET /hook", "").0.exited(101).shows("GET /hook as admin: expected 2xx");
    run("claims::S03", "", "").0.exited(101).shows("never calls `pass.send()`");
    run("claims::S04", "", "").0.exited(101).shows("both take the state, one as `&mut`");
}

#[test]
fn names_keep_their_json_types_in_a_block_and_a_value() {
    run("hand.values", "", "").0.succeeded();
}

#[test]
fn a_name_from_sign_in_is_compared_and_never_captured() {
    let (output, mock) = run("me.first", "", "admin");
    output.succeeded();
    assert_eq!(mock.lines(), ["GET /users/admin"]);
    run("me.first", "", "mallory").0.exited(101).shows(r#"expected "admin""#);
    run("me.late", "", "admin").0.succeeded();
    run("me.late", "", "mallory").0.exited(101).shows("before this account signed in");
}
