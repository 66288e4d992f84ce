//! `--affected`, in a project that is one folder of its repository.

use std::fs;

use serde_json::json;

use crate::*;

struct Repository {
    top: Folder,
    project: Folder,
}

fn repository() -> Repository {
    let top = Folder::empty();
    let project = Folder::at(top.path("api é"));
    project.write_settings();
    let add = |name: &str, sources: &str, body: &str| {
        let keys = format!("roles: [admin]\nsources: [{sources}]");
        project.runbook(&format!("shop.{name}"), &keys, body);
    };
    let get = |name: &str| step("S01", &format!("GET /{name}"), "200.");
    add("plain", "SHOP-12, route GET /plain, map abc1234", &get("plain"));
    add("code", "file ./src/orders.rs:12, Dir src\\pay\\, file ../lib/money.rs", &get("code"));
    add("spec", "\"docs/my spec.md#orders\", lib/top.md", &get("spec"));
    add(
        "include",
        "",
        &format!("## Preconditions\n\n- Include `_shared/a.md`.\n\n## Steps\n\n{}", get("include")),
    );
    add("body", "", &step("S01", "POST /body\n\n< _files/a.json", "200."));
    let form =
        "POST /form\nContent-Type: multipart/form-data\n\nscan=@../_files/b.txt;type=text/csv";
    add("form", "", &step("S01", form, "200."));
    for name in ["retired", "later"] {
        add(name, "dir src", &get(name));
    }
    project.edit("docs/runbooks/shop/retired.md", "draft", "deprecated");
    project.edit("docs/runbooks/shop/later.md", "draft", "placeholder");
    project.write("docs/runbooks/_shared/a.md", "- Include `_shared/b.md`.\n");
    project.write("docs/runbooks/_shared/b.md", setup_bullet("Seed:", "POST /seed", ""));
    for path in ["src/orders.rs", "src/pay/card.rs", "src/payroll.rs", "docs/my spec.md"] {
        project.write(path, "old");
    }
    project.write("docs/runbooks/shop/_files/a.json", "{}").write("docs/runbooks/_files/b.txt", "");
    top.write("lib/money.rs", "old").write("lib/top.md", "old").write("src/orders.rs", "old");
    top.commit();
    Repository { top, project }
}

/// As `id kind path`.
#[track_caller]
fn affected(project: &Folder, rev: &str) -> Vec<String> {
    let json = runbook(project, &["list", "--json", "--affected", rev]).succeeded().json();
    let mut lines = Vec::new();
    for runbook in json["runbooks"].as_array().unwrap() {
        for reason in runbook["affected"].as_array().unwrap() {
            let words = [&runbook["id"], &reason["kind"], &reason["path"]];
            lines.push(words.map(|word| word.as_str().unwrap()).join(" "));
        }
    }
    lines
}

#[test]
fn each_change_affects_the_runbooks_that_depend_on_it_and_no_other() {
    let Repository { top, project } = repository();
    for (path, expected) in [
        ("src/orders.rs", "shop.code source"),
        ("src/pay/new.rs", "shop.code source"),
        ("../lib/money.rs", "shop.code source"),
        ("docs/my spec.md", "shop.spec source"),
        ("../lib/top.md", "shop.spec source"),
        ("docs/runbooks/_shared/b.md", "shop.include uses"),
        ("docs/runbooks/shop/_files/a.json", "shop.body uses"),
        ("docs/runbooks/_files/b.txt", "shop.form uses"),
        ("docs/runbooks/shop/plain.md", "shop.plain edited"),
        ("src/payroll.rs", ""),
        ("../src/orders.rs", ""),
    ] {
        let old = fs::read_to_string(project.path(path)).unwrap_or_default();
        project.write(path, old + "\nMore.\n");
        let expected = (!expected.is_empty()).then(|| format!("{expected} {path}"));
        assert_eq!(affected(&project, "HEAD"), Vec::from_iter(expected.clone()));
        top.commit();
        assert_eq!(affected(&project, "HEAD~1"), Vec::from_iter(expected));
    }
    project.configure(json!({ "jobs": 1 }));
    assert_eq!(affected(&project, "HEAD").len(), 6);
}

