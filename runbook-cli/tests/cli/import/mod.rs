//! `runbook import`.

mod openapi;
mod recorded;

use runbook_tests::{Folder, Run};

use crate::{PROGRAM, runbook};

/// Text that would be a step, a name, a comment or the end of a block, if it were not kept as text.
const NASTY: &str = "a <role> {{b}} ``` <!-- c\n### S99. d\n- viewer: denied. 403. $HOME";

#[test]
fn broken_huge_or_odd_input_gets_a_clear_error_and_writes_nothing() {
    let entry = r#"{ "request": { "method": "POST", "url": "http://127.0.0.1:1/a" } }"#;
    let many = format!(r#"{{ "log": {{ "entries": [{}] }} }}"#, vec![entry; 1001].join(","));
    let deep = format!(r#"{{ "openapi": "3.0.0", "paths": {}"#, "[".repeat(100_000));
    for (text, why) in [
        ("", "not an OpenAPI document, a HAR file or a curl command"),
        ("openapi: 3.0.0\npaths:\n  - [", "input:3"),
        ("openapi: 3.0.0\npaths: {}", "no operation under `paths`"),
        (
            "openapi: 3.0.0\npaths: { /a: { delete: {} } }",
            "would delete data that no step has created",
        ),
        (&deep, "input:1"),
        (r#"{ "log": { "entries": [] } }"#, "no request that can be a step"),
        ("{ \"log\": {\n\"entries\": \"hunter2-secret\" } }", "input:2:"),
        (r#"{ "log": { "entries": ["#, "not a HAR file: EOF"),
        (&many, "1001 requests"),
        ("\ncurl 'http://127.0.0.1:1/a", "input:2: a quote is never closed"),
        ("curl --negotiate http://127.0.0.1:1/a", "`negotiate` of curl is not known"),
        ("curl -H \"X: $(cat key)\" http://127.0.0.1:1/a", "is not run"),
        ("curl http://127.0.0.1:1/a\n  -H 'X: y'", "end the line above with"),
        ("curl ^\"http://127.0.0.1:1/a^\"", "cURL for bash"),
        ("curl -T a.pdf http://127.0.0.1:1/a", "it sends a file"),
        ("curl file:///a", "not an http or https one"),
    ] {
        let folder = Folder::project();
        folder.write("input", text);
        let before = folder.files("docs");
        runbook(&folder, &["import", "input", "--write"]).exited(2).shows(why).hides("hunter2");
        assert_eq!(folder.files("docs"), before, "{why}");
    }
    let folder = Folder::project();
    std::fs::File::create(folder.path("huge.har")).unwrap().set_len(65 << 20).unwrap();
    runbook(&folder, &["import", "huge.har"]).exited(2).shows("64 MiB");
    runbook(&folder, &["import", "curl 127.0.0.1:1/a", "--as", "nobody"])
        .exited(2)
        .shows("no such role in roles.json");
}

#[test]
fn init_adds_the_loop_to_the_instructions_for_agents_once() {
    let folder = Folder::empty();
    folder.write("AGENTS.md", "# Ours\r\n\r\nBe brief.");
    for _ in 0..2 {
        folder.command(PROGRAM).args(["init", "--agents"]).run().succeeded();
    }
    let text = folder.read("AGENTS.md");
    assert!(text.starts_with("# Ours\r\n\r\nBe brief.\r\n\r\n## Runbooks\r\n"), "{text}");
    assert_eq!((text.matches("## Runbooks").count(), text.contains('{')), (1, false));
    for command in text.split('`').filter_map(|code| code.strip_prefix("runbook ")) {
        runbook(&folder, &[command.split(' ').next().unwrap(), "--help"]).succeeded();
    }
}
