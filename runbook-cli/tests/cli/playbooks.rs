use runbook_tests::workspace;

use crate::*;

const LOCK: &str = "playbooks/lock-public-storage/playbook.yaml";

fn package() -> Folder {
    let (folder, example) = (Folder::empty(), workspace().join("examples/lock-storage"));
    for file in ["agent.yaml", LOCK, "playbooks/revoke-public-grant/playbook.yaml"] {
        folder.write(file, std::fs::read(example.join(file)).unwrap());
    }
    folder
}

fn playbook(folder: &Folder, arguments: &[&str]) -> Output {
    folder.command(PROGRAM).arg("playbook").args(arguments).run()
}

#[test]
fn validate_and_register_take_all_playbooks_or_none() {
    let folder = package();
    playbook(&folder, &["validate"])
        .succeeded()
        .shows("✓ security.lock_public_storage: 4 steps, remediation");
    playbook(&folder, &["list"]).succeeded().shows("No playbook is registered");
    playbook(&folder, &["register", "."]).succeeded();
    playbook(&folder, &["list"])
        .succeeded()
        .shows("security.revoke_public_grant  1.0.0    remediation   active  storage-keeper");

    let before = folder.read(".playbooks/registry.json");
    folder.edit(LOCK, "[lock]", "[lokc]").edit(LOCK, "status: active", "");
    playbook(&folder, &["register"]).exited(1).shows("did you mean `lock`?").shows("2 problems");
    assert_eq!(
        playbook(&folder, &["validate", "--json"]).exited(1).json()["problems"][1]["line"],
        36
    );
    assert_eq!(folder.read(".playbooks/registry.json"), before);
    playbook(&folder, &["validate", "playbooks"]).exited(2).shows("playbooks/agent.yaml");
}

#[test]
fn plan_draws_the_graph_and_what_needs_approval() {
    let folder = package();
    let mut below = folder.command(PROGRAM);
    below.current_dir(folder.path("playbooks")).args([
        "playbook",
        "plan",
        "security.lock_public_storage",
    ]);
    let drawn = below.run();
    assert!(
        std::fs::read_to_string(workspace().join("docs/playbooks.md"))
            .unwrap()
            .contains(&drawn.succeeded().stdout),
        "{}",
        drawn.stdout
    );
    drawn
        .shows("├─ if it fails, restore (write, needs approval")
        .shows("Approval: a yes, for lock, restore");
    playbook(&folder, &["plan", "security.lock_public_storge"]).exited(2).shows("did you mean");
    assert!(!folder.path(".playbooks").exists());
}

/// The files under `tests/stored` stay as they are: every later version must open them.
#[test]
fn a_journal_and_a_registry_of_version_1_open() {
    let folder = Folder::empty();
    folder.copy(&workspace().join("tests/stored/playbooks-1"));
    playbook(&folder, &["list", "--home", "."])
        .succeeded()
        .shows("security.lock_public_storage  1.0.0");
    playbook(&folder, &["evidence", "--home", "."])
        .succeeded()
        .shows("security.lock_public_storage  succeeded  1       root");
    playbook(&folder, &["evidence", "last", "--home", "."])
        .succeeded()
        .shows("Approved by root at 20")
        .shows(r#""data/notes.txt": "644""#)
        .shows(r#"lock: set_mode ["data/notes.txt","640"] succeeded"#)
        .shows("After-state:\n  snapshot_before: {}");
    assert_eq!(
        playbook(&folder, &["evidence", "last", "--home", ".", "--json"]).json()["calls"]
            .as_array()
            .unwrap()
            .len(),
        5
    );

    folder.write("evidence/damaged.jsonl", "nonsense\n");
    playbook(&folder, &["evidence", "--home", "."])
        .exited(1)
        .shows("damaged.jsonl:1")
        .shows("succeeded");
}
