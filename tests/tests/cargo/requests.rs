//! What only `cargo test` shows of requests: build errors, features that are off, and its warnings.

use runbook_tests::{Crate, Mock, Run, reply, step};
use serde_json::json;

#[test]
fn a_missing_file_or_feature_is_named_and_so_is_overload() {
    let (krate, busy) = (Crate::new("requests"), Mock::new(|_| reply(503, "")));
    let tests = "use runbook_harness::prelude::*;\n#[runbook(\"shop.a\")]\nmod a {}\n\
        #[runbook(\"shop.b\")]\nmod b {}\nrunbook_harness::main!();";
    krate.write("tests/runbooks.rs", tests);
    for id in ["shop.a", "shop.b"] {
        krate.runbook(id, "", &step("S01", "POST /\n\n< _files/a.json", "200."));
    }
    let test = || {
        let mut command = krate.cargo(&["test"]);
        command.env("RUNBOOKS_BASE_URL", &busy.url).env_remove("RUST_TEST_THREADS").run()
    };
    test()
        .shows("could not compile")
        .shows("shop/a.md:")
        .shows("cannot read docs/runbooks/shop/_files/a.json");

    krate.write("docs/runbooks/shop/_files/a.json", "[1]");
    test().exited(101).shows("requests got 503").shows("`harness.jobs`");

    krate.configure(json!({ "httpVersion": "2" }));
    test().shows("needs the feature `http2`");
    krate.configure(json!({ "services": { "billing": "https://127.0.0.1:1" } }));
    test().shows("`tls-ring`");
}

/// The billing example has the same kinds of phrase with their features on.
#[test]
fn a_phrase_whose_feature_is_off_does_not_build() {
    let krate = Crate::new("features-off");
    let phrases = "200. `$.a` is `1`. `//a` is `1`. `a` matches `^1$`.";
    krate.runbook("shop.a", "", &step("S01", "GET /", phrases));
    krate.write(
        "tests/runbooks.rs",
        "runbook_harness::runbooks!(\"*\");\nrunbook_harness::main!();",
    );
    let output = krate.cargo(&["test"]).run();
    output.exited(101).shows("could not compile").shows("shop/a.md:");
    for feature in ["jsonpath", "xpath", "regex"] {
        output.shows(&format!("needs the feature `{feature}` of runbook-harness"));
    }
}
