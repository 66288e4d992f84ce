//! Random graphs with random failures, held against the rules.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::*;

#[derive(Debug, Clone)]
struct Step {
    writes: bool,
    parents: Vec<usize>,
    on_failure: &'static str,
    required: bool,
    fails: bool,
    /// Whether it has a rollback, and whether that fails.
    rollback: Option<bool>,
    yields: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Gate {
    Approved,
    NeverAsked,
    Refused,
    WrongIdentifier,
    StateChanged,
    YamlChanged,
}

/// The first reads and the last writes, as the rules of a playbook ask.
fn graphs() -> impl Strategy<Value = Vec<Step>> {
    let step = (
        any::<bool>(),
        prop::collection::vec(0..8_usize, 0..3),
        prop::sample::select(&["abort", "skip", "continue"][..]),
        any::<bool>(),
        prop::bool::weighted(0.25),
        prop::option::of(prop::bool::weighted(0.2)),
        0..4_usize,
    );
    let step = step.prop_map(|(writes, parents, on_failure, required, fails, rollback, yields)| {
        Step { writes, parents, on_failure, required, fails, rollback, yields }
    });
    prop::collection::vec(step, 2..9).prop_map(|mut steps| {
        let last = steps.len() - 1;
        for (at, step) in steps.iter_mut().enumerate() {
            (step.writes, step.fails) =
                (at > 0 && (step.writes || at == last), at > 0 && step.fails);
            step.parents =
                step.parents.iter().filter_map(|parent| parent.checked_rem(at)).collect();
            step.rollback = step.rollback.filter(|_| step.writes);
        }
        steps
    })
}

fn yaml(steps: &[Step]) -> String {
    let mut text = PLAYBOOK[..PLAYBOOK.find("steps:").unwrap()]
        .replace("remediation", "destructive")
        + "steps:\n";
    for (at, Step { writes, parents, on_failure, required, rollback, .. }) in
        steps.iter().enumerate()
    {
        let access = if *writes { "write" } else { "read" };
        let undo = rollback.map(|_| format!(", rollback_step: undo{at}")).unwrap_or_default();
        text += &format!(
            "- {{ step_id: {at}, type: {access}, tool_class: port_{access}, depends_on: {parents:?}, on_failure: {on_failure}, required: {required}{undo} }}\n"
        );
        text.extend(rollback.map(|_| format!("- {{ step_id: undo{at}, type: write, tool_class: port_write, is_rollback: true }}\n")));
    }
    text + "policy:\n  blast_radius: { restarts_required: no, downtime_expected: no, reversible: no, rollback_available: no }\n"
}

fn descends(steps: &[Step], step: usize, ancestor: usize) -> bool {
    steps[step]
        .parents
        .iter()
        .any(|&parent| parent == ancestor || descends(steps, parent, ancestor))
}

/// Gives the evidence, and the steps that wrote in the order that they did.
async fn play(steps: &[Step], gate: Gate) -> (Option<Evidence>, Vec<String>) {
    let (folder, host) = (package(), Host::new());
    let open = host.open.clone();
    let mut book = builder(folder.write(FILE, yaml(steps)))
        .tool(Tool::read("port_read", "list", async move |(): ()| Ok(open.lock().unwrap().clone())))
        .tool(host.tool("shut"))
        .context("security.host", async |_: &Read| Ok(()));
    for (at, step) in steps.iter().cloned().enumerate() {
        let work = async move |fails: bool| -> Result {
            for _ in 0..step.yields {
                tokio::task::yield_now().await;
            }
            if fails { Err("it failed".into()) } else { Ok(()) }
        };
        let write = |name: String, fails| {
            async move |own: &Write| {
                own.write::<()>("shut", name).await?;
                work(fails).await
            }
        };
        book = match step.writes {
            true => book.write(&at.to_string(), write(at.to_string(), step.fails)),
            false => book.read(&at.to_string(), async move |own: &Read| {
                work(step.fails).await.and(Ok(own.read::<Vec<String>>("list", ()).await?))
            }),
        };
        if let Some(fails) = step.rollback {
            book = book.write(&format!("undo{at}"), write(format!("undo{at}"), fails));
        }
    }
    let done = async {
        let plan = book.build().unwrap().plan(["a", "b"]).await?;
        let decision = match gate {
            Gate::NeverAsked => return Ok(None),
            Gate::Refused => Decision::refuse("the approver", "no").typed(["a", "b"]),
            Gate::WrongIdentifier => Decision::approve("the approver").typed(["a", "a"]),
            _ => Decision::approve("the approver").typed(["b", "a"]),
        };
        let approved = plan.approve(&Says(decision)).await?;
        match gate {
            Gate::StateChanged => host.open.lock().unwrap().push("443".into()),
            Gate::YamlChanged => _ = folder.edit(FILE, "Close a port.", "Close it."),
            _ => {}
        }
        approved.execute().await.map(Some)
    };
    let evidence = done.await.transpose().map(evidence_of);
    let writes =
        host.writes.lock().unwrap().iter().map(|write| write.replace("shut ", "")).collect();
    (evidence, writes)
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn without_a_standing_approval_nothing_is_written(
        steps in graphs(),
        gate in prop::sample::select(&[Gate::NeverAsked, Gate::Refused, Gate::WrongIdentifier, Gate::StateChanged, Gate::YamlChanged][..]),
    ) {
        let (evidence, writes) = block_on(play(&steps, gate));
        prop_assert!(writes.is_empty());
        prop_assert!(evidence.is_none_or(|own| own.outcome != Outcome::Succeeded && own.writes().count() == 0));
    }

    #[test]
    fn with_one_each_step_runs_once_in_order_and_as_the_failures_allow(steps in graphs()) {
        let (evidence, writes) = block_on(play(&steps, Gate::Approved));
        let evidence = evidence.unwrap();
        let journalled: Vec<String> = evidence.writes().map(|call| call.step.clone()).collect();
        prop_assert_eq!(&journalled, &writes);
        let place = |name: String| writes.iter().position(|own| *own == name);
        prop_assert!(writes.iter().enumerate().all(|(at, name)| place(name.clone()) == Some(at)));

        let all = 0..steps.len();
        let state = |at: usize| evidence.step(&at.to_string()).map_or(StepState::Skipped, |ending| ending.state);
        let failed = |at: usize| state(at) == StepState::Failed;
        let aborts = |at: usize| failed(at) && (steps[at].on_failure == "abort" || steps[at].rollback == Some(true));
        let is_aborted = all.clone().any(aborts);
        for (at, step) in steps.iter().enumerate() {
            let (ran, ancestors) = (state(at) != StepState::Skipped, || all.clone().filter(|&other| descends(&steps, at, other)));
            let is_barred = ancestors().any(|other| aborts(other) || step.writes && failed(other) && steps[other].on_failure == "skip");
            prop_assert!(if is_barred { !ran } else { ran || is_aborted }, "step {}\n{}", at, evidence);
            prop_assert_eq!(failed(at), ran && step.fails);
            prop_assert_eq!(place(at.to_string()).is_some(), ran && step.writes);
            prop_assert_eq!(place(format!("undo{at}")).is_some(), failed(at) && step.rollback.is_some());
            if let Some(own) = place(at.to_string()) {
                let mut earlier = ancestors().flat_map(|other| [other.to_string(), format!("undo{other}")]);
prop_assert!(earlier.all(|name| place(name) < Some(own)));
            }
        }
        let is_complete = all.clone().all(|at| !steps[at].required || state(at) == StepState::Succeeded);
        prop_assert_eq!(evidence.outcome == Outcome::Succeeded, is_complete && !is_aborted);
    }
}

fn plain(writes: bool, parents: &[usize]) -> Step {
    Step {
        writes,
        parents: parents.into(),
        on_failure: "abort",
        required: true,
        fails: false,
        rollback: None,
        yields: 0,
    }
}

#[tokio::test]
async fn independent_steps_run_at_once_and_an_abort_lets_the_running_one_finish() {
    let (folder, host) = (package(), Host::new());
    folder.write(
        FILE,
        yaml(&[plain(false, &[]), plain(true, &[]), plain(true, &[]), plain(true, &[2])]),
    );
    let (both, registry) = (Arc::new(tokio::sync::Barrier::new(2)), agent(&folder).registry());
    let meet =
        async move || tokio::time::timeout(Duration::from_secs(60), both.wait()).await.unwrap();
    let (meet_too, shut) =
        (meet.clone(), async |step: &Write| Ok(step.write::<()>("shut", "22").await?));
    let book = builder(&folder)
        .tool(Tool::read("port_read", "list", async |(): ()| Ok(())))
        .tool(host.tool("shut"))
        .context("security.host", async |_: &Read| Ok(()))
        .read("0", async |_: &Read| Ok(()))
        .write("1", async move |_: &Write| -> Result {
            meet().await;
            Err("it failed".into())
        })
        .write("2", async move |step: &Write| {
            meet_too().await;
            while Evidence::read(&registry.journals()?[0])?.step("1").is_none() {
                tokio::task::yield_now().await;
            }
            shut(step).await
        })
        .write("3", shut);
    let evidence = evidence_of(
        run(&book.build().unwrap(), &["a"], &Says(Decision::approve("x").typed(["a"]))).await,
    );
    let states = ["1", "2", "3"].map(|step| evidence.step(step).unwrap().state);
    assert_eq!(
        (states, host.writes().as_str()),
        ([StepState::Failed, StepState::Succeeded, StepState::Skipped], "shut 22")
    );
}

#[tokio::test]
async fn after_a_failure_a_read_runs_without_the_output_and_no_write_starts_without_its_way_back() {
    let (folder, host) = (package(), Host::new());
    folder.edit(FILE, "description: List the ports", "on_failure: continue\n    required: false");
    folder.edit(FILE, "depends_on: [close]", "depends_on: [look]");
    let book = builder(&folder)
        .tool(Tool::read("port_read", "list", async |(): ()| Ok(())))
        .tool(host.tool("shut"))
        .context("security.host", async |_: &Read| Ok(()))
        .read("look", async |_: &Read| Err::<(), _>("blind".into()))
        .read("verify", async |step: &Read| Ok(step.output::<()>("look").unwrap_err().to_string()))
        .write("close", async |step: &Write| Ok(step.write::<()>("shut", "22").await?))
        .write("reopen", async |_: &Write| Ok(()));
    let evidence = evidence_of(run(&book.build().unwrap(), &["22"], &yes()).await);
    assert_shows(&evidence, "`look` has no output");
    assert_shows(&evidence, "close skipped: its rollback needs `look`");
    assert_eq!((evidence.outcome, host.writes().as_str()), (Outcome::Failed, ""));
}
