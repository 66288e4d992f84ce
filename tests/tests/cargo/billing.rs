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
