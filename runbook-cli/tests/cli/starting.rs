//! `init`, `new` and `scaffold`.

use runbook_tests::{Crate, Folder, Mock, Run, reply, states, step};

use crate::runbook;

#[test]
fn init_leads_from_an_empty_crate_to_a_green_test_and_scaffold_to_one_that_builds() {
    let mock = Mock::new(|seen| reply(if seen.line == "GET /health" { 204 } else { 404 }, ""));
    let krate = Crate::bare("init");
    // The dependencies that all throwaway crates have stay, so that nothing is built twice.
    let manifest: String = krate
        .read("Cargo.toml")
        .lines()
        .filter(|line| !line.starts_with("runbook-harness"))
        .map(|line| format!("{line}\n"))
        .collect();
    krate.write("Cargo.toml", format!("# Ours.\n{manifest}")).write("src/lib.rs", "");
    runbook(&krate, &["init", "--base-url", &mock.url]).succeeded();
    assert!(krate.read("Cargo.toml").starts_with(&format!("# Ours.\n{manifest}")));
    krate
        .cargo(&["test"])
        .run()
        .succeeded()
        .shows("service.answers::S01 The service answers ... ok")
        .hides("warning");
    let files = ["Cargo.toml", "tests/runbooks.rs"].map(|file| krate.read(file));
    runbook(&krate, &["init"]).succeeded().hides("wrote");
    assert_eq!(["Cargo.toml", "tests/runbooks.rs"].map(|file| krate.read(file)), files);

    let claims = "204. A bell rings, and `{a}` says \"no\". There is no body and a bell rings, and `{a}` says \"no\".\n\nA bell rings and a says no.";
    krate.runbook(
        "2fa.log-in",
        "",
        &(step("S01", "GET /health", claims) + "### S02. By hand\n\nExpected: it works."),
    );
    let module = runbook(&krate, &["scaffold", "2fa.log-in"]).succeeded().stdout.clone();
    assert_eq!(
        (module.matches("#[covers").count(), module.matches("#[step(S02)]").count()),
        (2, 1),
        "{module}"
    );
    krate.write("tests/runbooks.rs", module + &files[1]);
    let output = krate.cargo(&["test", "--test", "runbooks"]).run();
    assert_eq!(
        states(output.exited(101).shows("not yet implemented")).into_values().collect::<Vec<_>>(),
        ["failed", "failed", "passed"]
    );
}

#[test]
fn the_command_that_init_writes_runs_one_runbook_for_the_plugin() {
    let (folder, mock) = (Folder::empty(), Mock::new(|_| reply(404, "")));
    runbook(&folder, &["init", "--base-url", &mock.url]).succeeded().shows("next: runbook run");
    runbook(&folder, &["new", "shop.other"]).succeeded();
    let config: serde_json::Value =
        serde_json::from_str(&folder.read("docs/runbooks/runbooks.config.json")).unwrap();
    let script = "docs/runbooks/service/answers.md";
    assert!(folder.read(script).contains(&format!("scripts: [{script}]")));
    let command = config["tests"]["api"]["command"]
        .as_str()
        .unwrap()
        .replace("{files}", script)
        .replace("{junit}", "out/junit.xml");
    runbook(&folder, &command.split(' ').skip(1).collect::<Vec<_>>()).succeeded();
    assert_eq!(folder.read("out/junit.xml").matches("<testcase name=\"S01 ").count(), 1);
}

#[test]
fn init_does_not_switch_off_the_tests_of_a_file_that_is_there() {
    let folder = Folder::empty();
    folder
        .write("Cargo.toml", "[package]\nname = \"a\"\n")
        .write("tests/runbooks.rs", "#[test]\nfn mine() {}");
    runbook(&folder, &["init"]).exited(2).shows("holds other tests");
    assert_eq!(folder.files(""), ["Cargo.toml", "tests/runbooks.rs"]);
}

