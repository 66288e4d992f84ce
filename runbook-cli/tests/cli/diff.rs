//! `diff`.

use serde_json::json;

use crate::*;

const FLOW: &str = "docs/runbooks/shop/flow.md";
const ROLES: &str = "docs/runbooks/roles.json";

fn shop() -> Folder {
    let folder = Folder::project();
    let steps = [
        step("S01", "GET /orders", "200.\n- viewer: partial. `total` does not exist."),
        step("S02", "DELETE /orders/1?key=abc", "204.\n- viewer: denied. 403."),
        step("S03 Parents: S02", "GET /trash", "200."),
    ];
    let cases =
        "## Preconditions\n\n- Cases:\n  - own: theirs\n  - foreign: not theirs\n\n## Steps\n\n";
    let body = cases.to_owned() + &steps.concat();
    folder.runbook("shop.flow", "feature: owned\nroles: [admin, viewer]", &body);
    folder.commit();
    folder
}

/// The Markdown below its heading.
#[track_caller]
fn diff(folder: &Folder) -> String {
    let output = runbook(folder, &["diff", "HEAD"]);
    output.succeeded().stdout.split_once("\n\n").unwrap().1.to_owned()
}

#[test]
fn gained_access_comes_first_and_only_for_the_case_that_gains() {
    let folder = shop();
    folder.edit(
        FLOW,
        "viewer: denied. 403.",
        "viewer in foreign: denied. 404.\n- admin: denied. 403.",
    );
    let expected = "\
### Gained access

| Runbook | Step | Request | Role | Case | Before | After |
| --- | --- | --- | --- | --- | --- | --- |
| `shop.flow` | S02 `Step` | `DELETE /orders/1` | `viewer` | `own` | denied 403 | allowed 204 |
| `shop.flow` | S03 `Step` | `GET /trash` | `viewer` | `own` | not-applicable | allowed 200 |

### Lost access

| Runbook | Step | Request | Role | Case | Before | After |
| --- | --- | --- | --- | --- | --- | --- |
| `shop.flow` | S02 `Step` | `DELETE /orders/1` | `admin` | all | allowed 204 | denied 403 |

### No longer checked

| Runbook | Step | Request | Role | Case | Before | After |
| --- | --- | --- | --- | --- | --- | --- |
| `shop.flow` | S03 `Step` | `GET /trash` | `admin` | all | allowed 200 | not-applicable |

### Other changes

| Runbook | Step | Request | Role | Case | Before | After |
| --- | --- | --- | --- | --- | --- | --- |
| `shop.flow` | S02 `Step` | `DELETE /orders/1` | `viewer` | `foreign` | denied 403 | denied 404 |
";
    assert_eq!(diff(&folder), expected);
    let first = json!({
        "kind": "gained", "runbook": "shop.flow", "step": "S02", "title": "Step",
        "request": "DELETE /orders/1", "role": "viewer", "case": "own",
        "before": { "outcome": "denied", "status": "403" },
        "after": { "outcome": "allowed", "status": "204" },
    });
    assert_eq!(runbook(&folder, &["diff", "HEAD", "--json"]).json()["changes"][0], first);
}

#[test]
fn line_ends_ids_and_titles_change_no_access() {
    let folder = shop();
    let text = folder.read(FLOW).replace("S02", "S07").replace("S01. Step", "S01. List");
    folder.write(FLOW, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(diff(&folder), "Nothing has changed in who may do what.\n");
}

#[test]
fn another_request_a_wider_partial_and_a_dropped_role_show() {
    let folder = shop();
    let text = diff(folder.edit(FLOW, "GET /trash", "DELETE /trash").edit(FLOW, "`total`", "`x`"));
    for part in ["### New steps", "`DELETE /trash`", "### Removed steps", "200, with other limits"]
    {
        assert!(text.contains(part), "{part} is not in:\n{text}");
    }
    folder.commit();
    let text = diff(
        folder
            .edit(FLOW, "\n- viewer: denied. 403.", "")
            .edit(FLOW, "S02. Step\n", "S02. Step\n\nRoles: admin")
            .edit(FLOW, "Parents: S02", "Parents: S02\nRoles: admin"),
    );
    assert!(
        text.starts_with("### No longer checked") && text.contains("denied 403 | not run"),
        "{text}"
    );
}

#[test]
fn permissions_are_compared_after_inheritance() {
    let folder = shop();
    let admin = r#""admin": { "permissions": { "shop/owned": { "own": ["edit"] } } }"#;
    folder.edit(ROLES, r#""admin": {}"#, admin).commit();
    folder.edit(ROLES, r#"["edit"]"#, r#"["view"]"#);
    folder.edit(ROLES, r#""viewer": {}"#, r#""viewer": {}, "guest": { "inherits": ["admin"] }"#);
    let expected = "\
### Gained in roles.json

| Role | Key | Case | Actions |
| --- | --- | --- | --- |
| `admin` | `shop/owned` | `own` | `view` |
| `guest` | `shop/owned` | `own` | `view` |

### Lost in roles.json

| Role | Key | Case | Actions |
| --- | --- | --- | --- |
| `admin` | `shop/owned` | `own` | `edit` |

### Runbooks and roles

- New roles: `guest`
";
    assert_eq!(diff(&folder), expected);
}

#[test]
fn without_role_tracking_the_status_tells_and_a_title_stays_text() {
    let folder = Folder::empty();
    folder.write("README.md", "").commit();
    folder.write("docs/runbooks/runbooks.config.json", r#"{ "version": 1, "stack": "backend" }"#);
    let body = step("S01", "GET /a|b", "401.").replace("Step", r"<img> @ann `x` \| *y*");
    assert!(diff(folder.runbook("shop.flow", "", &body)).contains("- New runbooks: `shop.flow`"));
    folder.commit();
    let text = diff(folder.edit(FLOW, "401", "200"));
    let row = r"| `shop.flow` | S01 `` <img> @ann `x` \\\| *y* `` | `GET /a\|b` | `anonymous` | allowed 401 | allowed 200 |";
    assert!(text.starts_with("### Gained access") && text.contains(row), "{text}");
}

#[test]
fn a_runbook_that_is_invalid_or_retired_is_never_passed_over() {
    let folder = shop();
    folder.edit(FLOW, "Parents: S02", "Parents: S09");
    runbook(&folder, &["diff", "HEAD"]).exited(1).shows("Invalid now").hides("Nothing has changed");
    folder.commit();
    let text = diff(folder.edit(FLOW, "Parents: S09", "Parents: S02"));
    assert!(text.contains("Invalid before") && text.contains("### New steps"), "{text}");
    folder.commit();
    let text = diff(folder.edit(FLOW, "draft", "deprecated"));
    assert!(
        text.starts_with("### Removed steps") && text.contains("deprecated runbooks"),
        "{text}"
    );
}
