//! What a key holds. Edits of source files are tested with the real cargo, in `tests/`.

use std::sync::atomic::{AtomicUsize, Ordering};

use runbook_pipeline::ErrorKind;
use serde::Deserialize;

use crate::*;

/// Its answers count up from 0. With `Some(n)`, the request with that number fails.
fn sampler(fails_at: Option<usize>) -> Unit<String, usize> {
    let asked = Arc::new(AtomicUsize::new(0));
    unit!("sampler", async move |question: String, cx: &Ctx| {
        let ask = async |_: &Ctx| match asked.fetch_add(1, Ordering::SeqCst) {
            number if Some(number) == fails_at => Err("down".into()),
            number => Ok(number),
        };
        match question.as_str() {
            "directly" => ask(cx).await,
            "strictly" => {
                Ok(cx.cached("reply", &question, ask).await?.checked_sub(1).ok_or("malformed")?)
            }
            _ => Ok(cx.cached("reply", &question, ask).await?),
        }
    })
    .kind(Kind::Llm)
}

#[tokio::test]
async fn each_way_to_capture_a_value_gives_it_a_key_of_its_own() {
    struct Limits {
        most: usize,
    }
    impl Limits {
        fn unit(self) -> Unit<(), String> {
            unit!("field", async move |(): (), _cx: &Ctx| Ok(self.most.to_string()))
        }
    }
    fn formatted(most: usize) -> Unit<(), String> {
        unit!("formatted", async move |(): (), _cx: &Ctx| Ok(format!("{most}")))
    }
    fn shadowed(most: usize) -> Unit<(), String> {
        let shared = Arc::new(vec![most]);
        unit!("shadowed", async move |(): (), _cx: &Ctx| {
            let shared = shared[0];
            Ok(shared.to_string())
        })
    }
    fn around(most: usize) -> Unit<(), String> {
        let inner = formatted(most);
        unit!("around", async move |(): (), cx: &Ctx| Ok(cx.call(&inner, ()).await?))
    }
    let folder = Folder::new();
    for cache in [Cache::Record, Cache::Replay] {
        for most in [1, 3] {
            for unit in [Limits { most }.unit(), formatted(most), shadowed(most), around(most)] {
                let run = folder.run(cache.clone(), &Pipeline::of(unit), ()).await;
                assert_eq!(run.output.unwrap(), most.to_string());
            }
        }
    }
}

#[tokio::test]
async fn what_no_key_can_hold_is_refused_until_the_unit_says_that_it_does_not_matter() {
    #[derive(Clone)]
    struct Client;
    #[derive(Debug, Serialize, Deserialize)]
    struct Chunk {
        #[serde(skip)]
        vector: Vec<u8>,
    }
    #[derive(Debug, Serialize, Deserialize)]
    struct Page(Vec<Chunk>);
    fn fetch(client: Client) -> Unit<(), Page> {
        unit!("fetch", async move |(): (), _cx: &Ctx| {
            let _ = &client;
            Ok(Page(vec![Chunk { vector: vec![1] }]))
        })
    }
    let (folder, unit) = (Folder::new(), fetch(Client));
    assert_shows(error_of(&folder.record(&unit, ()).await), "it captures `client`");
    let unit = unit.independent_of("client");
    assert_shows(error_of(&folder.record(&unit, ()).await), "serde skips `vector` in `Page`");
    assert_eq!(unit.run(()).await.unwrap().0[0].vector, [1]);
    assert!(folder.record(&unit.independent_of("vector"), ()).await.output.is_ok());
}

#[tokio::test]
async fn a_turn_that_reads_more_than_its_input_is_keyed_on_that_of_its_unit() {
    let unit = unit!("forgetful", async |text: String, cx: &Ctx| {
        Ok(cx.cached("reply", (), async |_| Ok(text.to_uppercase())).await?)
    });
    let folder = Folder::new();
    for text in ["a", "b"] {
        assert_eq!(folder.record(&unit, text.into()).await.output.unwrap(), text.to_uppercase());
    }
}

#[tokio::test]
async fn equal_turns_are_samples_that_replay_in_order_also_around_a_failure_or_a_replayed_unit() {
    let (folder, model) = (Folder::new(), sampler(Some(1)));
    let inner = model.clone();
    let first =
        unit!("first", async move |(): (), cx: &Ctx| Ok(cx.call(&inner, "?".into()).await?));
    let vote = Pipeline::new("vote", async move |(): (), cx: &Ctx| {
        let mut answers = vec![cx.call(&first, ()).await?];
        while answers.len() < 4 {
            answers.extend(cx.call(&model, "?".into()).await);
        }
        Ok(answers)
    });
    for cache in [Cache::Record, Cache::Record, Cache::Replay] {
        assert_eq!(folder.run(cache, &vote, ()).await.output.unwrap(), [0, 2, 3, 4]);
    }
}

#[tokio::test]
async fn a_reply_that_its_unit_cannot_read_does_not_fail_the_next_run() {
    let (folder, model) = (Folder::new(), sampler(None));
    assert_shows(error_of(&folder.record(&model, "strictly".into()).await), "malformed");
    assert_eq!(folder.record(&model, "strictly".into()).await.output.unwrap(), 0);
}

#[tokio::test]
async fn an_llm_unit_runs_under_replay_only_for_an_input_that_went_through_turns() {
    let (folder, model) = (Folder::new(), sampler(None));
    for question in ["?", "directly"] {
        folder.record(&model, question.into()).await.output.unwrap();
    }
    let refused = folder.replay(&model, "directly".into()).await.output.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Recording);
    assert_eq!(model.run("directly".into()).await.unwrap(), 2);
}

