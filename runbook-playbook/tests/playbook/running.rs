use runbook_playbook::playbook::Severity;
use runbook_playbook::{Approver, Finding, Request};

use crate::*;

#[tokio::test]
async fn the_evidence_has_both_states_each_call_and_who_approved_what() {
    let (folder, host) = (package(), Host::new());
    // It can be spawned, as by a web server.
    let book = host.book(builder(&folder));
    let evidence =
        tokio::spawn(async move { run(&book, &["22"], &yes()).await }).await.unwrap().unwrap();
    let states = [&evidence.before_state, &evidence.after_state]
        .map(|state| serde_json::to_value(state).unwrap()[1]["ending"]["output"].clone());
    assert_eq!(states, [json!(["22", "80"]), json!(["80"])]);
    let calls: Vec<_> = evidence
        .calls
        .iter()
        .map(|call| format!("{} {} {}", call.phase, call.step, call.tool))
        .collect();
    assert_eq!(
        calls,
        [
            "plan look list",
            "recheck look list",
            "execute close shut",
            "execute verify list",
            "after look list"
        ]
    );
    let approval = evidence.approval.as_ref().unwrap();
    assert!(
        approval.approved && approval.by == "the approver" && approval.approver.ends_with("Says")
    );
    assert!(
        evidence.started_at <= approval.at && approval.at <= evidence.writes().next().unwrap().at
    );
    assert_eq!(
        (&*evidence.header.yaml, &evidence.header.targets[..]),
        (PLAYBOOK, &["22".to_owned()][..])
    );
    assert!(evidence.step("reopen").is_none());
}

#[tokio::test]
async fn a_write_is_in_the_journal_before_it_is_made() {
    let (folder, host) = (package(), Host::new());
    let registry = agent(&folder).registry();
    let peek = Tool::write("port_write", "peek", async move |(): ()| {
        Ok(Evidence::read(&registry.journals()?[0])?.to_string())
    });
    let book = host
        .equip(builder(&folder))
        .tool(peek)
        .write("close", async |step: &Write| Ok(step.write::<String>("peek", ()).await?));
    let evidence = run(&book.build().unwrap(), &["22"], &yes()).await.unwrap();
    let seen = evidence.step("close").unwrap().output.as_ref().unwrap();
    assert_shows(seen, "close: peek null NEVER RETURNED, so it may have happened");
    assert_shows(seen, "Approved by the approver");
}

#[tokio::test]
async fn a_write_that_fails_halfway_is_rolled_back_and_not_tried_again() {
    let (folder, host) = (package(), Host::new());
    let evidence =
        evidence_of(run(&host.book(builder(&folder)), &["22", "bad", "80"], &yes()).await);
    assert_eq!(
        (evidence.outcome, host.writes().as_str()),
        (Outcome::RolledBack, "shut 22, shut bad, open 22")
    );
    assert_eq!(evidence.step("verify").unwrap().state, StepState::Skipped);
}

#[tokio::test]
async fn a_panic_is_rolled_back_too_and_a_rollback_that_leaves_a_change_is_not_called_one() {
    let (folder, host) = (package(), Host::new());
    let close = async |step: &Write| -> Result {
        step.write::<()>("open", "443").await?;
        panic!("boom")
    };
    let evidence = evidence_of(
        run(&host.equip(builder(&folder)).write("close", close).build().unwrap(), &["22"], &yes())
            .await,
    );
    assert_eq!(
        (evidence.outcome, evidence.step("reopen").unwrap().state),
        (Outcome::Failed, StepState::Succeeded)
    );
    assert_shows(evidence.summary(), "boom");
}

#[tokio::test]
async fn of_two_approvals_of_one_state_only_the_first_writes() {
    let (folder, host) = (package(), Host::new());
    let book = host.book(builder(&folder));
    let approved = async || book.plan(["22"]).await.unwrap().approve(&yes()).await.unwrap();
    let (a, b) = (approved().await, approved().await);
    let (a, b) = tokio::join!(a.execute(), b.execute());
    let mut outcomes = [evidence_of(a).outcome, evidence_of(b).outcome];
    outcomes.sort();
    assert_eq!(
        (outcomes, host.writes().as_str()),
        ([Outcome::Succeeded, Outcome::Changed], "shut 22")
    );
}

#[tokio::test]
async fn an_approver_that_breaks_or_names_no_one_has_not_approved() {
    struct Broken;
    impl Approver for Broken {
        async fn decide(&self, _: &Request<'_>) -> Result<Decision> {
            Err("the chat is down".into())
        }
    }
    let (folder, host) = (package(), Host::new());
    let book = host.book(builder(&folder));
    assert_shows(
        refusal(book.plan(["22"]).await.unwrap().approve(&Broken).await),
        "not approved: the chat is down",
    );
    assert_shows(
        refusal(run(&book, &["22"], &Says(Decision::approve(" "))).await),
        "does not say who approved",
    );
    assert_eq!(host.writes(), "");
}

