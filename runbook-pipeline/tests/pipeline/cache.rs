use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use runbook_pipeline::ErrorKind;

use crate::*;

/// Each answer differs from the last, as a model's may.
fn oracle(log: &Log) -> Unit<String, usize> {
    let (log, answers) = (log.clone(), Arc::new(AtomicUsize::new(0)));
    unit!("oracle", async move |_question: String, _cx: &Ctx| {
        log.note("oracle");
        let answer = answers.fetch_add(1, Ordering::SeqCst);
        tokio::task::yield_now().await;
        Ok(answer)
    })
    .kind(Kind::Llm)
}

fn agent(log: &Log) -> Unit<String, Vec<usize>, usize> {
    let (log, oracle) = (log.clone(), oracle(log));
    unit!("agent", 2, async move |task: String, cx: &Ctx<usize>| {
        log.note("agent");
        let mut answers = Vec::new();
        for turn in 0..*cx.config() {
            let ask = async |cx: &Ctx<usize>| Ok(cx.call(&oracle, task.clone()).await?);
            answers.push(cx.cached(&format!("turn-{turn}"), (&task, &answers), ask).await?);
        }
        Ok(answers)
    })
    .kind(Kind::Llm)
}

#[tokio::test]
async fn the_key_has_the_input_the_config_the_version_and_each_source() {
    let (log, folder) = (Log::default(), Folder::new());
    let noted = log.clone();
    let unit = unit!("scale", 1, async move |number: i64, cx: &Ctx<i64>| {
        noted.note("ran");
        Ok(number * cx.config())
    });
    let variants = [
        (unit.clone(), 1),
        (unit.clone(), 2),
        (unit.clone().config(2), 1),
        (unit.clone().version("2"), 1),
        (unit.clone().source("a prompt\n"), 1),
        (unit.clone().source("another prompt\n"), 1),
    ];
    for expected in ["ran", ""] {
        for (unit, input) in &variants {
            assert_eq!(folder.record(unit, *input).await.trajectory.cache_hit, expected.is_empty());
            assert_eq!(log.take(), expected);
        }
    }
    assert!(folder.replay(&unit.source("\u{feff}a prompt\r\n"), 1).await.trajectory.cache_hit);
    let twin = unit!("scale", 1, async |number: i64, _cx: &Ctx<i64>| Ok(-number));
    assert_eq!(folder.record(&twin, 1).await.output.unwrap(), -1);
}

#[tokio::test]
async fn an_llm_unit_runs_each_time_unless_it_says_that_it_is_deterministic() {
    let (log, folder) = (Log::default(), Folder::new());
    let live = oracle(&log);
    for (unit, answers) in [(live.clone(), [0, 1]), (live.deterministic(true), [2, 2])] {
        for answer in answers {
            assert_eq!(folder.record(&unit, "why?".into()).await.output.unwrap(), answer);
        }
    }
    assert_eq!(folder.files().len(), 1);
}

#[tokio::test]
async fn a_loop_runs_again_against_its_recorded_turns() {
    let (log, folder) = (Log::default(), Folder::new());
    let agent = agent(&log);
    assert_eq!(folder.record(&agent, "task".into()).await.output.unwrap(), [0, 1]);
    assert_eq!(log.take(), "agent oracle oracle");
    let recorded = folder.text();
    assert_eq!(folder.record(&agent, "task".into()).await.output.unwrap(), [0, 1]);
    assert_eq!(folder.replay(&agent, "task".into()).await.output.unwrap(), [0, 1]);
    assert_eq!((log.take(), folder.text()), ("agent agent".into(), recorded));
    assert_eq!(folder.record(&agent.config(1), "task".into()).await.output.unwrap(), [2]);
}

#[tokio::test]
async fn a_turn_needs_a_unit_and_a_label_of_its_own_that_is_a_file_name() {
    let unit = unit!("labels", async |labels: Vec<String>, cx: &Ctx| {
        for label in labels {
            cx.cached(&label, (), async |_| Ok(())).await?;
        }
        Ok(())
    });
    assert_shows(unit.run(vec!["../up".into()]).await.unwrap_err(), "a turn's label must have");
    assert_shows(unit.run(vec!["a".into(), "a".into()]).await.unwrap_err(), "used already");
    let bare = Pipeline::new("bare", async |(): (), cx: &Ctx| {
        Ok(cx.cached("a", (), async |_| Ok(())).await?)
    });
    assert_shows(error_of(&bare.cache(Cache::Off).run(()).await), "belongs in a `unit!`");
}

#[tokio::test]
async fn with_the_cache_off_everything_runs_and_nothing_is_written() {
    let (log, folder) = (Log::default(), Folder::new());
    let pipeline = Pipeline::of(agent(&log));
    folder.run(Cache::Record, &pipeline, "task".into()).await.output.unwrap();
    let recorded = folder.text();
    assert_eq!(folder.run(Cache::Off, &pipeline, "task".into()).await.output.unwrap(), [2, 3]);
    assert_eq!(folder.text(), recorded);
}

