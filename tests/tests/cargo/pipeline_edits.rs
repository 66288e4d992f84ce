//! Which edits of a crate make new calls, and what `runbook pipeline` says of its runs.

use runbook_tests::{Crate, Output, Run, command_program, workspace};

fn test(krate: &Crate, ci: &str) -> Output {
    krate.cargo(&["test", "--test", "cases"]).env("CI", ci).run()
}

fn pipeline(krate: &Crate, arguments: &[&str]) -> Output {
    krate.command(command_program()).arg("pipeline").args(arguments).run()
}

/// Each unit prints its name when it runs.
const UNITS: &str = r#"mod helper;
use runbook_pipeline::prelude::*;
use helper::{Shout, clean as tidy};

macro_rules! ran { ($name:literal, $value:expr) => {{ eprint!("<{}>", $name); Ok($value) }} }

fn included() -> Unit<u8, String> {
    unit!("included", async |_: u8, _cx: &Ctx| ran!("included", include_str!("prompt.txt").into()))
}
fn loaded() -> Unit<u8, String> {
    unit!("loaded", async |_: u8, _cx: &Ctx| ran!("loaded", std::fs::read_to_string("loaded.txt")?))
}
fn renamed() -> Unit<u8, String> {
    unit!("renamed", async |_: u8, _cx: &Ctx| ran!("renamed", tidy("A")))
}
fn shown() -> Unit<u8, String> {
    unit!("shown", async |n: u8, _cx: &Ctx| ran!("shown", helper::Label::new(n).to_string()))
}
fn foreign() -> Unit<u8, String> {
    unit!("foreign", async |_: u8, _cx: &Ctx| ran!("foreign", words::greeting().into()))
}
fn asked() -> Unit<u8, String> {
    unit!("asked", async |n: u8, cx: &Ctx| {
        let mut word = helper::Word(n);
        word.0 += 1;
        Ok(cx.cached("reply", &word, async |_| ran!("asked", word.prompt().shout())).await?)
    })
    .kind(Kind::Llm)
}
pub fn demo() -> Pipeline<u8, String> {
    Pipeline::new("demo", async |n: u8, cx: &Ctx| {
        let mut all = String::new();
        for unit in [included(), loaded(), renamed(), shown(), foreign(), asked()] {
            all += &cx.call(&unit, n).await?;
        }
        Ok(all)
    })
    .case("one", 1)
}
"#;

const HELPER: &str = r#"const MARK: &str = "!";
pub fn clean(text: &str) -> String { format!("{text}{MARK}") }
#[derive(serde::Serialize)]
pub struct Word(pub u8);
impl Word { pub fn prompt(&self) -> String { "p".into() } }
pub trait Shout { fn shout(&self) -> String; }
impl Shout for String { fn shout(&self) -> String { self.to_uppercase() } }
pub struct Label(u8);
impl Label { pub fn new(n: u8) -> Self { Self(match n { 0 => 7, n => n }) } }
impl std::fmt::Display for Label {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, "no. {}", self.0) }
}
"#;

