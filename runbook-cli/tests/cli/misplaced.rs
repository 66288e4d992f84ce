//! Files that look like runbooks, and are not where runbooks are found.

use runbook_tests::{Folder, Mock, reply, step};

use crate::{run_in, runbook};

fn project() -> Folder {
    let (folder, one) = (Folder::project(), step("S01", "GET /", "200."));
    folder.runbook("shop.flow", "", &one).runbook("stock.count", "", &one);
    folder
}

fn stray() -> String {
    runbook_tests::runbook("shop.stray", "", &step("S01", "GET /", "200."))
}

#[test]
fn a_run_and_a_check_name_them_and_fail() {
    let mock = Mock::new(|_| reply(200, ""));
    let utf_16 = format!("\u{feff}{}", stray()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let move_it = "move it to docs/runbooks/shop/stray.md,";
    for (name, content, advice) in [
        ("shop/stray.markdown", stray().into_bytes(), move_it),
        ("shop/stray.mdx", step("S01", "GET /", "200.").into_bytes(), move_it),
        ("shop/stray.md.txt", utf_16, move_it),
        ("shop/stray.md.bak", stray().into_bytes(), move_it),
        ("shop/stray", stray().replace('\n', "\r\n").into_bytes(), move_it),
        ("stray.md", stray().into_bytes(), move_it),
        ("a/b/c/d/e/f/g/h/i/j/stray.md", stray().into_bytes(), move_it),
        ("shop/flow.md.txt", stray().into_bytes(), "merge it into docs/runbooks/shop/flow.md"),
        ("stray.md", b"### S01. It works".to_vec(), "<capability>/<flow>.md"),
    ] {
        let (folder, path) = (project(), format!("docs/runbooks/{name}"));
        folder.write(&path, content);
        run_in(&folder, &mock, &[]).exited(1).shows(&path).shows(advice);
        runbook(&folder, &["check"]).exited(1).shows(&path).shows("3 runbooks: 1 invalid");
    }
}

#[test]
fn only_a_selection_that_would_take_one_fails() {
    let (folder, mock) = (project(), Mock::new(|_| reply(200, "")));
    let path = "docs/runbooks/shop/stray.mdx";
    folder.write(path, stray());
    for (id, code) in [("shop", 1), ("*.s*y", 2), ("shop.*", 1), ("shop.stray", 2), (path, 2)] {
        run_in(&folder, &mock, &[id]).exited(code).shows("does not end in `.md`");
    }
    run_in(&folder, &mock, &["stock", "shop.flow"]).succeeded().hides("stray");
}

#[test]
fn other_files_raise_no_alarm() {
    let folder = project();
    for name in [
        "README.md",
        "_stray.md",
        ".stray.md",
        "_old/stray.mdx",
        "shop/flow.md~",
        "shop/flow.md.orig",
    ] {
        folder.write(&format!("docs/runbooks/{name}"), stray());
    }
    folder
        .write("docs/runbooks/guide.md", format!("# Guide\n\n````md\n{0}{0}````\n", stray()))
        .write("docs/runbooks/index.mdx", "---\nid: docs.intro\ntitle: Runbooks\n---\n")
        .write("docs/runbooks/shop/logo.png", b"\x89PNG\0\xff");
    run_in(&folder, &Mock::new(|_| reply(200, "")), &[]).succeeded().hides("looks like");
    runbook(&folder, &["check"]).succeeded().shows("2 runbooks: 0 invalid");
}
