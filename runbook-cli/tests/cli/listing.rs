//! `check`, `list`, `passes` and `status`.

use runbook_tests::{Folder, Mock, Run, reply, step};

use crate::{PROGRAM, run_in, runbook};

fn shop() -> Folder {
    let (folder, one) = (Folder::project(), step("S01", "GET /", "200."));
    folder.runbook("shop.fresh", "tags: [critical]\nfeature: Café\nroles: [admin]", &one);
    run_in(&folder, &Mock::new(|_| reply(200, "")), &["--record"]).succeeded();
    folder.runbook("shop.old", "last_run: { date: 2020-01-01, result: passed }", &one);
    folder
        .runbook("stock.count", "review: [{ reason: roles-enabled, date: 2026-01-01 }]", &one)
        .runbook("stock.broken", "roles: []", &one);
    folder
}

#[test]
fn list_filters() {
    let folder = shop();
    for (arguments, ids) in [
        (&["--capability", "stock"][..], "stock.broken stock.count"),
        (&["--feature", "cafe\u{301}"], "shop.fresh"),
        (&["--tag", "critical"], "shop.fresh"),
        (&["--status", "invalid"], "stock.broken"),
        (&["--status", "draft", "--role", "viewer"], "shop.old stock.count"),
        (&["--review"], "stock.count"),
        (&["--stale"], "shop.old stock.count"),
    ] {
        let json = runbook(&folder, &[&["list", "--json"], arguments].concat()).succeeded().json();
        let listed: Vec<_> = json["runbooks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one["id"].as_str().unwrap())
            .collect();
        assert_eq!(listed.join(" "), ids);
    }
}

#[test]
fn status_counts_a_new_step_as_pending() {
    let (folder, path) = (shop(), "docs/runbooks/shop/fresh.md");
    runbook(&folder, &["status", "shop.fresh"]).succeeded().shows("shop.fresh  active  passed");
    folder.write(path, folder.read(path) + &step("S02", "GET /", "200."));
    let json = runbook(&folder, &["status", "shop.fresh", "--json"]).json();
    assert_eq!(
        (&json["runbooks"][0]["result"], &json["runbooks"][0]["pending"]),
        (&"incomplete".into(), &1.into())
    );
    runbook(&folder, &["status"]).exited(1).shows("invalid");
}

#[test]
fn check_finds_the_root_and_gives_lines_and_exit_codes() {
    let folder = shop();
    let below = folder
        .command(PROGRAM)
        .current_dir(folder.path("docs/runbooks/shop"))
        .args(["check", "old.md"])
        .run();
    below.succeeded().shows("1 runbook: 0 invalid");
    runbook(&folder, &["check"]).exited(1).shows("docs/runbooks/stock/broken.md:6:1");
    assert_eq!(
        runbook(&folder, &["check", "stock.broken", "--json"]).json()["runbooks"][0]["problems"][0]
            ["line"],
        6
    );
    runbook(&folder, &["passes", "stock.broken"]).exited(1).shows("roles must list");
    runbook(&folder, &["check", "shop.odl"]).exited(2).shows("did you mean `shop.old`?");
    runbook(&Folder::empty(), &["check"]).exited(2).shows("runbook init");
}

#[test]
fn colour_follows_the_usual_variables() {
    let folder = shop();
    let check = |no_color| {
        folder
            .command(PROGRAM)
            .arg("check")
            .env("CLICOLOR_FORCE", "1")
            .env("NO_COLOR", no_color)
            .run()
    };
    check("").shows("\u{1b}[");
    check("1").hides("\u{1b}");
}

#[test]
fn completions_know_the_commands() {
    runbook(&Folder::empty(), &["completions", "bash"]).succeeded().shows("rename-role-cells");
}

#[test]
fn ids_globs_and_paths_take_each_runbook_once() {
    let folder = shop();
    folder.runbook("shop.older", "", "").runbook("shop-b.old", "", "");
    let absolute = folder.path("docs/runbooks/shop/old.md");
    for (arguments, ids) in [
        (&["shop.old"][..], "shop.old"),
        (&["shop"], "shop.fresh shop.old shop.older"),
        (&["*.old", "shop.old"], "shop-b.old shop.old"),
        (&["stock.c*", "./docs/runbooks/shop-b/old.md"], "shop-b.old stock.count"),
        (&[absolute.to_str().unwrap(), "docs/runbooks/shop/old.md"], "shop.old"),
    ] {
        let json = runbook(&folder, &[&["check", "--json"], arguments].concat()).json();
        let listed = json["runbooks"].as_array().unwrap().iter();
        let listed: Vec<_> = listed.map(|one| one["id"].as_str().unwrap()).collect();
        assert_eq!(listed.join(" "), ids);
    }
}

#[test]
fn a_key_with_a_second_slash_is_refused() {
    let folder = Folder::project();
    folder.edit("docs/runbooks/roles.json", "shop/owned", "shop/owned/mine");
    runbook(&folder, &["check"])
        .exited(2)
        .shows("\"shop/owned/mine\", which is not a permission key");
}

#[test]
fn help_lists_every_command_once_under_a_task() {
    let folder = Folder::empty();
    let help = runbook(&folder, &["--help"]).succeeded().stdout.clone();
    let is_a_group = |text: &&str| text.contains(":\n  ") && !text.starts_with("Options:");
    let groups: Vec<&str> = help.split("\n\n").filter(is_a_group).collect();
    assert_eq!(groups.len(), 7, "{help}");
    let rows = groups.iter().flat_map(|group| group.lines().skip(1));
    let mut listed: Vec<&str> = rows.filter_map(|row| row.split_whitespace().next()).collect();
    listed.push("help");

    // The completion script comes straight from the parser, so it names every command.
    let script = runbook(&folder, &["completions", "bash"]).succeeded().stdout.clone();
    let commands: Vec<&str> = script
        .lines()
        .filter_map(|line| line.trim().strip_prefix("runbook,")?.strip_suffix(')'))
        .collect();
    assert_eq!(sorted(listed), sorted(commands));
}

fn sorted(mut names: Vec<&str>) -> Vec<&str> {
    names.sort_unstable();
    names
}
