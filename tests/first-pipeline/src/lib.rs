use runbook_pipeline::prelude::*;

pub fn parse() -> Unit<String, Vec<String>> {
    unit!("parse", async |text: String, _cx: &Ctx| {
        Ok(text.split_whitespace().map(String::from).collect::<Vec<_>>())
    })
    .kind(Kind::Parse)
    .check("non-empty", |words| !words.is_empty())
    .case_gives("one word", "hi".into(), vec!["hi".into()])
}

pub fn summarise() -> Unit<Vec<String>, String> {
    unit!("summarise", async |words: Vec<String>, cx: &Ctx| {
        let ask = async |cx: &Ctx| {
            // Your request to a model goes here.
            eprintln!("asking the model");
            cx.report(Telemetry::new().model("a-model").tokens(12, 3).cost(0.002));
            Ok(words[..words.len().min(3)].join(" "))
        };
        Ok(cx.cached("reply", &words, ask).await?)
    })
    .kind(Kind::Llm)
    .check("short", |summary| summary.len() < 40)
}

pub fn demo() -> Pipeline<String, String> {
    Pipeline::new("demo", async |text: String, cx: &Ctx| {
        let words = cx.call(&parse(), text).await?;
        Ok(cx.call(&summarise(), words).await?)
    })
    .case("a sentence", "the quick brown fox jumps".into())
}
