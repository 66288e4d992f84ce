use runbook_pipeline::ErrorKind;

use crate::*;

async fn split(text: String, cx: &Ctx<bool>) -> Result<Vec<String>> {
    let text = if *cx.config() { text.to_lowercase() } else { text };
    Ok(text.split_whitespace().map(String::from).collect())
}

fn short_words(words: &[String]) -> [Check; 1] {
    [Check::none("words are short", words.iter().filter(|word| word.len() > 5))
        .reason("five letters at most")]
}

fn words() -> Unit<String, Vec<String>, bool> {
    unit!("words", false, split).kind(Kind::Parse)
}

#[tokio::test]
async fn a_unit_runs_alone_with_its_config_and_records_nothing() {
    assert_eq!(words().run("To Be".into()).await.unwrap(), ["To", "Be"]);
    assert_eq!(words().config(true).run("To Be".into()).await.unwrap(), ["to", "be"]);
    let (log, before) = (Log::default(), std::path::Path::new("recordings").exists());
    let unit = double(&log);
    assert_eq!((unit.run(2).await.unwrap(), unit.run(2).await.unwrap()), (4, 4));
    assert_eq!(
        (log.take().as_str(), std::path::Path::new("recordings").exists()),
        ("double double", before)
    );
}

#[test]
fn a_unit_with_no_name_has_that_of_its_file() {
    assert_eq!(unit!(async |(): (), _cx: &Ctx| Ok(())).name(), "units");
}

#[test]
fn a_unit_is_deterministic_as_it_says_and_else_unless_it_is_an_llm() {
    for kind in [Kind::Input, Kind::Parse, Kind::Llm, Kind::Derive, Kind::Eval] {
        assert_eq!(words().kind(kind).is_deterministic(), kind != Kind::Llm);
        assert!(words().kind(kind).deterministic(true).is_deterministic());
        assert!(!words().kind(kind).deterministic(false).is_deterministic());
    }
    assert_eq!(Kind::default(), Kind::Derive);
}

#[tokio::test]
async fn the_input_is_validated_before_the_runner_and_the_output_before_the_checks() {
    let (log, seen) = (Log::default(), Log::default());
    let checked = seen.clone();
    let unit = double(&log)
        .validate_input(|number| if *number < 0 { Err("it is negative".into()) } else { Ok(()) })
        .validate_output(
            |number| if *number > 9 { Err("it has two digits".into()) } else { Ok(()) },
        )
        .check("noted", move |number| (checked.note(number), true).1);
    let error = unit.run(-1).await.unwrap_err();
    assert_eq!((error.kind(), log.take().as_str()), (ErrorKind::InvalidInput, ""));
    assert_eq!(error.to_string(), "double: the input is invalid: it is negative");
    assert_eq!(unit.run(5).await.unwrap_err().kind(), ErrorKind::InvalidOutput);
    assert_eq!((unit.run(4).await.unwrap(), seen.take().as_str()), (8, "8"));
}

#[tokio::test]
async fn a_failed_check_gives_its_name_its_reason_and_the_offending_items() {
    let unit = words()
        .checks(|words| short_words(words))
        .checks_async(async |words| [Check::new("just one", words.len() == 1)]);
    assert!(unit.run("fine".into()).await.is_ok());
    assert_eq!(
        unit.run("a lengthy sentence".into()).await.unwrap_err().to_string(),
        "words: the check \"words are short\" failed: five letters at most (offending: \"lengthy\", \"sentence\")\n\
         the check \"just one\" failed"
    );
}

#[tokio::test]
async fn no_caller_can_swallow_a_failed_check_or_a_panic_but_it_may_handle_an_error() {
    let lenient = |unit: Unit<i64, i64>| {
        Pipeline::new("lenient", async move |number: i64, cx: &Ctx| {
            Ok(cx.call(&unit, number).await.unwrap_or(0))
        })
        .cache(Cache::Off)
    };
    let log = Log::default();
    let refused = lenient(double(&log).validate_output(|_| Err("no".into()))).run(1).await;
    assert_eq!(refused.output.unwrap(), 0);
    let failed = lenient(double(&log).check("odd", |number| number % 2 == 1)).run(1).await;
    assert_eq!(error_of(&failed), "lenient > double: the check \"odd\" failed");
    let panicked = lenient(double(&log).check("odd", |_| panic!("boom"))).run(1).await;
    assert_eq!(error_of(&panicked), "lenient > double: panicked: boom");
}

#[tokio::test]
async fn a_case_always_runs_its_unit_and_holds_it_to_what_it_expects() {
    let (log, folder) = (Log::default(), Folder::new());
    let unit = double(&log).case("any", 2).case_gives("right", 2, 4).case_gives("wrong", 2, 5);
    folder.record(&unit, 2).await.output.unwrap();
    let mut outcomes = Vec::new();
    for case in Pipeline::of(unit).recordings(folder.0.path()).cache(Cache::Replay).cases() {
        outcomes.push(format!("{} {}: {:?}", case.owner(), case.name(), case.run().await.output));
    }
    let wrong = "double wrong: Err(double: the check \"the output is as expected\" failed: expected 5 (offending: 4))";
    assert_eq!(outcomes, ["double any: Ok(())", "double right: Ok(())", wrong]);
    assert_eq!(log.take(), "double double double double");
}
