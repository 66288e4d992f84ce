//! `Include` in Preconditions and Cleanup.

use crate::*;

const SHOP: &str = "docs/runbooks/_shared/shop.md";

fn project(keys: &str, preconditions: &str) -> Folder {
    let folder = Folder::project();
    let steps = step("S01", "GET /a", "200.");
    folder.runbook(
        "shop.flow",
        keys,
        &format!("## Preconditions\n\n{preconditions}\n\n## Steps\n\n{steps}"),
    );
    folder
}

fn server() -> Mock {
    Mock::new(|seen| reply(if seen.line.contains("/full") { 409 } else { 200 }, r#"{"id":5}"#))
}

#[test]
fn files_nest_and_an_account_ends_with_its_file() {
    let last = setup_bullet("Stock it:", "PUT /stock/<shop>", "");
    let folder = project(
        "roles: [admin]",
        &format!("- **include** `_shared/shop.md`. Note: a shop.\n{last}"),
    );
    let shop = setup_bullet("A shop:", "POST /shops", r#"{ "id": "<shop>" }"#);
    let shop = format!("\u{feff}# A shop\n\nAs: viewer\n\n- Include `./_shared/mall.md`\n{shop}");
    folder.write(SHOP, shop.replace('\n', "\r\n"));
    folder.write("docs/runbooks/_shared/mall.md", setup_bullet("A mall:", "PUT /mall", ""));
    let mock = server();
    run_in(&folder, &mock, &[]).succeeded().hides("warning");
    let sent: Vec<_> = mock.seen().iter().map(|it| format!("{} {}", it.who(), it.line)).collect();
    assert_eq!(
        sent,
        ["viewer PUT /mall", "viewer POST /shops", "admin PUT /stock/5", "admin GET /a"]
    );
}

#[test]
fn a_failure_points_at_the_included_line() {
    let folder = project("roles: [admin]", "- Include `_shared/shop.md`.");
    for (request, why) in [
        ("POST /full", "got 409"),
        ("POST /shops/{id}", "{id}"),
        ("POST /shops/<shop>", "`<shop>` has no value"),
    ] {
        folder.write(SHOP, setup_bullet("A shop:", request, ""));
        run_in(&folder, &server(), &[])
            .exited(1)
            .shows(why)
            .shows(&format!("{SHOP}:4:"))
            .shows(request);
    }
    folder
        .write(SHOP, setup_bullet("A shop:", "POST /shops\n\n  { \"name\": \"of <owner>\" }", ""));
    run_in(&folder, &server(), &[]).exited(1).shows("`<owner>` has no value");
}

#[test]
fn a_bad_include_makes_the_runbook_invalid() {
    let twice = |n: usize| format!("- Include `_shared/{}.md`.\n", n + 1).repeat(4);
    for (bullet, shop, why) in [
        ("Include `_shared/none.md`.", "", "there is no docs/runbooks/_shared/none.md"),
        ("Include `../../README.md`.", "", "this path leaves docs/runbooks"),
        ("Include `/README.md`.", "", "this path leaves docs/runbooks"),
        ("Include `shop/flow.md`.", "", "includes itself"),
        (
            "Include `_shared/shop.md`.",
            "- Include `_shared/../_shared/shop.md`.",
            "shop.md includes itself",
        ),
        ("Include `_shared/shop.md`.", "", "has no bullets"),
        ("Include `_shared/shop.md`.", "- A.\n\n## Cleanup\n\n- B.", "cannot have sections"),
        ("Include _shared/shop.md.", "- A.", "looks like an `Include`"),
        ("Include `_shared/shop.md` and `_shared/0.md`.", "- A.", "looks like an `Include`"),
        ("Include `_shared/0.md`.", "", "deeper than the limit of 8"),
        ("Include `_shared/5.md`.", "", "more than the limit of 100 files"),
    ] {
        let folder = project("", &format!("- {bullet}"));
        folder
            .write(SHOP, shop)
            .write("README.md", "- A.")
            .write("docs/runbooks/_shared/10.md", "- A.");
        for n in 0..10 {
            folder.write(&format!("docs/runbooks/_shared/{n}.md"), twice(n));
        }
        runbook(&folder, &["check"]).exited(1).shows(why);
    }
    runbook(&project("", "- Include `X-Tenant` in each request."), &["check"]).succeeded();
}

#[cfg(unix)]
#[test]
fn a_symlink_does_not_lead_out() {
    let folder = project("", "- Include `_out.md`.");
    folder.write("private.md", "- A.");
    std::os::unix::fs::symlink(folder.path("private.md"), folder.path("docs/runbooks/_out.md"))
        .unwrap();
    runbook(&folder, &["check"]).exited(1).shows("is not a file in docs/runbooks");
}

#[test]
fn an_edit_of_the_file_outdates_the_recorded_run() {
    let folder = project("roles: [admin]", "- Include `_shared/shop.md`.");
    folder.write(SHOP, setup_bullet("A shop:", "POST /shops", ""));
    run_in(&folder, &server(), &["--record"]).succeeded();
    let outdated =
        || runbook(&folder, &["status", "--json"]).json()["runbooks"][0]["outdated"].clone();
    assert_eq!(outdated(), 0);
    folder.edit(SHOP, "/shops", "/stores");
    assert_eq!(outdated(), 1);
}

#[test]
fn a_case_is_renamed_in_the_file_and_deleting_it_leaves_a_note() {
    let folder = project("feature: owned", "- Include `_shared/shop.md`.");
    let cases = "- Cases:\n  - own: Note: none.\n  - foreign: Note: none.\n";
    folder.write(SHOP, cases);
    runbook(&folder, &["rename-case", "own", "mine", "--write"]).succeeded();
    assert_eq!(folder.read(SHOP), cases.replace("own", "mine"));
    runbook(&folder, &["delete-case", "foreign", "--write"])
        .shows("remove the bullet at its line 3");
}
