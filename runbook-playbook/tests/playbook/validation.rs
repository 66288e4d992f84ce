use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use runbook_playbook::Problem;

use crate::*;

fn problems(folder: &Folder) -> Vec<Problem> {
    match Agent::load(folder.root()) {
        Err(Error::Invalid(problems)) => problems,
        other => other.map(|_| Vec::new()).unwrap(),
    }
}

/// Replacing the first `old` in `file` must give a problem with `message`, on a line that holds `at`.
#[track_caller]
fn breaks(file: &str, old: &str, new: &str, at: &str, message: &str) {
    let folder = package();
    assert!(folder.read(file).contains(old), "{old}");
    let text = folder.read(file).replacen(old, new, 1);
    let all = problems(folder.write(file, &text));
    let problem = all
        .iter()
        .find(|problem| problem.message.contains(message))
        .unwrap_or_else(|| panic!("{new:?}: {all:#?}"));
    assert!(problem.file.ends_with(file), "{problem}");
    assert!(text.lines().nth(problem.line - 1).unwrap().contains(at), "{at:?}: {problem}");
}

/// The line with `key`, and those indented under it.
fn block(text: &str, key: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = text
        .split_inclusive('\n')
        .skip_while(|line| !line.trim_start().starts_with(&format!("{key}:")));
    let first = lines.next().unwrap();
    first.to_owned() + &lines.take_while(|line| indent(line) > indent(first)).collect::<String>()
}

#[test]
fn each_required_field_is_missed() {
    let top = [
        "schema_version",
        "playbook_id",
        "name",
        "display_name",
        "status",
        "owner",
        "purpose",
        "description",
        "classification",
        "tool_access",
        "steps",
        "policy",
    ];
    let inner = [
        ("owner", "team"),
        ("owner", "contact"),
        ("classification", "domain"),
        ("classification", "trigger_type"),
        ("classification", "trigger_conditions"),
        ("trigger_conditions", "finding_category"),
        ("classification", "safety_class"),
        ("readonly_tools", "allowed_tool_classes"),
        ("step_id: look", "type"),
        ("step_id: look", "tool_class"),
        ("policy", "blast_radius"),
        ("blast_radius", "restarts_required"),
        ("blast_radius", "downtime_expected"),
        ("blast_radius", "reversible"),
        ("blast_radius", "rollback_available"),
    ];
    for (parent, key) in top.map(|key| ("", key)).into_iter().chain(inner) {
        breaks(FILE, &block(PLAYBOOK, key), "", parent, &format!("{key}` is missing"));
    }
    breaks(FILE, "step_id: verify\n    type", "type", "type", "step_id` is missing");
    breaks(FILE, "team: platform", "team: ' '", "team", "`owner.team` is empty");
    breaks("agent.yaml", "  can_trigger: true\n", "", "playbooks", "can_trigger` is missing");
    breaks("agent.yaml", "playbooks:", "playbook:", "", "`playbooks` is missing");
}

