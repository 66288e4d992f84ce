//! One role line for several roles.

use crate::*;

const FILE: &str = "docs/runbooks/shop/flow.md";

fn project(lines: &str) -> Folder {
    let folder = Folder::project();
    let cases = "## Preconditions\n\n- Cases:\n  - own: Note: none.\n  - foreign: Note: none.\n\n";
    let steps = step("S01", "GET /<role>/<case>", &format!("200.\n\n{lines}"));
    folder.runbook(
        "shop.flow",
        "feature: owned\nroles: [admin, viewer, anonymous]",
        &format!("{cases}## Steps\n\n{steps}"),
    );
    folder
}

#[test]
fn the_narrowest_line_wins_wherever_it_stands() {
    let mock = Mock::new(|seen| match &seen.line["GET /".len()..] {
        _ if seen.is_made_up() => reply(401, ""),
        "admin/own" | "admin/foreign" => reply(200, ""),
        "viewer/own" => reply(403, ""),
        "anonymous/own" => reply(401, ""),
        _ => reply(404, ""),
    });
    let mut lines = [
        "- admin: allowed.",
        "- **Viewer** and `anonymous`: Denied.",
        "- everyone in foreign: denied. 404.",
    ];
    for _ in 0..3 {
        lines.rotate_left(1);
        assert_cells(&run_in(&project(&lines.join("\n")), &mock, &["--json"]), &["passed"; 6]);
    }
}

#[test]
fn check_warns_of_the_plugin_and_refuses_what_is_unclear() {
    runbook(&project("- admin: allowed.\n- everyone in foreign: denied."), &["check"])
        .succeeded()
        .shows("the runbooks plugin will not read a line for several roles")
        .shows("1 warning");
    for (lines, why) in [
        ("- admin, veiwer: denied.", "role line for \"veiwer\""),
        ("- admin, viewer: denied.\n- viewer, anonymous: allowed.", "two role lines for viewer"),
        (
            "- everyone in own: denied.\n- everyone in own: allowed.",
            "two role lines for everyone in own",
        ),
        ("- everyone in other: denied.", "\"everyone in other\" names a case"),
    ] {
        runbook(&project(lines), &["check"]).exited(1).shows(why);
    }
}

#[test]
fn the_edits_keep_such_lines() {
    let lines = "- admin, viewer in own, foreign: denied.\n- everyone in own: denied. 404.\n";
    let folder = project(lines);
    runbook(&folder, &["rename-case", "own", "mine", "--write"]).succeeded();
    assert!(folder.read(FILE).contains(&lines.replace("own", "mine")));
    runbook(&folder, &["delete-case", "mine", "--write"]).succeeded();
    assert_eq!(
        folder.read(FILE).split("200.").nth(1).unwrap().trim(),
        "- admin, viewer in foreign: denied."
    );
}
