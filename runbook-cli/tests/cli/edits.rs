//! The commands that rewrite runbooks change what they should, and no other byte.

use runbook_tests::{Folder, ROLES};

use crate::runbook;

const FILE: &str = "docs/runbooks/shop/flow.md";
const ROLES_FILE: &str = "docs/runbooks/roles.json";

const TEXT: &str = r#"---
id: shop.flow
title: Keep your own things
capability: shop
surface: api
feature: owned
roles: [admin, viewer]
cases: [own, foreign]
status: active
last_run:
  date: 2026-03-04
  oldest: 2026-03-01
  commit: "bbb2222"
  result: failed
  report: _runs/b.md
  mixed: true
  runs:
    r1: { date: 2026-03-01, commit: "1234567", report: _runs/a.md }
    r2: { date: 2026-03-04, commit: "bbb2222", report: _runs/b.md }
  cells:
    S01: { admin/own: failed r2, admin/foreign: passed r1, viewer/own: passed r1, viewer/foreign: passed r1 }
---

## Preconditions

- Cases:
  - own: their own.

    ```http
    POST /own
    ```

  - foreign: not their own.

## Steps

### S01. Read

Cases: foreign, `own`
Expected: 200.

```text
Cases: own
- viewer in own: denied.
```

- admin in own, foreign: allowed.
- viewer in own: denied. 403 with

  ```json
  { "own": true }
  ```

- viewer: allowed.
"#;