#[test]
fn init_in_process_turns_tracing_on_however_the_harness_is_listed() {
    for (before, after) in [
        ("", r#"runbook-harness = { version = "0.1", features = ["tracing"] }"#),
        (r#"runbook-harness = "0.2""#, r#"{ version = "0.2", features = ["tracing"] }"#),
        ("runbook-harness.workspace = true", r#"runbook-harness.features = ["tracing"]"#),
        (r#"runbook-harness = { path = "h", features = ["ui"] }"#, r#"["ui", "tracing"] }"#),
    ] {
        let folder = Folder::empty();
        let start = "[package]\nname = \"a\"\n[dev-dependencies]\naxum = \"0.8\"";
        folder.write("Cargo.toml", format!("{start}\n{before}\n"));
        let arguments = ["init", "--in-process", "axum", "--harness", "0.1"];
        runbook(&folder, &arguments).succeeded();
        assert!(folder.read("Cargo.toml").contains(after), "{}", folder.read("Cargo.toml"));
        assert!(!folder.read("docs/runbooks/runbooks.config.json").contains("baseUrl"));
        runbook(&folder, &arguments).succeeded().hides("wrote");
    }
}

#[test]
fn init_in_process_refuses_what_would_not_start_an_app() {
    let (folder, arguments) = (Folder::empty(), ["init", "--in-process", "actix"]);
    runbook(&folder, &arguments).exited(2).shows("needs a Cargo.toml");
    folder.write("Cargo.toml", "[package]\nname = \"a\"\n[dependencies]\naxum = \"0.8\"\n");
    runbook(&folder, &arguments).exited(2).shows("cargo add --dev actix-web");
    assert_eq!(folder.files(""), ["Cargo.toml"]);

    runbook(&folder, &["init"]).succeeded();
    folder.edit("Cargo.toml", "axum = \"0.8\"", "actix-web = \"4\"");
    runbook(&folder, &arguments).exited(2).shows("starts no app; move it away");
    std::fs::remove_file(folder.path("tests/runbooks.rs")).unwrap();
    runbook(&folder, &arguments).succeeded();
    assert!(folder.read("tests/runbooks.rs").contains("HttpServer::new"));
}

#[test]
fn a_new_runbook_is_valid_but_cannot_pass() {
    let (folder, mock) = (Folder::project(), Mock::new(|_| reply(200, "")));
    runbook(&folder, &["new", "shop.flow", "--feature", "owned", "--title", "[a]: \"b\" #c"])
        .succeeded();
    runbook(&folder, &["check"]).succeeded().shows("0 warnings");
    assert_eq!(
        runbook(&folder, &["list", "--json"]).json()["runbooks"][0]["title"],
        "[a]: \"b\" #c"
    );
    crate::run_in(&folder, &mock, &[]).exited(1).shows("3 blocked");
    runbook(&folder, &["new", "shop.flow"]).exited(2).shows("exists already");
    runbook(&folder, &["new", "../Shop"]).exited(2).shows("is not a runbook id");
}

#[test]
fn init_takes_over_a_folder_with_a_test_file_that_builds() {
    let mock = Mock::new(|_| reply(200, ""));
    let krate = Crate::bare("take-over");
    let config = "{\r\n  \"version\": 1,\r\n  \"stack\": \"fullstack\"\r\n}\r\n";
    krate.write("docs/runbooks/runbooks.config.json", config).write("src/lib.rs", "");
    krate.runbook("shop.plain", "", &step("S01", "GET /", "200.")).runbook(
        "shop.bell",
        "",
        &step("S01", "GET /", "200. A bell rings."),
    );
    runbook(&krate, &["check"])
        .succeeded()
        .shows("A bell rings.")
        .shows("1 of them cannot run without functions");
    runbook(&krate, &["init", "--base-url", &mock.url]).succeeded().shows("leaves out shop.bell");
    assert!(krate.read("docs/runbooks/runbooks.config.json").ends_with(&config[1..]));
    let test = |filter: &str| krate.cargo(&["test", "--test", "runbooks", "--", filter]).run();
    test("shop").succeeded().shows("1 passed");
    test("docs/runbooks/shop/bell.md").exited(101).shows("is not a runbook of this test target");

    let moved = Mock::new(|_| reply(200, ""));
    runbook(&krate, &["init", "--base-url", &moved.url]).succeeded();
    runbook(&krate, &["run", "shop.plain"]).succeeded();
    assert_eq!(moved.lines(), ["GET /"]);
}

#[test]
fn init_keeps_the_secrets_out_of_git() {
    let folder = Folder::empty();
    folder.write(".gitignore", "/target").commit();
    runbook(&folder, &["init"]).succeeded();
    runbook(&folder, &["init"]).succeeded();
    assert_eq!(folder.read(".gitignore"), "/target\n/.env.local\n");

    let not_yet_in_git = Folder::empty();
    runbook(&not_yet_in_git, &["init"]).succeeded();
    not_yet_in_git.write(".env.local", "ADMIN_TOKEN=k3y").commit();
    assert!(!not_yet_in_git.git(&["ls-files"]).contains(".env.local"));
}

#[test]
fn init_writes_no_password_into_the_config() {
    let folder = Folder::project();
    folder.runbook("shop.flow", "", &step("S01", "GET /", "200."));
    runbook(&folder, &["init", "--base-url", "http://ann:hunter2@127.0.0.1:1"])
        .exited(2)
        .hides("hunter2");
    assert!(!folder.read("docs/runbooks/runbooks.config.json").contains("hunter2"));
}

#[test]
fn init_in_process_fits_the_version_of_axum() {
    for (entry, call) in [
        (r#""0.6.20""#, "axum::Server::from_tcp"),
        (r#"{ version = "^0.3" }"#, "axum::Server::from_tcp"),
        (r#""0.10""#, "axum::serve"),
        ("{ workspace = true }", "axum::serve"),
    ] {
        let folder = Folder::empty();
        folder.write(
            "Cargo.toml",
            format!("[package]\nname = \"a\"\n[dependencies]\naxum = {entry}\n"),
        );
        runbook(&folder, &["init", "--in-process", "axum"]).succeeded();
        assert!(folder.read("tests/runbooks.rs").contains(call), "{entry}");
    }
}