#[test]
fn each_rule_of_a_playbook_can_be_broken() {
    let rules = [
        ("schema_version: 1", "schema_version: 2", "schema_version", "must be 1"),
        ("id: security.close_port", "id: close_port", "playbook_id", "must be `domain.name`"),
        (
            "id: security.close_port",
            "id: cost.close_port",
            "playbook_id",
            "must start with its domain",
        ),
        ("name: close-port", "name: Close_Port", "name", "kebab case"),
        ("status: active", "status: retired", "status", "cannot be \"retired\""),
        ("domain: security", "domain: securty", "domain", "there is no domain"),
        ("trigger_type: finding", "trigger_type: cron", "trigger_type", "cannot be"),
        (
            "trigger_type: finding",
            "trigger_type: explicit",
            "trigger_conditions",
            "would be ignored",
        ),
        ("[HIGH, CRITICAL]", "[HIGH, GRAVE]", "severity", "cannot be \"GRAVE\""),
        ("class: remediation", "class: safe", "safety_class", "cannot be"),
        (
            "class: remediation",
            "class: advisory",
            "type: write",
            "cannot be `write` in an advisory",
        ),
        ("class: remediation", "class: advisory", "[port_write]", "cannot have tools that write"),
        ("[client]", "[server]", "execution_locations", "must have `client`"),
        (
            "[port_read]",
            "[port_read, port_write]",
            "[port_write]",
            "both as read-only and as writing",
        ),
        ("approval: true", "approval: false", "approval", "every write needs an approval"),
        ("step_id: verify", "step_id: look", "step_id", "for an earlier step too"),
        ("type: read", "type: delete", "type", "cannot be"),
        ("tool_class: port_read", "tool_class: port_write", "tool_class", "a read step cannot use"),
        (
            "tool_class: port_write",
            "tool_class: port_read",
            "tool_class",
            "a write step cannot have",
        ),
        (
            "tool_class: port_read",
            "tool_class: dns_read",
            "tool_class",
            "is not in `tool_access.readonly_tools",
        ),
        ("depends_on: [close]", "depends_on: [clsoe]", "clsoe", "there is no step `clsoe`"),
        ("depends_on: [close]", "depends_on: [reopen]", "reopen", "no step can wait for it"),
        (
            "depends_on: [look]",
            "depends_on: [verify]",
            "depends_on",
            "a cycle: close → verify → close",
        ),
        ("depends_on: [look]", "depends_on: [close]", "depends_on", "a cycle: close → close"),
        ("depends_on: look", "depends_on: verify", "verify", "may not have run when `close` fails"),
        ("on_failure: abort", "on_failure: retry", "retry", "cannot be"),
        ("required: true", "required: maybe", "maybe", "must be true or false"),
        ("rollback_step: reopen", "rollback_step: undo", "undo", "there is no step `undo`"),
        (
            "rollback_step: reopen",
            "rollback_step: verify",
            "rollback_step",
            "must name a step with `is_rollback: true`",
        ),
        ("    rollback_step: reopen\n", "", "is_rollback", "no `rollback_step` names this step"),
        ("    rollback_step: reopen\n", "", "rollback_available", "no step has a `rollback_step`"),
        (
            "on_failure: continue",
            "rollback_step: reopen",
            "rollback_step",
            "allowed only on a write step",
        ),
        (
            "verify\n    type: read",
            "verify\n    rollback_step: reopen\n    type: write",
            "rollback_step",
            "already the rollback of another step",
        ),
        (
            "reopen\n    type: write",
            "reopen\n    type: read",
            "type",
            "must be `write` for a rollback",
        ),
        (
            "is_rollback: true",
            "is_rollback: true\n    required: yes",
            "required",
            "cannot be true for a rollback",
        ),
        (
            "is_rollback: true",
            "is_rollback: true\n    on_failure: skip",
            "skip",
            "must be `abort` for a rollback",
        ),
        ("for: [close]", "for: [shut]", "shut", "there is no step `shut`"),
        ("for: [close]", "for: [look]", "steps", "needs a read step"),
        (
            "reversible: true",
            "reversible: false",
            "reversible",
            "the safety class must be `destructive`",
        ),
        ("[drop_host]", "[Close]", "step_id: close", "is one of the prohibited actions"),
        ("api_calls", "logs", "captures", "cannot be \"logs\""),
        ("execution_record", "report", "output_type", "cannot be"),
        ("version: 1.10", "version: “1.0”", "version", "must look like"),
        (
            "owner:\n  team: platform\n  contact: platform@example.test",
            "owner: platform",
            "owner",
            "must be a mapping",
        ),
    ];
    for (old, new, at, message) in rules {
        breaks(FILE, old, new, at, message);
    }
    let only_look =
        &PLAYBOOK[PLAYBOOK.find("  - step_id: close").unwrap()..PLAYBOOK.find("policy:").unwrap()];
    breaks(FILE, only_look, "", "safety_class", "must be `advisory`, since no step writes");
    breaks(FILE, &block(PLAYBOOK, "steps"), "steps: []\n", "steps", "must have 1 to 500 steps");
    let folder = package();
    folder.edit(FILE, "class: remediation", "class: advisory").edit(
        FILE,
        "downtime_expected: false",
        "downtime_expected: true",
    );
    assert_shows(
        Error::Invalid(problems(&folder)),
        "downtime_expected` cannot be true where nothing is written",
    );
}

#[test]
fn each_rule_of_an_agent_can_be_broken() {
    breaks(
        "agent.yaml",
        "close_port",
        "close_port\n    - security.other",
        "security.other",
        "no playbook.yaml has the id",
    );
    breaks("agent.yaml", "language: rust", "language: cobol", "cobol", "cannot be");
    breaks(
        FILE,
        "id: security.close_port",
        "id: security.stray",
        "stray",
        "not among the agent's `owned_playbook_ids`",
    );
    let folder = package();
    assert_shows(
        &problems(folder.write("playbooks/copy.yml", PLAYBOOK))[0],
        "has the id `security.close_port` too",
    );

    let folder = package();
    folder
        .write(FILE, PLAYBOOK.replace("security", "mail"))
        .write("agent.yaml", AGENT.replace("security", "mail") + "domains: [mail]\n");
    assert_eq!(problems(&folder), []);
}