fn shop() -> Folder {
    let folder = Folder::project();
    let grants =
        r#""viewer": { "permissions": { "shop/owned": { "foreign": [], "own": ["view"] } } }"#;
    folder.write(FILE, TEXT).write(ROLES_FILE, ROLES.replace(r#""viewer": {}"#, grants));
    folder
}

fn changed(replacements: &[(&str, &str)]) -> String {
    replacements.iter().fold(TEXT.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    })
}

/// Also with CRLF, and never without `--write`.
#[track_caller]
fn assert_edit(arguments: &[&str], expected: &str) -> Folder {
    let folder = shop();
    runbook(&folder, arguments)
        .succeeded()
        .shows("+++ docs/runbooks/shop/flow.md")
        .shows("add --write");
    assert_eq!(folder.read(FILE), TEXT);
    let windows = shop();
    for (folder, line_end) in [(&folder, "\n"), (&windows, "\r\n")] {
        runbook(
            folder.write(FILE, TEXT.replace('\n', line_end)),
            &[arguments, &["--write"]].concat(),
        )
        .succeeded();
        assert_eq!(folder.read(FILE), expected.replace('\n', line_end));
    }
    folder
}

#[test]
fn rename_case() {
    let expected = changed(&[
        ("[own,", "[mine,"),
        ("/own: ", "/mine: "),
        ("- own:", "- mine:"),
        ("`own`", "`mine`"),
        ("in own,", "in mine,"),
        ("in own: denied. 403", "in mine: denied. 403"),
    ]);
    let folder = assert_edit(&["rename-case", "own", "mine"], &expected);
    assert_eq!(folder.read(ROLES_FILE), shop().read(ROLES_FILE).replace("\"own\"", "\"mine\""));
    runbook(&folder, &["check"]).succeeded();
    runbook(folder.write(FILE, TEXT), &["rename-case", "own", "mine", "--write"]).succeeded();
    assert_eq!(folder.read(FILE), expected);
    runbook(&folder, &["rename-case", "mine", "foreign"])
        .exited(2)
        .shows("is a case of owner already");
    runbook(&folder, &["rename-case", "mien", "ours"]).exited(2).shows("did you mean `mine`?");
}

#[test]
fn a_mark_of_review_follows_its_case() {
    let marked = TEXT.replace(
        "status:",
        "review:\n  - { reason: case-created, case: own, date: 2026-03-05 }\nstatus:",
    );
    let folder = shop();
    runbook(folder.write(FILE, marked), &["rename-case", "own", "mine", "--write"]).succeeded();
    assert!(folder.read(FILE).contains("{ reason: case-created, case: mine, date: 2026-03-05 }"));
}

#[test]
fn fixture_folders_move_with_their_case_or_nothing_changes() {
    let folder = shop();
    folder.edit(
        "docs/runbooks/runbooks.config.json",
        "\"version\": 1",
        "\"version\": 1, \"upstream\": {}",
    );
    for path in ["+own/a.json", "S01/@viewer/+own/a.json", "S01/@viewer/+mine/a.json"] {
        folder.write(&format!("docs/runbooks/_fixtures/shop/flow/{path}"), "{}");
    }
    let before = (folder.files("docs"), folder.read(ROLES_FILE), folder.read(FILE));
    runbook(&folder, &["rename-case", "own", "mine", "--write"]).exited(2).shows("+mine");
    assert_eq!((folder.files("docs"), folder.read(ROLES_FILE), folder.read(FILE)), before);
    runbook(&folder, &["rename-case", "own", "ours", "--write"]).succeeded();
    assert_eq!(
        folder.files("docs/runbooks/_fixtures/shop/flow"),
        ["+ours/a.json", "S01/@viewer/+mine/a.json", "S01/@viewer/+ours/a.json"]
    );
}

const ROLE_LINE: &str =
    "- viewer in own: denied. 403 with\n\n  ```json\n  { \"own\": true }\n  ```\n";
const CASE_LINE: &str = "  - own: their own.\n\n    ```http\n    POST /own\n    ```\n";

#[test]
fn delete_case() {
    let expected = changed(&[
        ("[own, ", "["),
        ("    r2: { date: 2026-03-04, commit: \"bbb2222\", report: _runs/b.md }\n", ""),
        ("2026-03-04", "2026-03-01"),
        (
            "\"bbb2222\"\n  result: failed\n  report: _runs/b.md\n  mixed: true",
            "\"1234567\"\n  result: passed\n  report: _runs/a.md",
        ),
        ("admin/own: failed r2, ", ""),
        ("viewer/own: passed r1, ", ""),
        (CASE_LINE, ""),
        (", `own`", ""),
        ("in own, ", "in "),
        (ROLE_LINE, ""),
    ]);
    let folder = assert_edit(&["delete-case", "own"], &expected);
    assert!(!folder.read(ROLES_FILE).contains("\"own\""));
    runbook(&folder, &["check"]).succeeded();
    runbook(&folder, &["delete-case", "foreign"]).exited(2).shows("delete-context owner");

    let only = shop();
    only.edit(FILE, "[own, foreign]", "[own]");
    runbook(&only, &["delete-case", "own", "--write"])
        .shows("shop.flow runs only in own, and was left as it is");
    assert_eq!(only.read(FILE), changed(&[("[own, foreign]", "[own]")]));
}

#[test]
fn delete_context() {
    let expected = changed(&[
        ("cases: [own, foreign]\n", ""),
        (&format!("- Cases:\n{CASE_LINE}\n  - foreign: not their own.\n\n"), ""),
        ("Cases: foreign, `own`\n", ""),
        ("- admin in own, foreign: allowed.\n", ""),
        (ROLE_LINE, ""),
    ]);
    let folder = assert_edit(&["delete-context", "owner"], &expected);
    runbook(
        folder.write(ROLES_FILE, r#"{ "version": 1, "roles": { "admin": {}, "viewer": {} } }"#),
        &["check"],
    )
    .succeeded();
    runbook(&folder, &["delete-context", "owner"]).exited(2);
}

#[test]
fn rename_role_cells_and_mark_outdated() {
    assert_edit(&["rename-role-cells", "viewer", "reader"], &changed(&[("viewer/", "reader/")]));
    runbook(&shop(), &["rename-role-cells", "viewer", "admin", "--write"])
        .exited(2)
        .shows("one of the two would be lost");
    let outdated = changed(&[
        ("mixed: true", "mixed: true\n  outdated: true"),
        (" r1,", " r1 outdated,"),
        (" r2,", " r2 outdated,"),
        ("r1 }", "r1 outdated }"),
    ]);
    assert_edit(&["mark-outdated", "shop.flow"], &outdated);
}

#[test]
fn one_unreadable_last_run_stops_the_whole_command() {
    let commands = [
        &["mark-outdated", "shop.*"][..],
        &["rename-role-cells", "viewer", "reader"],
        &["rename-case", "own", "mine"],
        &["delete-case", "own"],
    ];
    for (old, new) in [
        ("failed r2", "flaky r2"),
        ("failed r2", "failed r9"),
        ("  cells:", "  cels:"),
        ("r1 }", "r1"),
    ] {
        let folder = shop();
        folder.write(
            "docs/runbooks/shop/other.md",
            changed(&[("shop.flow", "shop.other"), (old, new)]),
        );
        for command in commands {
            runbook(&folder, &[command, &["--write"]].concat()).exited(2).shows("other.md:");
            assert_eq!(
                (folder.read(FILE), folder.read(ROLES_FILE)),
                (TEXT.into(), shop().read(ROLES_FILE))
            );
        }
    }
}
