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