#[cfg(unix)]
#[test]
fn an_upload_an_expected_file_and_the_target_of_a_link_are_used_files() {
    let Repository { top, project } = repository();
    let upload = "### S01. Step\n\nPage: /\nActions:\n\n1. Upload \"_files/ui/<name>.csv\" to \"File\".\n\nExpected: The page shows \"Done\".\n";
    project.runbook("shop.page", "roles: [admin]", upload);
    project.edit("docs/runbooks/shop/page.md", "surface: api", "surface: ui");
    project.runbook(
        "shop.pdf",
        "",
        &step("S01", "GET /", "200. The body is the file `_files/a.pdf`."),
    );
    project.write("samples/a.pdf", "old");
    std::os::unix::fs::symlink(
        "../../../../samples/a.pdf",
        project.path("docs/runbooks/shop/_files/a.pdf"),
    )
    .unwrap();
    top.commit();
    project.write("docs/runbooks/_files/ui/one.csv", "").write("samples/a.pdf", "new");
    let expected =
        ["shop.page uses docs/runbooks/_files/ui/one.csv", "shop.pdf uses samples/a.pdf"];
    assert_eq!(affected(&project, "HEAD"), expected);
}

#[test]
fn what_is_staged_new_or_removed_counts() {
    let Repository { top, project } = repository();
    project.runbook("shop.fresh", "sources: [file src/typo.rs]", &step("S01", "GET /", "200."));
    project.git(&["mv", "src/orders.rs", "src/moved.rs"]);
    fs::remove_file(project.path("docs/runbooks/_shared/b.md")).unwrap();
    let expected = [
        "shop.code source src/orders.rs",
        "shop.fresh new docs/runbooks/shop/fresh.md",
        "shop.include uses docs/runbooks/_shared/b.md",
    ];
    assert_eq!(affected(&project, "main"), expected);
    let table = runbook(&top, &["list", "--affected", "main", "--root", "api é"]);
    table
        .shows("WHY")
        .shows("source src/orders.rs")
        .shows("`file src/typo.rs` in `sources` is left out");
}

#[test]
fn the_files_of_a_diff_are_sources_and_three_dots_start_at_the_branch() {
    let Repository { top, project } = repository();
    project.write("src/payroll.rs", "new");
    top.commit();
    let range = ["HEAD~1", "HEAD"].map(|rev| top.git(&["rev-parse", rev])).join("...");
    project.edit("docs/runbooks/shop/plain.md", "SHOP-12", &format!("diff {range}"));
    top.commit();
    top.git(&["branch", "work"]);
    project.write("src/orders.rs", "new on main");
    top.commit();
    top.git(&["checkout", "-q", "work"]);
    project.write("src/payroll.rs", "newer");
    assert_eq!(affected(&project, "main..."), ["shop.plain source src/payroll.rs"]);
    assert_eq!(affected(&project, "main").len(), 2);
}

#[test]
fn a_run_takes_the_same_runbooks_and_recording_affects_none() {
    let (Repository { top, project }, mock) = (repository(), Mock::new(|_| reply(200, "")));
    project.edit("docs/runbooks/shop/plain.md", "SHOP-12", "dir docs/runbooks");
    top.commit();
    run_in(&project, &mock, &["--record", "--junit", "all.xml"]).succeeded();
    let mock = Mock::new(|_| reply(200, ""));
    let output = run_in(&project, &mock, &["--affected", "HEAD", "--junit", "all.xml"]);
    output.succeeded().shows("nothing was run: no selected runbook has changed since HEAD");
    assert!(!project.path("all.xml").exists());
    project.write("src/orders.rs", "new");
    run_in(&project, &mock, &["--affected", "HEAD"]).succeeded();
    assert_eq!(mock.lines(), ["GET /code"]);
}

#[test]
fn a_revision_is_never_an_option() {
    let Repository { top, project } = repository();
    for rev in
        ["--output=made", "--output=made...", "-h", "", "mian", "^HEAD", "HEAD:lib", "HEAD..HEAD"]
    {
        let option = format!("--affected={rev}");
        for arguments in [&["list", &option][..], &["run", &option], &["diff", "--", rev]] {
            runbook(&project, arguments).exited(2).shows("git knows no commit");
        }
    }
    assert_eq!(top.git(&["status", "--porcelain"]), "");
    fs::remove_dir_all(top.path(".git")).unwrap();
    let mut command = project.command(PROGRAM);
    command.args(["list", "--affected", "main"]).env("GIT_CEILING_DIRECTORIES", top.root());
    command.run().exited(2).shows("git cannot read");
}
