//! `run --record`, shards, and `runbook record`.

use runbook_tests::{Folder, Mock, Snapshot, step};

use crate::{ADMIN, BOTH, bullet, project, run, runbook, shop};

/// `shop.flow` fails for admin, and `shop.green` passes.
fn two_runbooks() -> Folder {
    let steps = step("S01", "GET /order", "201.\n- viewer: allowed. 200.")
        + &step("S02 Parents: S01", "GET /order", "200.");
    let folder = project(BOTH, &steps);
    folder.runbook("shop.green", ADMIN, &step("S01", "GET /order", "200."));
    folder
}

/// Adds the frontmatter of `shop.flow`, and each run report.
fn add_recorded(snapshot: &mut Snapshot, folder: &Folder) {
    let text = folder.read("docs/runbooks/shop/flow.md");
    snapshot.section("the frontmatter of shop.flow", text.split("---\n").nth(1).unwrap());
    let mut reports = folder.files("docs/runbooks/_runs");
    // By the id, as the time in front of it may differ.
    reports.sort_by_key(|name| name.rsplit('-').next().unwrap().to_owned());
    for name in reports {
        snapshot.section(&name, &folder.read(&format!("docs/runbooks/_runs/{name}")));
    }
}

#[test]
fn a_run_that_records() {
    let (mock, folder, mut snapshot) = (Mock::new(shop), two_runbooks(), Snapshot::default());
    snapshot.output("runbook run --record", &run(&folder, &mock.url, &["--record"]));
    add_recorded(&mut snapshot, &folder);
    snapshot.assert("run_record");
}

#[test]
fn recording_the_newest_run() {
    let (mock, mut snapshot) = (Mock::new(shop), Snapshot::default());
    snapshot.output("runbook record, before any run", &runbook(&two_runbooks(), &["record"]));
    let cleanup = format!(
        "{}## Cleanup\n\n{}",
        step("S01", "GET /order", "200."),
        bullet("It:", "DELETE /500", "")
    );
    for arguments in [&["record"][..], &["record", "--json"]] {
        let folder = two_runbooks();
        folder.runbook("shop.untidy", ADMIN, &cleanup).runbook(
            "shop.broken",
            "roles: [admn]",
            &cleanup,
        );
        run(&folder, &mock.url, &[]).exited(1);
        snapshot.output(&format!("runbook {}", arguments.join(" ")), &runbook(&folder, arguments));
    }
    snapshot.assert("record");
}

#[test]
fn shards() {
    let (mock, mut snapshot) = (Mock::new(shop), Snapshot::default());
    let shards = ["1/2", "2/2", "4/4"].map(|shard| {
        let folder = two_runbooks();
        snapshot.output(
            &format!("runbook run --shard {shard}"),
            &run(&folder, &mock.url, &["--shard", shard]),
        );
        folder
    });
    let [first, second, _] = shards.each_ref().map(|folder| folder.root().to_str().unwrap());
    let whole = two_runbooks();
    snapshot.output("runbook record, of both halves", &runbook(&whole, &["record", first, second]));
    snapshot.section("its JUnit file", &whole.read(".runbooks/junit/shop.flow.xml"));
    let partial = two_runbooks();
    snapshot.output("runbook record, of one half", &runbook(&partial, &["record", second]));
    add_recorded(&mut snapshot, &partial);
    snapshot
        .output("the same with --merge", &runbook(&two_runbooks(), &["record", "--merge", second]));
    snapshot.output(
        "runbook record, of a folder with no results",
        &runbook(&whole, &["record", "docs"]),
    );

    shards[1].edit("docs/runbooks/shop/flow.md", "201.", "202.");
    run(&shards[1], &mock.url, &["--shard", "2/2"]).succeeded();
    snapshot
        .output("runbook record, of different texts", &runbook(&whole, &["record", first, second]));
    snapshot.assert("shards");
}