#[tokio::test]
async fn cases_that_share_a_call_record_it_anew_only_once() {
    let (folder, model) = (Folder::new(), sampler(None));
    let styled = Pipeline::new("styled", async move |style: u8, cx: &Ctx| {
        let draft = cx.call(&model, "?".into()).await?;
        Ok(cx.call(&model, format!("{style} {draft}")).await?)
    });
    let styled = styled.case("one", 1).case("two", 2).recordings(folder.0.path());
    for cache in [Cache::Record, Cache::From("sampler".into()), Cache::Replay] {
        for case in styled.clone().cache(cache).cases() {
            case.run().await.output.unwrap();
        }
    }
}

#[tokio::test]
async fn a_secret_that_a_replayed_call_had_declared_stays_masked() {
    fn screen() -> Unit<(), ()> {
        unit!("screen", async |(): (), cx: &Ctx| {
            cx.secret("zq7 \"plain\"");
            Ok(())
        })
    }
    let folder = Folder::new();
    let outer = unit!("outer", async |(): (), cx: &Ctx| Ok(cx.call(&screen(), ()).await?));
    let size = unit!("size", async |text: String, _cx: &Ctx| Ok(text.len()));
    let both = Pipeline::new("both", async move |text: String, cx: &Ctx| {
        cx.call(&outer, ()).await?;
        Ok(cx.call(&size, text).await?)
    });
    for text in ["é zq7 \"plain\"", "again zq7 \"plain\"!"] {
        let run = folder.run(Cache::Record, &both, text.into()).await;
        let shown = format!("{:?}{}", run.trajectory, folder.text());
        assert!(run.output.is_ok() && !shown.contains("zq7"), "{shown}");
    }
}

#[tokio::test]
async fn a_page_cursor_is_no_secret() {
    let folder = Folder::new();
    let page = unit!("page", async |name: String, _cx: &Ctx| Ok(
        serde_json::json!({ name: "CiAKGjBpNDd2Nmp2Zml2" })
    ));
    for name in ["next_page_token", "nextToken", "ContinuationToken"] {
        folder.record(&page, name.into()).await.output.unwrap();
        assert!(folder.replay(&page, name.into()).await.output.is_ok(), "{name}");
    }
}

#[tokio::test]
async fn an_edit_of_a_file_that_an_input_or_a_variable_names_is_read_anew() {
    fn load(captured: PathBuf) -> Unit<Option<PathBuf>, String> {
        unit!("load", async move |given: Option<PathBuf>, _cx: &Ctx| {
            Ok(std::fs::read_to_string(given.unwrap_or(captured))?)
        })
    }
    let folder = Folder::new();
    let file = folder.0.path().join("prompt.txt");
    let inner = load(file.clone());
    let outer = unit!("outer", async move |given: Option<PathBuf>, cx: &Ctx| Ok(cx
        .call(&inner, given)
        .await?));
    for text in ["old", "new"] {
        std::fs::write(&file, text).unwrap();
        assert_eq!(folder.record(&outer, None).await.output.unwrap(), text);
        assert_eq!(
            folder.record(&load("none".into()), Some(file.clone())).await.output.unwrap(),
            text
        );
        assert!(folder.replay(&outer, None).await.trajectory.cache_hit);
    }
}

#[tokio::test]
async fn a_turn_that_reads_an_earlier_call_is_asked_anew_when_that_gives_another_output() {
    let folder = Folder::new();
    for index in ["old", "new"] {
        let search =
            unit!("search", index, async |(): (), cx: &Ctx<&str>| Ok(cx.config().to_string()));
        let answer = unit!("answer", async move |question: String, cx: &Ctx| {
            let found = cx.call(&search, ()).await?;
            Ok(cx.cached("reply", &question, async |_| Ok(found.to_uppercase())).await?)
        });
        for cache in [Cache::Record, Cache::Replay] {
            let run =
                folder.run(cache, &Pipeline::of(answer.clone().kind(Kind::Llm)), "?".into()).await;
            assert_eq!(run.output.unwrap(), index.to_uppercase());
        }
    }
}

#[tokio::test]
async fn a_captured_credential_is_no_part_of_the_key_but_another_key_is() {
    fn look_up(key: &'static str, api_key: Option<&'static str>) -> Unit<(), String> {
        unit!("look-up", async move |(): (), _cx: &Ctx| Ok(api_key
            .map(|_| key.into())
            .ok_or("401")?))
    }
    let folder = Folder::new();
    for key in ["colour", "size"] {
        assert_eq!(folder.record(&look_up(key, Some("zq7-0001")), ()).await.output.unwrap(), key);
        assert_eq!(folder.replay(&look_up(key, None), ()).await.output.unwrap(), key);
    }
}

#[tokio::test]
async fn a_unit_from_a_macro_is_refused_if_it_captures() {
    macro_rules! units {
        () => {
            fn top(count: usize) -> Unit<(), usize> {
                unit!("top", async move |(): (), _cx: &Ctx| Ok(count))
            }
            fn one() -> Unit<(), usize> {
                unit!("one", async |(): (), _cx: &Ctx| Ok(1))
            }
        };
    }
    units!();
    let folder = Folder::new();
    assert_shows(error_of(&folder.record(&top(1), ()).await), "it captures");
    assert_eq!(folder.record(&one(), ()).await.output.unwrap(), 1);
    for count in [1, 3] {
        let unit = top(count).version(count.to_string());
        assert_eq!(folder.record(&unit, ()).await.output.unwrap(), count);
    }
}
