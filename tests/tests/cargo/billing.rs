//! The billing example: green as it is, and red in just the right cells for each planted bug.

use runbook_tests::{Crate, Run, states};

struct Bug {
    file: &'static str,
    right: &'static str,
    wrong: &'static str,
    /// Each cell that is no longer as it was, as `flow::step pass state`.
    cells: &'static [&'static str],
}

const BUGS: [Bug; 5] = [
    // A missing permission check: any clerk may change any draft.
    Bug {
        file: "src/api.rs",
        right: "if invoice.owner == user.name { Role::Clerk } else { Role::Admin }",
        wrong: "Role::Clerk",
        cells: &[
            "edit-draft::S01 clerk in foreign failed",
            "edit-draft::S02 clerk in foreign failed",
            "edit-draft::S03 clerk in foreign blocked-by-parent",
        ],
    },
    // A wrong total: the quantity is forgotten.
    Bug {
        file: "src/api.rs",
        right: "i64::from(line.quantity) * ",
        wrong: "i64::from(line.quantity.min(1)) * ",
        cells: &[
            "create-invoice::S01 admin failed",
            "create-invoice::S01 clerk failed",
            "create-invoice::S02 admin blocked-by-parent",
            "create-invoice::S02 clerk blocked-by-parent",
        ],
    },
    // A lost write: the reply has the new name, and the database the old one.
    Bug {
        file: "src/invoices.rs",
        right: "SET client = ? WHERE id = ?",
        wrong: "SET client = ? WHERE id = -?",
        cells: &["edit-draft::S01 admin failed", "edit-draft::S01 clerk in own failed"],
    },
    // A wrong order.
    Bug {
        file: "src/invoices.rs",
        right: "ORDER BY id DESC",
        wrong: "ORDER BY id",
        cells: &[
            "list-invoices::S01 admin failed",
            "list-invoices::S01 clerk failed",
            "list-invoices::S01 viewer failed",
        ],
    },
    // No mail.
    Bug {
        file: "src/api.rs",
        right: "app.mailer.send(&invoice.email, subject);",
        wrong: "",
        cells: &[
            "issue-invoice::S01 admin failed",
            "issue-invoice::S01 clerk failed",
            "issue-invoice::S02 admin blocked-by-parent",
            "issue-invoice::S02 clerk blocked-by-parent",
        ],
    },
];

#[test]
fn each_planted_bug_fails_exactly_its_cells() {
    let krate = Crate::billing("planted-bugs");
    let green = states(krate.cargo(&["test"]).run().succeeded());
    assert!(green.values().all(|state| state == "passed" || state == "not-applicable"));
    for bug in BUGS {
        let source = krate.read(bug.file);
        krate.edit(bug.file, bug.right, bug.wrong);
        let red = states(krate.cargo(&["test"]).run().exited(101));
        assert_eq!(red.len(), green.len());
        let mut changed: Vec<String> = (red.iter().filter(|(name, state)| green[*name] != **state))
            .map(|(name, state)| {
                let (step, pass) =
                    (name.split(' ').next().unwrap(), name.rsplit(" as ").next().unwrap());
                format!("{} {pass} {state}", step.trim_start_matches("billing."))
            })
            .collect();
        changed.sort();
        assert_eq!(changed, bug.cells);
        krate.write(bug.file, source);
    }
}

/// What the probes have stored: the findings, each as its first line.
fn findings(krate: &Crate) -> Vec<String> {
    let mut found = Vec::new();
    for id in ["create-invoice", "edit-draft", "issue-invoice", "list-invoices", "pay-invoice"] {
        let report = krate.read(&format!(".runbooks/probes/billing.{id}.json"));
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        let findings = report["findings"].as_array().unwrap().iter();
        found.extend(findings.map(|finding| finding["seen"].as_str().unwrap().to_owned()));
    }
    found
}

#[test]
fn probes_find_access_bugs_whose_role_lines_are_gone() {
    let krate = Crate::billing("probed-bugs");
    let probe = || krate.cargo(&["test"]).env("RUNBOOKS_PROBE", "1").run();
    probe().succeeded().shows("billing.edit-draft::probes").shows("5 passed");
    assert!(findings(&krate).is_empty() && !krate.path(".runbooks/junit").exists());

    krate.edit(BUGS[0].file, BUGS[0].right, BUGS[0].wrong);
    // No role line has ever covered this one.
    let receivables = "Result<Json<Value>> {\n    user.require(Role::";
    krate.edit("src/api.rs", &format!("{receivables}Admin"), &format!("{receivables}Clerk"));
    let (file, mut kept) = ("docs/runbooks/billing/edit-draft.md", String::new());
    let mut is_gone = false;
    for line in krate.read(file).lines() {
        is_gone = line.starts_with("- clerk in foreign: denied")
            || is_gone && (line.is_empty() || line.starts_with(' '));
        kept.extend((!is_gone).then(|| format!("{line}\n")));
    }
    krate.write(file, kept);
    krate.cargo(&["test"]).run().succeeded();
    for _ in 0..10 {
        probe().exited(101).shows("- clerk in foreign: denied. 403.");
        assert_eq!(
            findings(&krate),
            [
                "clerk in foreign got 200 from `PATCH /invoices/<id of the draft>`, but roles.json gives clerk no `edit` on billing/drafts in foreign",
                "clerk in foreign got 204 from `DELETE /invoices/<id of the draft>`, but roles.json gives clerk no `delete` on billing/drafts in foreign",
                "clerk got 200 from `GET /receivables`, but roles.json gives clerk no `view` on billing/payments",
            ]
        );
    }
}

#[test]
fn a_plain_run_leaves_git_clean_and_a_recorded_one_activates() {
    let krate = Crate::billing("git-clean");
    krate.build();
    krate.commit();
    krate.cargo(&["test"]).run().succeeded();
    assert_eq!(
        (krate.git(&["status", "--porcelain"]), krate.files(".runbooks/junit").len()),
        (String::new(), 5)
    );
    let recorded = krate.cargo(&["test"]).env("RUNBOOKS_RECORD", "1").run();
    assert_eq!(recorded.succeeded().stderr.matches("passed, now active").count(), 5);
    krate.cargo(&["test"]).run().succeeded();
}

#[test]
fn mutate_names_a_missing_check_until_it_is_added() {
    let krate = Crate::billing("mutate");
    let unchecked = || {
        let output = krate.cargo(&["test"]).env("RUNBOOKS_MUTATE", "1").run();
        let after_title = output.succeeded().stdout.split("billing.create-invoice S01 (").nth(1);
        after_title.unwrap().lines().nth(1).unwrap().to_owned()
    };
    assert!(unchecked().contains("owner"));
    let file = "docs/runbooks/billing/create-invoice.md";
    krate.edit(file, "The `Location` header", "`owner` is `<role>`. The `Location` header");
    assert!(!unchecked().contains("owner"));
}