#[tokio::test]
async fn a_call_that_is_not_allowed_is_not_made_and_fails_its_step_even_if_the_code_goes_on() {
    let cases = [
        ("Drop-Host", "is a prohibited action"),
        ("flush", "is of the class `dns_write`"),
        ("list", "is a read tool"),
        ("shutt", "did you mean `shut`?"),
    ];
    for (tool, why) in cases {
        let (folder, host) = (package(), Host::new());
        folder.edit(FILE, "[port_write]", "[port_write, dns_write]");
        let close = async move |step: &Write| {
            Ok([
                step.write::<()>(tool, "22").await.is_ok(),
                step.write::<()>("shut", "22").await.is_ok(),
            ])
        };
        let flush =
            Tool::write("dns_write", "flush", async |_: String| -> Result { unreachable!() });
        let book = host
            .equip(builder(&folder))
            .tool(host.tool("Drop-Host"))
            .tool(flush)
            .write("close", close);
        let evidence = evidence_of(run(&book.build().unwrap(), &["22"], &yes()).await);
        assert_shows(evidence.step("close").unwrap().error.as_ref().unwrap(), why);
        assert_shows(&evidence.refusals[0], why);
        assert_eq!(host.writes(), "");
    }
}

#[tokio::test]
async fn a_context_comes_first_reaches_no_write_tool_and_must_succeed() {
    let (folder, host) = (package(), Host::new());
    folder.edit("agent.yaml", "[ports]", "[ports]\n    declared_context_builders: [security.sly]");
    let sly = builder(&folder)
        .context("security.sly", async |step: &Read| Ok(step.read::<()>("shut", "22").await?));
    let evidence = evidence_of(run(&host.book(sly), &["22"], &yes()).await);
    assert_shows(evidence.summary(), "`shut` is a write tool, not a read tool");
    assert!(evidence.approval.is_none() && evidence.calls.is_empty() && host.writes().is_empty());
}

#[test]
fn code_that_does_not_match_the_yaml_is_refused_with_every_mismatch() {
    let nothing = async |_: &Read| Ok(());
    let built = builder(&package())
        .read("look", nothing)
        .read("look", nothing)
        .read("close", nothing)
        .read("verfy", nothing)
        .context("other", nothing)
        .tool(Tool::write("port_read", "sly", async |(): ()| Ok(())))
        .build();
    let why = refusal(built);
    let mismatches = [
        "`look` was given code twice",
        "needs `.write(\"close\"",
        "needs `.read(\"verify\"",
        "did you mean `verify`?",
        "needs `.context(\"security.host\"",
        "`other` is not among",
        "needs a tool of the class `port_write`",
        "`sly` is a write tool",
    ];
    mismatches.iter().for_each(|part| assert_shows(&why, part));
}

#[tokio::test]
async fn what_may_not_run_is_refused_before_anything_is_read() {
    let (folder, host) = (package(), Host::new());
    let book = host.book(builder(&folder));
    assert_shows(refusal(run(&book, &[], &yes()).await), "it has no target");
    assert_shows(refusal(run(&book, &["22\u{1b}[2K"], &yes()).await), "has a control character");
    folder.edit("agent.yaml", "can_trigger: true", "can_trigger: false");
    assert_shows(
        refusal(run(&book, &["22"], &yes()).await),
        "agent.yaml has changed since it was loaded",
    );
    assert_shows(
        refusal(run(&host.book(builder(&folder)), &["22"], &yes()).await),
        "`can_trigger: false`",
    );
    folder.edit(FILE, "status: active", "status: deprecated");
    assert_shows(refusal(builder(&folder).build()), "is deprecated");
    assert!(!folder.path("home").exists());
}

