//! What `cargo test` runs is what the folder holds now.

use runbook_tests::{Crate, Mock, Run, reply, states, step};

#[test]
fn edits_and_new_files_are_never_missed() {
    let (krate, mock) = (Crate::new("rebuild"), Mock::new(|_| reply(200, "")));
    let tests = "use runbook_harness::prelude::*;\nrunbooks!(\"stock.*\");\n#[runbook(\"shop.flow\")]\nmod flow {}\nrunbook_harness::main!();";
    krate.write("tests/runbooks.rs", tests);
    krate.runbook("shop.flow", "", &step("S01", "GET /a", "200.")).runbook(
        "stock.count",
        "roles: [admin]",
        &step("S01", "GET /b", "200."),
    );
    let test = || krate.cargo(&["test"]).env("RUNBOOKS_BASE_URL", &mock.url).run();
    assert_eq!(states(test().succeeded()).len(), 4);
    test().hides("Compiling");

    krate.runbook("stock.added", "roles: [admin]", &step("S01", "GET /c", "200. A bell rings."));
    let output = test();
    assert_eq!(
        states(output.exited(101).hides("Compiling").shows("A bell rings."))["stock.added::S01 Step as admin"],
        "blocked"
    );
    krate.edit("docs/runbooks/stock/added.md", " A bell rings.", "");

    let stray = "docs/runbooks/stock/stray.markdown";
    krate.write(stray, krate.read("docs/runbooks/stock/added.md"));
    test().exited(101).shows(stray).shows("move it to docs/runbooks/stock/stray.md");
    // No glob of this target takes a runbook of `shop`.
    std::fs::rename(krate.path(stray), krate.path("docs/runbooks/shop/stray.markdown")).unwrap();

    krate.edit("docs/runbooks/roles.json", r#", "viewer": {}"#, "");
    assert_eq!(states(test().succeeded()).len(), 4);
    krate.edit("docs/runbooks/shop/flow.md", "200.", "201.");
    test().exited(101).shows("expected 201, got 200");
    krate.edit("docs/runbooks/shop/flow.md", "201.", "200. A bell rings.");
    test().exited(101).shows("could not compile").shows("nothing checks this claim: A bell rings.");
}
