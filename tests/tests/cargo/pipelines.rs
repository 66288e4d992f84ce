//! Pipelines in a crate of their own: cases as tests, edits of source files, and the report.

use runbook_tests::{Crate, Mock, Output, Run, command_program, reply, states, step};

fn test(krate: &Crate, arguments: &[&str], ci: &str) -> Output {
    krate.cargo(&["test", "--test", "cases", "--"]).args(arguments).env("CI", ci).run()
}

fn report(krate: &Crate) -> String {
    krate.command(command_program()).arg("report").run().succeeded();
    krate.read(".runbooks/report.html")
}

#[test]
fn the_first_pipeline_of_the_docs_records_and_then_replays() {
    let krate = Crate::first_pipeline("first-pipeline");
    test(&krate, &[], "true")
        .exited(101)
        .shows("this run may only replay")
        .hides("asking the model");
    let first = test(&krate, &[], "");
    first.succeeded().shows("asking the model");
    assert_eq!(
        Vec::from_iter(states(&first).into_keys()),
        ["pipeline::demo::a sentence", "pipeline::parse::one word"]
    );
    test(&krate, &["--show-output"], "true")
        .succeeded()
        .hides("asking the model")
        .shows("└─ ✓ reply (turn, replayed, a-model");

    let junit = krate.read(".runbooks/junit/pipeline--demo.xml");
    assert!(
        junit.contains(r#"<testcase name="a sentence" classname="pipeline::demo""#)
            && junit.contains("✓ summarise"),
        "{junit}"
    );
    test(&krate, &["--exact", "pipeline::parse::one word"], "true")
        .succeeded()
        .shows("1 passed; 0 failed; 0 ignored; 0 measured; 1 filtered out");

    krate.edit("src/lib.rs", "summary.len() < 40", r#"summary.contains("<b>")"#).edit(
        "src/lib.rs",
        "\"short\"",
        "\"<b>old</b>\"",
    );
    test(&krate, &[], "")
        .exited(101)
        .shows("demo > summarise: the check \"<b>old</b>\" failed")
        .shows("└─ ✕ summarise");
    assert!(krate.read(".runbooks/junit/pipeline--demo.xml").contains("<failure"));
    let page = report(&krate);
    assert!(
        page.contains("<b>reply</b>") && page.contains("&lt;b&gt;old") && !page.contains("<b>old"),
        "{page}"
    );

    krate.edit("src/lib.rs", r#""hi".into(), vec"#, "7, vec");
    test(&krate, &[], "")
        .exited(101)
        .shows("mismatched types")
        .shows("expected `String`, found integer");
}

#[test]
fn an_edit_of_a_file_reruns_its_unit_and_those_that_hold_it() {
    let krate = Crate::first_pipeline("edited-pipeline");
    let unit = |name: &str, body: &str| {
        let runner = format!("async |n: u8, _cx: &Ctx| {{ eprint!(\"<{name}>\"); Ok({body}) }}");
        let file = format!(
            "use runbook_pipeline::prelude::*;\npub fn unit() -> Unit<u8, u8> {{\n    unit!({runner})\n}}\n"
        );
        krate.write(&format!("src/{name}.rs"), file);
    };
    let call = |name: &str| format!("_cx.call(&crate::{name}::unit(), n).await?");
    unit("inner", "n + 1");
    unit("sibling", "n");
    unit("outer", &format!("{} + {}", call("inner"), call("sibling")));
    unit("last", "n");
    let pipeline =
        format!("async |n: u8, _cx: &Ctx| {{ let n = {}; Ok({}) }}", call("outer"), call("last"));
    krate.write(
        "src/lib.rs",
        format!(
            "mod inner; mod sibling; mod outer; mod last;\nuse runbook_pipeline::prelude::*;\n\
             pub fn demo() -> Pipeline<u8, u8> {{ Pipeline::new(\"demo\", {pipeline}).case(\"one\", 1) }}"
        ),
    );
    let ran = || {
        let output = test(&krate, &[], "");
        let names =
            output.succeeded().stderr.split('<').skip(1).filter_map(|rest| rest.split('>').next());
        names.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(ran(), "outer inner sibling last");
    assert_eq!(ran(), "");
    unit("inner", "1 + n");
    test(&krate, &[], "1").exited(101).shows("`inner`, which it calls, has changed");
    assert_eq!(ran(), "outer inner");
    unit("inner", "n + 2");
    assert_eq!(ran(), "outer inner last");
    krate.write("src/inner.rs", krate.read("src/inner.rs").replace('\n', "\r\n"));
    assert_eq!(ran(), "");
}

#[test]
fn a_pipeline_that_a_runbook_calls_shows_in_its_cell() {
    let krate = Crate::first_pipeline("runbook-pipeline-cell");
    krate.write_settings();
    krate.add_to_manifest("[[test]]\nname = \"runbooks\"\nharness = false");
    let steps = step("S01", "GET /review", "200. Its summary is \"fine by ***\".");
    krate.runbook("shop.review", "roles: [admin]", &steps.replace("***", "me"));
    let run = |text: &'static str| {
        let mock = Mock::new(move |seen| {
            reply(200, format!(r#"{{"text":"{text} {}"}}"#, seen.header("authorization").unwrap()))
        });
        krate
            .cargo(&["test", "--test", "runbooks", "shop"])
            .env("CI", "")
            .env("RUNBOOKS_BASE_URL", &mock.url)
            .run()
    };
    run("not so good").exited(101).shows("calls    ✓ demo (pipeline").hides("k3y-");
    run("fine by me").succeeded();
    assert!(krate.read(".runbooks/junit/shop.review.xml").contains("└─ ✓ summarise"));
    let page = report(&krate);
    assert!(page.contains("<b>summarise</b>") && !page.contains("k3y-"));
    assert!(
        krate
            .files("recordings")
            .iter()
            .all(|file| !krate.read(&format!("recordings/{file}")).contains("k3y-"))
    );
}

#[test]
fn a_target_whose_cases_cannot_run_or_cannot_be_told_apart_fails() {
    let krate = Crate::first_pipeline("empty-pipeline");
    krate.write("tests/cases.rs", "runbook_harness::main!();");
    test(&krate, &[], "").exited(101).shows("this target has no test");
    krate.write("tests/cases.rs", "use summary as _;\nrunbook_harness::main!();");
    test(&krate, &[], "").succeeded().shows("1 passed");
    let odd = r#"use runbook_pipeline::prelude::*;
        fn scale(by: u8) -> Unit<u8, u8> { unit!("scale", async move |n: u8, _cx: &Ctx| Ok(n * by)) }
        #[allow(dead_code)]
        fn keyed() -> Unit<u8, u8> { let key = "x".parse().expect("no key"); unit!("keyed", async move |_: u8, _cx: &Ctx| Ok(key)) }
        runbook_harness::main!(runbook_harness::Harness::new().pipeline(
            summary::demo().unit(summary::parse()).unit(scale(1).case_gives("right", 1, 1)).unit(scale(2).case_gives("wrong", 1, 9))));"#;
    krate.write("tests/cases.rs", odd);
    test(&krate, &[], "")
        .exited(101)
        .shows("3 passed; 2 failed")
        .shows("pipeline::keyed::it can be built")
        .shows("pipeline::scale::wrong");
    krate.edit("src/lib.rs", ".kind(Kind::Parse)", r#".case("one  word", "x".into())"#);
    test(&krate, &[], "").exited(101).shows("each case of `parse` needs a name of its own");
}

#[test]
fn the_pipeline_crate_alone_brings_no_harness() {
    let arguments = ["tree", "-p", "runbook-pipeline", "-e", "normal", "--prefix", "none"];
    runbook_tests::workspace_cargo(&arguments)
        .run()
        .succeeded()
        .shows("runbook-core")
        .hides("harness")
        .hides("libtest")
        .hides("reqwest");
}