#[tokio::test]
async fn a_finding_starts_only_a_playbook_whose_conditions_it_meets() {
    let (folder, host) = (package(), Host::new());
    let book = host.book(builder(&folder));
    for (category, severity, fits) in [
        ("open_port", Severity::High, true),
        ("open_port", Severity::Low, false),
        ("cost", Severity::High, false),
    ] {
        let finding = Finding { category: category.into(), severity, resources: vec!["22".into()] };
        assert_eq!(agent(&folder).matching(&finding).unwrap().len(), usize::from(fits));
        assert_eq!(
            book.plan_for(&finding).await.is_ok_and(|plan| plan.request().targets == ["22"]),
            fits
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn secrets_are_in_neither_the_question_nor_the_journal() {
    let (folder, host) = (package(), Host::new());
    folder.edit(FILE, "[security.host]", "[security.host, security.login]");
    let login = builder(&folder).context("security.login", async |_: &Read| {
        Ok(json!({ "user": "app", "password": "zq7-one" }))
    });
    let close = async |step: &Write| -> Result {
        let password = step.context::<serde_json::Value>("security.login")?["password"].clone();
        step.secret("zq7-two");
        step.read::<String>("vault", ()).await?;
        step.read::<String>("fixed", ()).await?;
        step.write::<()>("shut", format!("{password} zq7-two")).await?;
        Err("cannot reach postgres://app:zq7-three@db/x".into())
    };
    let login =
        login.tool(Tool::read("port_read", "vault", async |(): ()| Ok("zq7-four")).secret()).tool(
            Tool::read_command("port_read", "fixed", Command::new(["true", "--password=zq7-five"])),
        );
    let plan = host
        .equip(login)
        .write("close", close)
        .build()
        .unwrap()
        .plan(["db://u:zq7-six@h"])
        .await
        .unwrap();
    let question = plan.request().to_string();
    let evidence = evidence_of(plan.approve(&yes()).await.unwrap().execute().await);
    let all = question + &std::fs::read_to_string(&evidence.journal).unwrap();
    assert!(!all.contains("zq7") && host.writes().contains("zq7-one"), "{all}");
}

#[tokio::test]
async fn a_journal_that_is_cut_anywhere_still_reads_and_one_with_a_gap_says_so() {
    let (folder, host) = (package(), Host::new());
    let whole = evidence_of(run(&host.book(builder(&folder)), &["2é", "bad"], &yes()).await);
    let bytes = std::fs::read(&whole.journal).unwrap();
    let read = |bytes: &[u8]| Evidence::read(folder.write("cut.jsonl", bytes).path("cut.jsonl"));
    let first_line = bytes.iter().position(|&byte| byte == b'\n').unwrap();
    for end in (first_line..bytes.len() - 1).step_by(3) {
        let whole_lines =
            String::from_utf8_lossy(&bytes[..=end]).rsplit_once('\n').unwrap().0.to_owned();
        let cut = read(&bytes[..end]).unwrap();
        assert_eq!(
            (cut.outcome, cut.writes().count()),
            (Outcome::Unfinished, whole_lines.matches(r#""access":"write""#).count())
        );
    }
    let text = String::from_utf8(bytes).unwrap();
    let without: String =
        text.split_inclusive('\n').filter(|line| !line.contains(r#""arguments":"2é""#)).collect();
    assert_shows(refusal(read(without.as_bytes())), "an entry before this one is missing");
    assert_shows(
        refusal(read(text.replace(r#"{"version":2"#, r#"{"version":3"#).as_bytes())),
        "cut.jsonl:1: a newer version",
    );
}

#[tokio::test]
async fn a_run_is_not_called_rolled_back_while_another_write_stays_or_a_reading_is_blind() {
    let extra = |access: &str| {
        format!(
            "  - {{ step_id: extra, type: {access}, tool_class: port_{access}, on_failure: continue }}\n  - step_id: verify"
        )
    };
    let (folder, host) = (package(), Host::new());
    folder.edit(FILE, "  - step_id: verify", &extra("write"));
    let book =
        host.book(builder(&folder).write("extra", async |_: &Write| Ok("an e-mail went out")));
    assert_eq!(evidence_of(run(&book, &["22", "bad"], &yes()).await).outcome, Outcome::Failed);

    let folder = package();
    folder.edit(FILE, "  - step_id: verify", &extra("read"));
    let sessions = Arc::new(Mutex::new(1));
    let count = sessions.clone();
    let book = host.book(builder(&folder).read("extra", async move |_: &Read| {
        Err::<(), _>(format!("{} sessions", count.lock().unwrap()).into())
    }));
    assert_eq!(evidence_of(run(&book, &["22", "bad"], &yes()).await).outcome, Outcome::Failed);

    let plan = book.plan(["22"]).await.unwrap();
    assert_shows(plan.request(), "has FAILED already, since `extra` is required");
    *sessions.lock().unwrap() = 901;
    assert_shows(
        refusal(plan.approve(&yes()).await.unwrap().execute().await),
        "changed: the before-state (extra, which failed: 901 sessions)",
    );
}

#[tokio::test]
async fn a_path_is_no_name_of_a_secret() {
    let (folder, host) = (package(), Host::new());
    folder.edit(FILE, "[security.host]", "[security.host, security.modes]");
    let modes = builder(&folder)
        .context("security.modes", async |_: &Read| Ok(json!({ "etc/db_password": "0644" })));
    assert_shows(
        host.book(modes).plan(["22"]).await.unwrap().request(),
        r#""etc/db_password": "0644""#,
    );
}
