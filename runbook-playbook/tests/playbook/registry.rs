use crate::*;

fn registered(agent: &Agent) -> String {
    let all = agent.registry().list().unwrap();
    all.iter()
        .map(|own| format!("{} of {}", own.playbook_id, own.agent))
        .collect::<Vec<_>>()
        .join(", ")
}

fn generated() -> String {
    PLAYBOOK.replace(ID, "security.generated")
}

#[test]
fn an_agent_registers_all_of_its_playbooks_or_none() {
    let (folder, other) = (package(), package());
    let first = agent(&folder);
    first.register().and_then(|()| first.register()).unwrap();
    let before = folder.read("home/registry.json");

    other.edit("agent.yaml", "keeper", "rival").edit(
        "agent.yaml",
        "close_port",
        "close_port\n    - security.generated",
    );
    let rival = || agent(&other).home(folder.path("home"));
    other.write("extra.playbook.yaml", generated());
    assert_shows(
        refusal(rival().register()),
        "nothing was registered: the agent `keeper` has `security.close_port`",
    );
    assert_eq!(folder.read("home/registry.json"), before);

    folder.edit("agent.yaml", ID, "security.renamed").edit(FILE, ID, "security.renamed");
    agent(&folder).register().and_then(|()| rival().register()).unwrap();
    assert_eq!(
        registered(&first),
        "security.close_port of rival, security.generated of rival, security.renamed of keeper"
    );

    for (text, why) in
        [("{", "it is damaged"), (r#"{"version":2,"playbooks":{}}"#, "a newer version")]
    {
        folder.write("home/registry.json", text);
        assert_shows(refusal(first.register()), why);
        assert_eq!(folder.read("home/registry.json"), text);
    }
}

#[tokio::test]
async fn a_candidate_is_validated_and_reviewed_like_any_playbook_and_registered_only_when_saved() {
    let (folder, host) = (package(), Host::new());
    let keeper = agent(&folder);
    assert_shows(
        refusal(keeper.candidate(&generated().replace("approval: true", "approval: false"))),
        "the candidate:30",
    );
    assert_shows(refusal(keeper.candidate(PLAYBOOK)), "cannot take the id");

    let book = host.book(keeper.candidate(&generated()).unwrap());
    let plan = book.plan(["22"]).await.unwrap();
    assert_shows(plan.request(), "GENERATED, and no one has reviewed it:\n  | schema_version: 1\n");
    assert!(
        plan.approve(&Says(Decision::refuse("the approver", "no"))).await.is_err()
            && host.writes().is_empty()
    );
    assert!(run(&book, &["22"], &yes()).await.unwrap().header.generated);
    assert!(registered(&keeper).is_empty() && keeper.playbook("security.generated").is_err());

    book.save().and_then(|()| keeper.register()).unwrap();
    assert_eq!(registered(&keeper), "security.close_port of keeper, security.generated of keeper");
    run(&host.book(keeper.playbook("security.generated").unwrap()), &["80"], &yes()).await.unwrap();

    folder.edit("agent.yaml", "  can_generate_candidate: true\n", "");
    assert_shows(
        refusal(agent(&folder).candidate(&generated())),
        "does not have `can_generate_candidate: true`",
    );
}

#[tokio::test]
async fn an_advisory_playbook_asks_no_one_unless_it_is_generated_or_lists_a_step_for_review() {
    let advisory =
        PLAYBOOK[..PLAYBOOK.find("  - step_id: close").unwrap()].replace("remediation", "advisory");
    let advisory = advisory.replace("  write_tools:\n    allowed_tool_classes: [port_write]\n    requires_human_approval: true\n", "");
    let folder = package();
    let reads = async |builder: Builder, approver: Says| {
        let book = builder
            .tool(Tool::read("port_read", "list", async |(): ()| Ok(())))
            .context("security.host", async |_: &Read| Ok(()))
            .read("look", async |step: &Read| Ok(step.read::<()>("list", ()).await?));
        let evidence = evidence_of(run(&book.build().unwrap(), &[], &approver).await);
        (evidence.outcome, evidence.calls.len())
    };
    let no = || Says(Decision::refuse("the approver", "no"));
    assert_eq!(reads(builder(folder.write(FILE, &advisory)), no()).await, (Outcome::Succeeded, 1));
    let candidate =
        || agent(&folder).candidate(&advisory.replace(ID, "security.generated")).unwrap();
    assert_eq!(reads(candidate(), no()).await, (Outcome::NotApproved, 0));
    assert_eq!(reads(candidate(), yes()).await, (Outcome::Succeeded, 1));
    folder.write(FILE, advisory.clone() + "policy:\n  requires_human_review_for: [look]\n");
    assert_eq!(reads(builder(&folder), no()).await, (Outcome::NotApproved, 0));
}

#[test]
fn two_agents_with_no_name_in_folders_of_one_name_keep_their_own_playbooks() {
    let folder = Folder::empty();
    for id in ["security.a", "security.b"] {
        folder.write(
            &format!("{id}/ops/agent.yaml"),
            AGENT.replace("identity:\n  name: keeper\n", "").replace(ID, id),
        );
        folder.write(&format!("{id}/ops/playbook.yaml"), PLAYBOOK.replace(ID, id));
        Agent::load(folder.path(id).join("ops"))
            .unwrap()
            .home(folder.path("home"))
            .register()
            .unwrap();
    }
    assert_eq!(runbook_playbook::Registry::at(folder.path("home")).list().unwrap().len(), 2);
}
