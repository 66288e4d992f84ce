use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use runbook_pipeline::Tokens;
use serde_json::{Value, json};

use crate::*;

fn priced() -> Unit<u64, u64> {
    unit!("priced", async |size: u64, cx: &Ctx| {
        cx.report(Telemetry::new().cost(0.25).tokens(size, 1).latency(Duration::from_secs(600)));
        cx.report(Telemetry::new().cost(0.25).model("small").model_hash("abc"));
        Ok(size)
    })
    .kind(Kind::Llm)
    .deterministic(true)
}

#[tokio::test]
async fn telemetry_adds_up_the_tree_and_a_replay_keeps_it_but_spends_nothing() {
    let folder = Folder::new();
    folder.record(&priced(), 10).await.output.unwrap();
    let pipeline = Pipeline::new("two", async |(): (), cx: &Ctx| {
        Ok(cx.call(&priced(), 10).await? + cx.call(&priced(), 20).await?)
    });
    let root = folder.run(Cache::Record, &pipeline, ()).await.trajectory;
    let totals = root.totals();
    assert_eq!((totals.cost, totals.spent, totals.calls, totals.cache_hits), (1.0, 0.5, 2, 1));
    assert_eq!((totals.tokens, totals.latency.as_secs()), (Tokens { input: 30, output: 2 }, 1200));
    assert_eq!(Vec::from_iter(totals.models), ["small"]);
    assert_eq!(root.calls[0].telemetry.model_hash.as_deref(), Some("abc"));
    assert_eq!(
        root.to_string(),
        "✓ two (pipeline, 1 of 2 replayed, 30 + 2 tokens, cost 1, 1200000 ms)\n\
         ├─ ✓ priced#0 (llm, replayed, small, 10 + 1 tokens, cost 0.5, 600000 ms)\n\
         └─ ✓ priced#1 (llm, small, 20 + 1 tokens, cost 0.5, 600000 ms)"
    );
}

#[tokio::test]
async fn latency_is_the_time_on_the_clock_unless_it_is_reported() {
    let pause = Duration::from_millis(5);
    let unit = unit!("slow", async move |(): (), _cx: &Ctx| {
        tokio::time::sleep(pause).await;
        Ok(())
    });
    assert!(Folder::new().record(&unit, ()).await.trajectory.telemetry.latency >= Some(pause));
}

#[tokio::test]
async fn an_outlier_is_a_run_that_is_unlike_the_others_or_fails() {
    let unsteady = |answers: Vec<Value>| {
        let next = Arc::new(AtomicUsize::new(0));
        let unit = unit!("unsteady", async move |(): (), _cx: &Ctx| {
            Ok(answers.get(next.fetch_add(1, Ordering::SeqCst)).cloned().ok_or("down")?)
        });
        unit.deterministic(true)
    };
    let measure = async |unit, runs| {
        Pipeline::of(unit).cache(Cache::Record).stability((), runs).await.unwrap()
    };
    let usual = json!({ "topic": "a late refund", "score": 8 });
    let answers = vec![
        usual.clone(),
        usual.clone(),
        usual,
        json!({ "topic": "A late refund!", "score": 4 }),
        json!({ "topic": "bug" }),
    ];

    let stability = measure(unsteady(answers.clone()), 5).await;
    let similarities: Vec<_> = stability.samples.iter().map(|sample| sample.similarity).collect();
    assert_eq!(similarities, [0.6875, 0.6875, 0.6875, 0.5625, 0.0]);
    assert_eq!((stability.threshold, stability.outliers().len()), (0.6, 2));
    assert_shows(&stability, "5 runs, mean similarity 0.53, outliers below 0.6: 2");
    assert_eq!(
        measure(unsteady(answers.clone()).outlier_threshold(0.5), 5).await.outliers().len(),
        1
    );
    assert_eq!(
        measure(unsteady(answers.clone()).similarity(|_, _| 1.0), 6).await.outliers().len(),
        1
    );

    let in_ci = Pipeline::of(unsteady(answers)).cache(Cache::Replay);
    assert_shows(in_ci.stability((), 2).await.unwrap_err(), "stability makes real calls");
    assert_shows(in_ci.stability((), 1).await.unwrap_err(), "at least two runs");
}
