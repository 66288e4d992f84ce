//! The time of replayed calls: `cargo bench -p runbook-pipeline`.

use std::time::Instant;

use runbook_pipeline::prelude::*;

const ROUNDS: usize = 9;

fn answer() -> Unit<(usize, String), String> {
    unit!("answer", async |(number, prompt): (usize, String), cx: &Ctx| {
        cx.report(Telemetry::new().cost(0.001).tokens(60, 60).model("a-model"));
        Ok(format!("{number}: {}", prompt.to_uppercase()))
    })
    .check("non-empty", |answer| !answer.is_empty())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let folder = tempfile::tempdir()?;
    let pipeline = Pipeline::new("many", async |calls: usize, cx: &Ctx| {
        for number in 0..calls {
            cx.call(&answer(), (number, "a prompt of 250 bytes ... ".repeat(10))).await?;
        }
        Ok(())
    });
    let pipeline = pipeline.recordings(folder.path());
    pipeline.clone().cache(Cache::Record).run(10_000).await.output?;

    let pipeline = pipeline.cache(Cache::Replay);
    for calls in [1_000, 10_000] {
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            let start = Instant::now();
            let run = pipeline.run(calls).await;
            times.push(start.elapsed());
            run.output?;
            assert_eq!(run.trajectory.totals().cache_hits, calls);
        }
        times.sort();
        println!("{calls} replayed calls: median {:.1?} of {ROUNDS} runs", times[ROUNDS / 2]);
    }
    Ok(())
}
