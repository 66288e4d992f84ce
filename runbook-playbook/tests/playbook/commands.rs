use std::time::Duration;

use crate::*;

/// What the command gave as the tool of a write step, or why the step failed.
async fn call(command: Command, arguments: serde_json::Value) -> Result<String, String> {
    let folder = package();
    let close = async move |step: &Write| Ok(step.write::<String>("program", arguments).await?);
    let book = Host::new()
        .equip(builder(&folder))
        .tool(Tool::write_command("port_write", "program", command))
        .write("close", close);
    let evidence =
        evidence_of(run(&book.build().map_err(|error| error.to_string())?, &["22"], &yes()).await);
    let ending = evidence.step("close").unwrap().clone();
    ending
        .error
        .map_or_else(|| Ok(serde_json::from_str(ending.output.unwrap().get()).unwrap()), Err)
}

#[tokio::test]
async fn an_argument_arrives_as_it_is() {
    let odd = "a b; $(echo c) `d` * '\"\\ {other}\n";
    let command = Command::new([
        "printf",
        "[%s]",
        "{text}",
        "n={number}",
        "{{text}}",
        "{\"a\": {number}}",
        "${HOME}",
    ]);
    let expected = format!("[{odd}][n=7][{{text}}][{{\"a\": 7}}][${{HOME}}]");
    assert_eq!(
        call(command, json!({ "text": odd, "number": 7, "other": "x" })).await.unwrap(),
        expected
    );
    assert_eq!(call(Command::new(["cat"]).stdin("{text}\n"), json!({})).await.unwrap(), "{text}");
}

#[tokio::test]
async fn a_value_cannot_become_an_option_a_program_or_a_script() {
    let with = async |words: &[&str], value: &str| {
        call(Command::new(words.iter().copied()), json!({ "value": value })).await
    };
    assert_shows(
        with(&["echo", "{value}"], "-rf").await.unwrap_err(),
        "would be read as an option",
    );
    assert_eq!(with(&["printf", "--", "{value}"], "-rf").await.unwrap(), "-rf");
    assert_shows(with(&["echo", "/srv/{value}"], "").await.unwrap_err(), "`value` is empty");
    assert_shows(
        with(&["echo", "{valeu}"], "x").await.unwrap_err(),
        "needs a string or a number for `valeu`",
    );
    assert_shows(
        with(&["{value}"], "true").await.unwrap_err(),
        "takes its program from an argument",
    );
    assert_eq!(with(&["echo", "-s", "/bin/bash", "{value}"], "x").await.unwrap(), "-s /bin/bash x");
    assert_eq!(with(&["echo", "./cmd", "run", "{value}"], "x").await.unwrap(), "./cmd run x");
    for shell in [
        &["bash", "-o", "errexit", "-c", "-o", "noglob", "echo {value}"][..],
        &["sh", "-c", "echo {value}"][..],
        &["pwsh", "-Command", "Remove-Item", "{value}"],
        &["pwsh", "/c", "echo", "{value}"],
        &["cmd.exe", "/c", "del", "{value}"],
        &["env", "/bin/bash", "-euo", "pipefail", "-c", "echo {value}"],
    ] {
        assert_shows(with(shell, "x").await.unwrap_err(), "into a shell's script");
    }
    assert_eq!(with(&["sh", "-c", "echo \"$1\"", "sh", "{value}"], "$x").await.unwrap(), "$x");
}

#[tokio::test]
async fn a_program_that_fails_hangs_or_floods_is_an_error() {
    let why = async |command| call(command, json!({})).await.unwrap_err();
    assert_shows(
        why(Command::new(["sh", "-c", "echo sorry >&2; exit 3"])).await,
        "exit status: 3: sorry",
    );
    assert_shows(
        why(Command::new(["no-such-program-here"])).await,
        "cannot start no-such-program-here",
    );
    assert_shows(why(Command::new(["yes"])).await, "printed more than 16 MiB");

    let folder = Folder::empty();
    let script = format!("sleep 600 & echo $! > {}; wait", folder.path("pid").display());
    assert_shows(
        why(Command::new(["sh", "-c", &script]).timeout(Duration::from_secs(1))).await,
        "did not end within 1s",
    );
    let stat = format!("/proc/{}/stat", folder.read("pid").trim());
    runbook_tests::wait_until(|| {
        std::fs::read_to_string(&stat).ok().is_none_or(|stat| stat.contains(") Z"))
    });
}

#[tokio::test]
async fn a_program_may_leave_a_service_running() {
    let pid = call(
        Command::new(["sh", "-c", "sleep 60 & echo $!"]).timeout(Duration::from_secs(30)),
        json!({}),
    )
    .await
    .unwrap();
    assert!(
        std::process::Command::new("sh").args(["-c", "kill $0", &pid]).status().unwrap().success()
    );
}
