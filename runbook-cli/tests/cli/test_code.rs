//! `check` gives the build's verdict on the tests, without compiling them.

use runbook_tests::{Folder, step, workspace};

use crate::runbook;

const BELL: &str = "#[covers(\"A bell rings.\")] fn bell(pass: &Pass) { pass.log(1); }";

/// `shop.bell` has a claim that needs a function, and `shop.plain` has none.
fn with_tests(code: &str) -> Folder {
    let folder = Folder::project();
    folder
        .write("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2024\"\n[workspace]")
        .write("tests/flows.rs", format!("{code}\nrunbook_harness::main!();"))
        .runbook("shop.bell", "roles: [admin]", &step("S01", "GET /a", "200. A bell rings."))
        .runbook("shop.plain", "roles: [admin]", &step("S01", "GET /a", "200."));
    folder
}

#[test]
fn a_claim_needs_a_function_of_its_module_or_the_shared_one() {
    for code in ["runbooks!(\"*\");", "#[runbook(\"shop.bell\")] mod bell {}"] {
        let folder = with_tests(code);
        let output = runbook(&folder, &["check"]);
        output.exited(1).shows("nothing checks this claim: A bell rings.").shows("1 problem would");
        let json = runbook(&folder, &["check", "--json"]).exited(1).json();
        assert_eq!(json["runbooks"][0]["problems"][0]["line"], 19);
        runbook(&folder, &["check", "shop.plain"]).succeeded();
        assert!(!folder.path("Cargo.lock").exists() && !folder.path("target").exists());
    }
    for attribute in ["runbook(\"shop.bell\")", "runbook_harness::shared"] {
        let folder = with_tests("mod parts;\nrunbooks!(\"*\");");
        folder.write("tests/parts/mod.rs", "pub(crate) mod bell;");
        folder.write("tests/parts/bell.rs", format!("#[{attribute}] pub mod bell {{ {BELL} }}"));
        let output = runbook(&folder, &["check"]);
        assert_eq!(output.succeeded().all().trim(), "2 runbooks: 0 invalid, 0 warnings");
    }
}

#[test]
fn a_problem_in_rust_is_shown_at_its_line() {
    let code =
        format!("\u{feff}// é\r\n#[runbook(\"shop.plain\")]\r\nmod plain {{\r\n{BELL}\r\n}}");
    let folder = with_tests(&code);
    runbook(&folder, &["check"]).exited(1).shows("no claim of").shows("tests/flows.rs:4:10");
    runbook(&folder, &["check", "shop.bell"]).succeeded();
}

#[test]
fn a_runbook_that_no_test_takes_is_named() {
    let output = runbook(&with_tests("runbooks!(\"*\", \"!shop.bell\");"), &["check"]);
    output.succeeded().shows("no test target includes shop.bell").hides("includes shop.plain");
    let output = runbook(&with_tests(""), &["check"]);
    output
        .succeeded()
        .hides("no test target includes")
        .shows("1 of them cannot run without functions");
}

#[test]
fn code_that_cannot_be_followed_raises_no_alarm() {
    for code in [
        "runbooks!(\"shop.bell\");\ninclude!(\"parts/bell.rs\");",
        "runbooks!(\"shop.bell\");\nmodules_for!(bell, plain);",
        "runbooks!(\"shop.bell\");\nmod generated;",
        "use runbook_harness::{runbook as flow};\nrunbooks!(\"shop.bell\");",
        "runbooks!(\"*\");\n#[cfg_attr(unix, runbook(\"shop.bell\"))] mod bell {}",
        "runbooks!(\"*\");\n#[runbook(\"shop.bell\")] mod bell { fn }",
        "#[cfg(windows)] runbooks!(\"*\");",
        "runbooks!(\"*\");\n#[cfg(windows)] mod outer { #[runbook(\"shop.bell\")] mod bell {} }",
        "runbooks!(\"*\");\nmod outer { #![cfg(windows)] #[runbook(\"shop.bell\")] mod bell {} }",
    ] {
        let output = runbook(&with_tests(code), &["check"]);
        assert_eq!(output.all().trim(), "2 runbooks: 0 invalid, 0 warnings", "{code}");
    }
}

/// The targets whose errors are all the macros' own, and so need no compiler.
#[test]
fn the_errors_are_those_of_the_build() {
    let source = workspace().join("tests/build-errors");
    for name in ["bad-functions", "bad-shared", "unknown-id", "unknown-step"] {
        let folder = Folder::empty();
        folder.copy(&source).write(
            "Cargo.toml",
            format!(
                "[package]\nname = \"shop\"\nedition = \"2024\"\nautotests = false\n\
                 [[test]]\nname = \"{name}\"\n[workspace]"
            ),
        );
        let json = runbook(&folder, &["check", "--json"]).exited(1).json();
        let mut found = Vec::new();
        for entry in json["runbooks"].as_array().unwrap() {
            for problem in entry["problems"].as_array().unwrap() {
                found.push(problem["message"].as_str().unwrap().lines().next().unwrap().to_owned());
            }
        }
        let built = folder.read(&format!("tests/{name}.stderr"));
        let errors = built.lines().filter_map(|line| line.strip_prefix("line ")?.split_once(": "));
        for (_, error) in errors.filter(|(_, error)| !error.starts_with("E0")) {
            assert!(found.iter().any(|message| message == error), "{name}: {error}\n{found:#?}");
        }
    }
}
