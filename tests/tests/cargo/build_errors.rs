//! Each file of `tests/build-errors` is a test target that must not build, beside its errors.
//!
//! `BLESS=1` writes the errors anew. Of those that the compiler words, the code and the line count.

use std::collections::BTreeMap;

use runbook_tests::{Crate, Run, workspace};
use serde_json::Value;

#[test]
fn each_mistake_gives_its_error() {
    let (krate, source) = (Crate::bare("build-errors"), workspace().join("tests/build-errors"));
    krate.copy(&source);
    let files = krate.files("tests");
    let targets: Vec<&str> = files
        .iter()
        .filter_map(|file| file.strip_suffix(".rs"))
        .filter(|name| !name.contains('/'))
        .collect();
    for target in targets.iter().filter(|&&target| target != "harness-is-on") {
        krate.add_to_manifest(&format!("[[test]]\nname = \"{target}\"\nharness = false"));
    }
    let output = krate.cargo(&["build", "--tests", "--keep-going", "--message-format=json"]).run();
    let mut errors: BTreeMap<String, String> = BTreeMap::new();
    for line in output.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let (message, mut place) = (&line["message"], &line["message"]["spans"][0]);
        while place["file_name"].as_str().is_some_and(|file| !file.starts_with("tests")) {
            place = &place["expansion"]["span"];
        }
        if message["level"] == "error" && !place.is_null() {
            let text = message["message"].as_str().unwrap();
            let text = match message["code"]["code"].as_str() {
                Some("E0080") => text.trim_start_matches("evaluation panicked: "),
                Some(code) if !text.contains("runbook's function") && !text.contains("{param}") => {
                    code
                }
                _ => text,
            };
            let entry = format!("line {}: {}\n\n", place["line_start"], text.trim_end());
            errors
                .entry(line["target"]["name"].as_str().unwrap().into())
                .or_default()
                .push_str(&entry);
        }
    }
    assert_eq!(
        errors.keys().collect::<Vec<_>>(),
        {
            let mut sorted = targets.clone();
            sorted.sort();
            sorted
        },
        "{}",
        output.stderr
    );
    for (target, errors) in errors {
        let (path, errors) =
            (source.join(format!("tests/{target}.stderr")), errors.trim_end().to_owned() + "\n");
        if std::env::var_os("BLESS").is_some() {
            std::fs::write(&path, &errors).unwrap();
        }
        assert_eq!(errors, std::fs::read_to_string(path).unwrap(), "{target}");
    }
}

#[test]
fn a_missing_or_broken_config_fails_the_build() {
    let krate = Crate::new("no-config");
    krate.write("tests/runbooks.rs", "runbook_harness::main!();");
    krate
        .configure(serde_json::json!({ "runbooks": { "shop.flwo": { "serial": true } } }))
        .runbook("shop.flow", "", "");
    krate
        .cargo(&["test"])
        .run()
        .exited(101)
        .shows("harness.runbooks: there is no runbook `shop.flwo`");
    krate.configure(serde_json::json!({ "signin": {} }));
    krate.cargo(&["test"]).run().exited(101).shows("harness.signin must be spelled `signIn`");
    std::fs::remove_dir_all(krate.path("docs")).unwrap();
    krate
        .cargo(&["test"])
        .run()
        .exited(101)
        .shows("there is no docs/runbooks/runbooks.config.json");
}
