//! What a run claims about its writes, and what its evidence keeps.

use std::time::Duration;

use crate::*;

/// A run whose write step calls `tool`, and then fails.
async fn failing(folder: &Folder, tool: Tool) -> Evidence {
    let close = async |step: &Write| -> Result {
        step.write::<String>("program", ()).await?;
        Err("it broke".into())
    };
    let book = Host::new().equip(builder(folder)).tool(tool).write("close", close);
    evidence_of(run(&book.build().unwrap(), &["22"], &yes()).await)
}

fn shell(script: &str) -> Command {
    Command::new(["sh", "-c", script])
}

fn program(command: Command) -> Tool {
    Tool::write_command("port_write", "program", command)
}

#[cfg(unix)]
#[tokio::test]
async fn a_write_that_got_no_answer_is_called_unknown_and_the_next_approver_hears_of_it() {
    let timed_out =
        async |(): ()| Err::<(), _>(std::io::Error::from(std::io::ErrorKind::TimedOut).into());
    for (tool, why) in [
        (program(shell("sleep 600").timeout(Duration::from_millis(50))), "did not end within"),
        (program(shell("kill -9 $$")), "signal"),
        (program(shell("kill -TTIN $$")), "wants a terminal"),
        (program(shell("echo server closed the connection >&2; exit 2")), "closed the connection"),
        (Tool::write("port_write", "program", timed_out), "timed out"),
    ] {
        let folder = package();
        let evidence = failing(&folder, tool).await;
        assert_eq!(evidence.outcome, Outcome::Failed);
        assert_shows(evidence.summary(), why);
        assert_shows(evidence.summary(), "Its effect is UNKNOWN");
        let next = Host::new().book(builder(&folder)).plan(["80"]).await.unwrap();
        assert_shows(next.request(), &evidence.header.run);
    }
    let refused = program(shell("echo canceling statement due to lock timeout >&2; exit 3"));
    assert_eq!(failing(&package(), refused).await.outcome, Outcome::RolledBack);
}

#[cfg(unix)]
#[tokio::test]
async fn a_file_that_has_lost_its_last_line_break_is_not_called_rolled_back() {
    for (is_exact, outcome, text) in
        [(false, Outcome::Failed, "old"), (true, Outcome::RolledBack, "old\n")]
    {
        let folder = package();
        let file = folder.write("file", "old\n").path("file");
        let cat = Command::new(["cat", file.to_str().unwrap()]);
        let book = builder(&folder)
            .tool(Tool::read_command("port_read", "cat", if is_exact { cat.exact() } else { cat }))
            .tool(Tool::write("port_write", "put", async move |text: String| {
                Ok(std::fs::write(file, text)?)
            }))
            .context("security.host", async |_: &Read| Ok(()))
            .read("look", async |step: &Read| Ok(step.read::<String>("cat", ()).await?))
            .read("verify", async |_: &Read| Ok(()))
            .write("close", async |_: &Write| Err::<(), _>("it broke".into()))
            .write("reopen", async |step: &Write| {
                Ok(step.write::<()>("put", step.output::<String>("look")?).await?)
            });
        let evidence = evidence_of(run(&book.build().unwrap(), &["22"], &yes()).await);
        assert_eq!((evidence.outcome, folder.read("file").as_str()), (outcome, text));
        assert_eq!(evidence.summary().contains("in a last line break"), !is_exact);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn the_evidence_has_a_script_and_its_warnings_but_no_password_of_either() {
    let script = "ALTER ROLE app PASSWORD 'zq7 one';\nREVOKE ALL ON orders;";
    let command = Command::new(["sh", "-c", "sed 's/^/WARNING: /' >&2", "--password", "zq7-two"]);
    let folder = package();
    let evidence = failing(&folder, program(command.stdin(script))).await;
    assert_shows(&evidence, "| REVOKE ALL ON orders;");
    assert_shows(&evidence, "! WARNING: REVOKE ALL ON orders;");
    assert!(!std::fs::read_to_string(&evidence.journal).unwrap().contains("zq7"), "{evidence}");
}

#[tokio::test]
async fn a_secret_that_a_step_declares_is_masked_in_what_its_tool_gave_before() {
    let folder = package();
    let close = async |step: &Write| {
        step.secret(&step.write::<String>("rotate", ()).await?);
        Ok(())
    };
    let rotate = Tool::write("port_write", "rotate", async |(): ()| Ok("a zq7 plain"));
    let book = Host::new().equip(builder(&folder)).tool(rotate).write("close", close);
    let evidence = run(&book.build().unwrap(), &["22"], &yes()).await.unwrap();
    assert!(!std::fs::read_to_string(&evidence.journal).unwrap().contains("zq7"));
    assert_eq!(
        evidence.writes().next().unwrap().ending.clone().unwrap().output.unwrap().get(),
        r#""***""#
    );
}

#[tokio::test]
async fn a_program_of_its_own_rolls_back_an_earlier_run_from_the_journal() {
    let (folder, host) = (package(), Host::new());
    let close = async |step: &Write| {
        step.write::<()>("shut", "22").await?;
        std::future::pending::<Result>().await
    };
    let book = host.equip(builder(&folder)).write("close", close).build().unwrap();
    let written = async {
        while host.writes().is_empty() {
            tokio::task::yield_now().await;
        }
    };
    let approver = yes();
    tokio::select! { _ = run(&book, &["22"], &approver) => unreachable!(), () = written => {} }
    let died = Evidence::read(&agent(&folder).registry().journals().unwrap()[0]).unwrap();
    let approved = book.plan_rollback(&died).await.unwrap().approve(&yes()).await.unwrap();
    assert_eq!(approved.execute().await.unwrap().outcome, Outcome::RolledBack);
    assert_eq!(host.writes(), "shut 22, open 22");
}

#[test]
fn a_candidate_cannot_bring_commands_that_would_run_before_its_review() {
    let yaml = PLAYBOOK.replace(ID, "security.generated")
        + "tools: [{ name: x, class: port_read, command: id }]";
    assert_shows(refusal(agent(&package()).candidate(&yaml)), "cannot declare `tools`");
}

#[tokio::test]
async fn the_approver_sees_the_grants_of_any_table_and_no_password_of_a_config_file() {
    let folder = package();
    folder.edit(FILE, "[security.host]", "[security.host, security.found]");
    let found = builder(&folder).context("security.found", async |_: &Read| {
        let config = "password: zq7\r\ndb_password = zq8 and horse # old\nrequirepass zq9\nneeds_password: no\n";
        Ok(json!([{ "secrets": ["SELECT"], "user_passwords": ["UPDATE"] }, config]))
    });
    let shown = Host::new().book(found).plan(["22"]).await.unwrap().request().to_string();
    for part in ["SELECT", "UPDATE", "needs_password: no", "# old"] {
        assert_shows(&shown, part);
    }
    assert!(!shown.contains("zq") && !shown.contains("horse"), "{shown}");
}