#[tokio::test]
async fn a_run_from_a_unit_records_that_and_all_after_it_anew() {
    let (log, folder) = (Log::default(), Folder::new());
    let (double, agent) = (double(&log), agent(&log));
    let pipeline = Pipeline::new("chain", async move |(): (), cx: &Ctx| {
        cx.call(&double, 1).await?;
        let answers = cx.call(&agent, "task".into()).await?;
        cx.call(&double, 2).await?;
        cx.call(&double, 2).await?;
        Ok(answers)
    });
    folder.run(Cache::Record, &pipeline, ()).await.output.unwrap();
    log.take();
    assert_eq!(
        folder.run(Cache::From("agent".into()), &pipeline, ()).await.output.unwrap(),
        [2, 3]
    );
    assert_eq!(log.take(), "agent oracle oracle double");
    assert_eq!(folder.run(Cache::Replay, &pipeline, ()).await.output.unwrap(), [2, 3]);
    assert_eq!(
        folder.run(Cache::From("oracle".into()), &pipeline, ()).await.output.unwrap(),
        [4, 5]
    );
    assert_shows(
        error_of(&folder.run(Cache::From("agnet".into()), &pipeline, ()).await),
        "did you mean `agent`?",
    );
}

#[tokio::test]
async fn a_run_that_may_only_replay_makes_no_call_and_no_fallback_hides_that() {
    let (log, folder) = (Log::default(), Folder::new());
    for unit in [oracle(&log), oracle(&log).deterministic(true)] {
        let lenient = Pipeline::new("lenient", async move |(): (), cx: &Ctx| {
            Ok(cx.call(&unit, "why?".into()).await.ok())
        });
        let run = folder.run(Cache::Replay, &lenient, ()).await;
        assert_shows(error_of(&run), "there is no recording of this call");
        assert_eq!(run.output.unwrap_err().kind(), ErrorKind::Recording);
    }
    let case = Pipeline::of(oracle(&log).deterministic(true).case("live", "why?".into()));
    let run = case.recordings(folder.0.path()).cache(Cache::Replay).cases()[0].run().await;
    assert_shows(error_of(&run), "put the request in `cx.cached`");
    assert_eq!((log.take().as_str(), folder.0.path().read_dir().unwrap().count()), ("", 0));

    folder.record(&double(&log), 1).await.output.unwrap();
    assert_shows(
        error_of(&folder.replay(&double(&log).version(2), 1).await),
        "config, version or further sources have changed",
    );
    assert!(folder.replay(&oracle(&log).deterministic(false), "why?".into()).await.output.is_ok());
}

#[tokio::test]
async fn an_error_is_never_recorded_nor_an_output_that_fails_a_check() {
    let (log, folder) = (Log::default(), Folder::new());
    let failing = unit!("failing", async |(): (), cx: &Ctx| Ok(cx
        .cached::<u8>("turn", (), async |_| Err("down".into()))
        .await?));
    assert_eq!(error_of(&folder.record(&failing, ()).await), "failing > turn: down");
    assert!(folder.record(&double(&log).check("never", |_| false), 1).await.output.is_err());
    assert!(folder.files().is_empty());
}

#[tokio::test]
async fn checks_and_validators_run_on_a_replay_too() {
    let (log, folder) = (Log::default(), Folder::new());
    folder.record(&double(&log), 1).await.output.unwrap();
    assert_shows(
        error_of(&folder.replay(&double(&log).check("large", |number| *number > 9), 1).await),
        "\"large\" failed",
    );
    assert_shows(
        error_of(&folder.replay(&double(&log).validate_input(|_| Err("no".into())), 1).await),
        "input is invalid",
    );
    assert_eq!(log.take(), "double");
}

#[tokio::test]
async fn equal_calls_at_one_time_go_on_from_the_one_answer_that_is_recorded() {
    let (log, folder) = (Log::default(), Folder::new());
    let unit = oracle(&log).deterministic(true);
    let (a, b) =
        tokio::join!(folder.record(&unit, "why?".into()), folder.record(&unit, "why?".into()));
    assert_eq!(log.take(), "oracle oracle");
    let replayed = folder.replay(&unit, "why?".into()).await.output.unwrap();
    assert_eq!([a.output.unwrap(), b.output.unwrap()], [replayed; 2]);
}

#[tokio::test]
async fn a_value_that_json_cannot_hold_is_refused_and_not_replayed_as_another() {
    let folder = Folder::new();
    let root =
        unit!("root", async |number: Option<f64>, _cx: &Ctx| Ok(vec![number.map(f64::sqrt)]));
    assert_shows(
        error_of(&folder.record(&root, Some(-1.0)).await),
        "the output cannot be serialized as JSON: it holds NaN",
    );
    assert_shows(
        error_of(&folder.record(&root, Some(f64::INFINITY)).await),
        "the input cannot be serialized as JSON: it holds inf",
    );
    assert!(folder.files().is_empty());
}