#[test]
fn all_problems_of_all_files_come_at_once_in_order() {
    let folder = package();
    folder
        .edit("agent.yaml", "rust", "cobol")
        .edit(FILE, "active", "activ")
        .edit(FILE, "on: [close]", "on: [clos]")
        .edit(FILE, "reversible", "reversable");
    let all = problems(&folder);
    let places: Vec<_> = all
        .iter()
        .map(|problem| (problem.file.rsplit('/').next().unwrap(), problem.line))
        .collect();
    assert_eq!(
        places,
        [
            ("agent.yaml", 11),
            ("playbook.yaml", 5),
            ("playbook.yaml", 46),
            ("playbook.yaml", 55),
            ("playbook.yaml", 58)
        ]
    );
    assert_shows(
        &all[2],
        "46 |     depends_on: [clos]\n   |                  ^^^^\n   |\n   = help: did you mean `close`?",
    );
}

#[test]
fn a_slip_that_yaml_would_take_in_silence_is_named() {
    let slips = [
        ("depends_on: [look]", "depend_on: [look]", "depend_on", "has no key `depend_on`"),
        ("[drop_host]", "drop_host, drop_disk", "drop_disk", "is not one name"),
        ("[drop_host]", "\n    - drop_host\n      drop_disk", "drop_host", "is not one name"),
        ("[drop_host]", "\n    -drop_host\n    -drop_disk", "drop_host", "is not one name"),
        ("[drop_host]", "[“drop_host”]", "drop_host", "is not one name"),
        ("[drop_host]", "[!drop_host]", "drop_host", "not valid YAML"),
        ("  prohibited_actions", "prohibited_actions", "prohibited", "has no key"),
        ("required: true", "required: true\n    required: false", "required", "duplicate"),
        (
            "required: true",
            "required: true\n    Required: false",
            "Required",
            "has `required` twice",
        ),
        ("team: platform", "team:\u{a0}platform", "team", "no-break space"),
        ("  team", "\tteam", "team", "not valid YAML"),
        ("[the host]", "[the host: its name]", "the host", "must be a string"),
        ("evidence:", "---\nevidence:", "", "not valid YAML"),
        ("[hosts]", &("[".repeat(100) + &"]".repeat(100)), "[[[", "not valid YAML"),
    ];
    for (old, new, at, message) in slips {
        breaks(FILE, old, new, at, message);
    }
    breaks(
        "agent.yaml",
        "  target_language",
        "target_language",
        "target_language",
        "belongs under `playbooks`",
    );
    breaks(FILE, PLAYBOOK, "# Nothing yet.", "", "the file is empty");
    let folder = package();
    assert_shows(&problems(folder.write(FILE, b"name: caf\xe9"))[0], "line 1 is not UTF-8");
}

#[test]
fn a_file_as_people_save_it_reads_the_same() {
    let model = |agent_text: &str, playbook: &str| {
        let folder = package();
        folder.write("agent.yaml", agent_text).write(FILE, playbook);
        serde_json::to_value(agent(&folder).playbooks().next()).unwrap()
    };
    let clean = model(AGENT, PLAYBOOK);
    assert_eq!(clean["version"], "1.10");
    let ways: [fn(&str) -> String; 8] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.replace('\n', "\r"),
        |text| format!("# Käse\n---\n{}\n...", text.replace("true\n", "true   # ünder review\n\n")),
        |text| text.replace("true", "Yes").replace("false", "\"False\""),
        |text| {
            text.replace("status: active", "Status: Active")
                .replace("HIGH", "high")
                .replace("type: write", "Type: WRITE")
        },
        |text| text.replace("[close]", "close").replace("schema_version: 1", "schema_version: '1'"),
        |text| {
            text.replace("depends_on: [look]", "depends_on: &first [look]")
                .replace("depends_on: look", "depends_on: *first")
        },
        |text| {
            text.replace("ports\n  - step_id: close", "ports\n    depends_on:\n  - step_id: close")
                .trim_end()
                .into()
        },
    ];
    for way in ways {
        assert_eq!(model(&way(AGENT), &way(PLAYBOOK)), clean, "{}", way(PLAYBOOK));
    }
    assert_eq!(
        model(AGENT, &PLAYBOOK.replace("look", "no"))["steps"][1]["depends_on"],
        json!(["no"])
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_edit_makes_it_panic_and_every_problem_has_a_line(edits in prop::collection::vec((0..PLAYBOOK.len(), 0..30_usize, "[ \n:#&*!|>\\[\\]{}'\"aé-]{0,3}"), 1..4)) {
        let mut text: Vec<char> = PLAYBOOK.chars().collect();
        for (at, length, new) in edits {
            text.splice(at.min(text.len())..text.len().min(at + length), new.chars());
        }
        let text = String::from_iter(text);
        for problem in problems(package().write(FILE, &text)).iter().filter(|problem| problem.file.ends_with(FILE)) {
            prop_assert!((1..=text.split('\n').count()).contains(&problem.line));
        }
    }
}