#[test]
fn an_edit_reruns_the_units_that_reach_it_and_the_command_shows_what_changed() {
    let krate = Crate::first_pipeline("reached-pipeline");
    krate.edit("Cargo.toml", "[lib]", "words.path = \"words\"\n[lib]");
    krate
        .write("words/Cargo.toml", "[package]\nname = \"words\"\nedition = \"2024\"")
        .write("words/src/lib.rs", r#"pub fn greeting() -> &'static str { "hi" }"#)
        .write("src/lib.rs", UNITS)
        .write("src/helper.rs", HELPER)
        .write("src/prompt.txt", "old")
        .write("loaded.txt", "old");
    let ran = || {
        let output = test(&krate, "");
        let marks = output.succeeded().stderr.split('<').skip(1);
        Vec::from_iter(marks.filter_map(|rest| rest.split('>').next())).join(" ")
    };
    assert_eq!(ran(), "included loaded renamed shown foreign asked");

    krate
        .edit("src/helper.rs", "0 => 7, n => n }", "\n0 => { 7 }\n/* é */ n => n,\n}")
        .edit(
            "src/helper.rs",
            "pub struct Label",
            "#[allow(dead_code)]\nfn new() {}\n/// Why.\npub(crate) struct Label",
        )
        .edit("src/lib.rs", "mod helper;", "// A comment.\nmod helper;");
    assert_eq!(ran(), "");
    pipeline(&krate, &["diff"]).succeeded().shows("0 of 1 case changed");

    krate.write("src/prompt.txt", "new").edit("src/helper.rs", "\"!\"", "\"?\"");
    krate.edit("src/helper.rs", "\"p\"", "\"q\"");
    test(&krate, "1").exited(101).shows("the unit's code has changed");
    pipeline(&krate, &["prune", "--delete"]).exited(2).shows("did not pass");
    assert_eq!(ran(), "included renamed asked");
    krate.write("loaded.txt", "new").edit("src/helper.rs", "no. ", "#").edit(
        "words/src/lib.rs",
        "hi",
        "ho",
    );
    krate.edit("src/helper.rs", "uppercase", "lowercase");
    assert_eq!(ran(), "loaded shown foreign asked");

    pipeline(&krate, &["diff"])
        .exited(1)
        .shows("demo::one\n  - \"newoldA?no. 1hiQ\"\n  + \"newnewA?#1hoq\"");
    pipeline(&krate, &["list"]).succeeded().shows("0 of 1");
    pipeline(&krate, &["show", "--case", "one"]).succeeded().shows("✓ included (derive, replayed");
    pipeline(&krate, &["prune"]).succeeded().shows("9 unused recordings, and 7 in use");
    pipeline(&krate, &["prune", "--delete"]).succeeded().shows("Deleted 9");
    assert_eq!(krate.files(".runbooks/pruned").len(), 9);
    test(&krate, "1").succeeded();
    pipeline(&krate, &["prune"]).succeeded().shows("0 unused");

    krate.write("rows.jsonl", r#"{"name": "a", "input": 1}"#);
    krate.edit("src/lib.rs", r#".case("one", 1)"#, r#".cases_from("rows.jsonl", 1.0)"#);
    assert_eq!(ran(), "");
    pipeline(&krate, &["show"]).succeeded().shows("demo::rows.jsonl::a passed");
    pipeline(&krate, &["prune"]).exited(2).shows("lacks the case \"demo::one\"");
}

/// `tests/stored/pipelines-1` is `examples/triage` as it was when version 1 recorded it.
#[test]
fn recordings_of_version_1_replay_until_what_they_depend_on_is_edited() {
    let krate = Crate::first_pipeline("migrated-pipeline");
    krate.copy(&workspace().join("tests/stored/pipelines-1"));
    std::fs::remove_file(krate.path("src/main.rs")).unwrap();
    for ticket in ["tickets/crash.txt", "tickets/charged-twice.txt"] {
        krate.write(
            ticket,
            std::fs::read(workspace().join("examples/triage").join(ticket)).unwrap(),
        );
    }
    krate.edit("tests/cases.rs", "demo", "triage");
    // With these in place of the real crates, a call of the model cannot be missed.
    let stand_ins = r#"
        pub mod crypto { pub mod ring {
            pub struct Provider;
            pub fn default_provider() -> Provider { panic!("the model was asked") }
            impl Provider { pub fn install_default(self) {} }
        } }
        type Result<T> = std::io::Result<T>;
        pub struct Client;
        impl Client {
            pub fn new() -> Self { Self }
            pub fn post(self, _: String) -> Self { self }
            pub fn bearer_auth(self, _: String) -> Self { self }
            pub fn header(self, _: &str, _: &str) -> Self { self }
            pub fn body(self, _: String) -> Self { self }
            pub async fn send(self) -> Result<Self> { Ok(self) }
            pub fn error_for_status(self) -> Result<Self> { Ok(self) }
            pub async fn bytes(self) -> Result<Vec<u8>> { Ok(Vec::new()) }
        }"#;
    for name in ["reqwest", "rustls"] {
        let manifest = format!("[package]\nname = \"no-{name}\"\nedition = \"2024\"");
        krate
            .write(&format!("{name}/Cargo.toml"), manifest)
            .write(&format!("{name}/src/lib.rs"), stand_ins);
        let line = format!("{name} = {{ path = \"{name}\", package = \"no-{name}\" }}\n[lib]");
        krate.edit("Cargo.toml", "[lib]", &line);
    }
    let recorded = krate.files("recordings");
    let texts =
        || Vec::from_iter(recorded.iter().map(|file| krate.read(&format!("recordings/{file}"))));
    let before = texts();

    test(&krate, "1").succeeded();
    test(&krate, "").succeeded();
    for file in ["agent", "model", "parse", "route"].map(|name| format!("src/{name}.rs")) {
        krate.write(&file, format!("// A comment.\n{}", krate.read(&file).replace("    ", "\t")));
    }
    krate.write("rustfmt.toml", "max_width = 40");
    krate.cargo(&["fmt"]).run().succeeded();
    test(&krate, "1").succeeded();
    // No recorded turn has come to the retry.
    krate.edit("src/agent.rs", "Which of those is closest?", "Choose one.");
    test(&krate, "").succeeded();
    krate.edit("src/agent.rs", "Name the topic", "Tell the topic");
    test(&krate, "").exited(101).shows("the model was asked").shows("parse (parse, replayed");
    assert_eq!(texts(), before);
}

const FROM_THE_ENVIRONMENT: &str = r#"use runbook_pipeline::prelude::*;
fn greet() -> Unit<u8, String> {
    unit!("greet", async |_: u8, _cx: &Ctx| {
        eprint!("<ran>");
        let _ = (std::env::var("SHOP_API_KEY"), std::env::var("SHOP_URL"));
        Ok(std::env::var("GREETING").unwrap_or_default())
    })
}
pub fn demo() -> Pipeline<u8, String> {
    Pipeline::new("demo", async |n: u8, cx: &Ctx| Ok(cx.call(&greet(), n).await?)).case("one", 1)
}
"#;

#[test]
fn a_variable_that_the_code_names_is_compared_and_a_case_that_no_test_runs_is_refused() {
    let krate = Crate::first_pipeline("variable-pipeline");
    krate.write("src/lib.rs", FROM_THE_ENVIRONMENT);
    let with = |variables: &[(&str, &str)]| {
        krate
            .cargo(&["test", "--test", "cases"])
            .env("CI", "")
            .envs(variables.iter().copied())
            .run()
    };
    with(&[("GREETING", "hi")]).succeeded().shows("<ran>");
    with(&[("GREETING", "hi"), ("SHOP_API_KEY", "k3y-91af07c2"), ("SHOP_URL", "there")])
        .succeeded()
        .hides("<ran>");
    with(&[("CI", "1")]).succeeded().hides("<ran>");
    with(&[("CI", "1"), ("GREETING", "ho")]).exited(101).shows("the variable GREETING has changed");
    with(&[("GREETING", "ho")]).succeeded().shows("<ran>");
    for greeting in ["see https://a.test", "see https://b.test", "/texts/a.txt", "/texts/b.txt"] {
        with(&[("GREETING", greeting)]).succeeded().shows("<ran>");
    }
    with(&[("GREETING", "/elsewhere/b.txt")]).succeeded().hides("<ran>");
    with(&[]).succeeded().shows("<ran>");

    krate.edit("src/lib.rs", "&greet()", "&tested()");
    krate.edit(
        "src/lib.rs",
        "pub fn demo",
        "fn tested() -> Unit<u8, String> { greet().case(\"two\", 2) }\npub fn demo",
    );
    with(&[]).exited(101).shows("no test runs its case at src/lib.rs:9");
    krate.edit("src/lib.rs", r#".case("one", 1)"#, r#".case("one", 1).unit(tested())"#);
    with(&[]).succeeded().shows("pipeline::greet::two");
}