/// It refuses the first answer that it ever gets.
fn picky(log: &Log) -> Unit<String, usize> {
    let oracle = oracle(log);
    unit!("picky", async move |question: String, cx: &Ctx| {
        let ask = async |cx: &Ctx| Ok(cx.call(&oracle, question.clone()).await?);
        Ok(cx.cached("reply", &question, ask).await?)
    })
    .kind(Kind::Llm)
    .validate_output(|answer| if *answer == 0 { Err("not that".into()) } else { Ok(()) })
}

#[tokio::test]
async fn a_reply_that_is_refused_is_asked_for_anew_and_the_run_that_recovers_replays() {
    for questions in [["why?", "why?"], ["why?", "why, please?"]] {
        let (log, folder) = (Log::default(), Folder::new());
        let unit = picky(&log);
        let retrying =
            Pipeline::new("retry", async move |[first, second]: [String; 2], cx: &Ctx| {
                match cx.call(&unit, first).await {
                    Err(_) => Ok(cx.call(&unit, second).await?),
                    answer => Ok(answer?),
                }
            });
        for cache in [Cache::Record, Cache::Record, Cache::Replay] {
            assert_eq!(
                folder.run(cache, &retrying, questions.map(String::from)).await.output.unwrap(),
                1
            );
        }
        assert_eq!(log.take(), "oracle oracle");
    }
    let (unit, folder) = (picky(&Log::default()), Folder::new());
    assert!(folder.record(&unit, "why?".into()).await.output.is_err());
    assert_eq!(folder.record(&unit, "why?".into()).await.output.unwrap(), 1);
}

#[tokio::test]
async fn an_llm_unit_that_asks_by_itself_does_not_run_in_ci_for_having_called_a_helper() {
    let (log, folder) = (Log::default(), Folder::new());
    let helper = double(&log);
    let unit = unit!("direct", async move |(): (), cx: &Ctx| Ok(cx.call(&helper, 1).await?))
        .kind(Kind::Llm);
    folder.record(&unit, ()).await.output.unwrap();
    assert_shows(error_of(&folder.replay(&unit, ()).await), "put the request in `cx.cached`");
}

#[tokio::test]
async fn a_turn_refuses_a_unit_whose_changes_it_could_not_see() {
    let (log, folder) = (Log::default(), Folder::new());
    let asking = |prompt: &str| {
        let model = oracle(&log).source(prompt);
        let inner = model.clone();
        let unit = unit!("asking", async move |(): (), cx: &Ctx| {
            Ok(cx.cached("reply", (), async |cx| Ok(cx.call(&inner, "why?".into()).await?)).await?)
        });
        (Pipeline::of(unit.kind(Kind::Llm)), model)
    };
    assert_shows(
        error_of(&folder.run(Cache::Record, &asking("old").0, ()).await),
        "list it as it is built here",
    );
    for (prompt, calls) in [("old", "oracle"), ("old", ""), ("new", "oracle")] {
        let (pipeline, model) = asking(prompt);
        folder.run(Cache::Record, &pipeline.unit(model), ()).await.output.unwrap();
        assert_eq!(log.take(), calls);
    }
}

#[tokio::test]
async fn each_instance_of_a_generic_unit_has_its_own_key() {
    fn fits<T: std::str::FromStr + 'static>() -> Unit<String, bool> {
        unit!("fits", async |text: String, _cx: &Ctx| Ok(text.parse::<T>().is_ok()))
    }
    let folder = Folder::new();
    assert!(!folder.record(&fits::<u8>(), "300".into()).await.output.unwrap());
    assert!(folder.record(&fits::<u32>(), "300".into()).await.output.unwrap());
}

type Mixed = (HashMap<String, f64>, u128, Option<String>);

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 48, ..Default::default() })]

    #[test]
    fn a_replay_gives_exactly_what_the_unit_gave(
        value in (prop::collection::hash_map("\\PC{0,8}", prop::num::f64::NORMAL, 0..6), any::<u128>(), any::<Option<String>>())
    ) {
        let unit = unit!("mirror", async |value: Mixed, _cx: &Ctx| Ok((value.0.keys().cloned().collect::<HashSet<_>>(), value)));
        let (folder, runtime) = (Folder::new(), tokio::runtime::Builder::new_current_thread().build().unwrap());
        let first = runtime.block_on(folder.record(&unit, value.clone())).output.unwrap();
        let reordered = (value.0.clone().into_iter().collect(), value.1, value.2.clone());
        prop_assert_eq!(&runtime.block_on(folder.replay(&unit, reordered)).output.unwrap(), &first);
        prop_assert_eq!(first.1, value);
    }
}
