use crate::*;

const CASES: &str = r#"{"name": "one", "input": 1, "expected": 2}
{"input": 2, "expected": 5}

{"input": 3}
{"input": 4, "expected": 8}
"#;

async fn judge(folder: &Folder, text: &str, pass_rate: f64, cache: Cache) -> Run<()> {
    let file = folder.0.path().join("cases.jsonl");
    std::fs::write(&file, text).unwrap();
    let unit = unit!("twice", async |number: u8, cx: &Ctx| {
        Ok(cx.cached("reply", number, async |_| Ok(number * 2)).await?)
    });
    let pipeline = Pipeline::of(unit.kind(Kind::Llm)).cases_from(file, pass_rate);
    pipeline.recordings(folder.0.path()).cache(cache).cases()[0].run().await
}

#[tokio::test]
async fn a_file_passes_at_its_rate_and_its_failures_replay_too() {
    let folder = Folder::new();
    assert_shows(error_of(&judge(&folder, CASES, 0.1, Cache::Replay).await), "may only replay");
    let saved = format!("\u{feff}{}", CASES.replace('\n', "\r\n").replace("input", "Input"));
    for (text, cache) in [(CASES, Cache::Record), (&saved, Cache::Replay)] {
        let run = judge(&folder, text, 0.75, cache).await;
        assert_shows(&run.trajectory, "3 of 4 cases passed (75.0%)");
        assert_shows(&run.trajectory, "✕ line 2");
        run.output.unwrap();
    }
    assert_shows(error_of(&judge(&folder, CASES, 0.8, Cache::Replay).await), "but 80.0% must pass");
}

#[tokio::test]
async fn a_mistake_in_the_file_is_named_by_its_line_whatever_the_rate() {
    let mistakes = [
        (r#"{"input": 1, "expect": 3}"#, "cases.jsonl:6: \"expect\" is not a key of a case"),
        (r#"{"input": "x"}"#, "cases.jsonl:6: `input` does not fit"),
        (r#"{"name": "one", "input": 1}"#, "cases.jsonl:6: an earlier case"),
        ("{", "cases.jsonl:6: "),
    ];
    for (line, why) in mistakes {
        assert_shows(
            error_of(&judge(&Folder::new(), &format!("{CASES}{line}"), 0.1, Cache::Off).await),
            why,
        );
    }
    assert_shows(error_of(&judge(&Folder::new(), "\n", 0.1, Cache::Off).await), "has no case");
    assert_shows(error_of(&judge(&Folder::new(), CASES, 90.0, Cache::Off).await), "such as 0.9");
}
