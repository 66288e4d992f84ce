//! What `runbook init --in-process` writes, and an actix-web app that binds its own port.
#![cfg(unix)]

use runbook_tests::{Crate, Run, command_program, step, workspace};

/// All the actix crates have the same, so that nothing is built twice.
const ACTIX_DEPENDENCIES: &str = r#"actix-web = { version = "4", default-features = false }
reqwest = { version = "0.13", default-features = false }
tracing = { version = "0.1", default-features = false }
tracing-subscriber = { version = "0.3", default-features = false, features = ["fmt", "tracing-log"] }
wiremock = "0.6""#;

/// A crate that does not know the harness, after `runbook init --in-process`.
fn after_init(name: &str, framework: &str, dependencies: &str) -> Crate {
    let krate = Crate::bare(name);
    let manifest = krate.read("Cargo.toml");
    let lines: Vec<&str> =
        manifest.lines().filter(|line| !line.starts_with("runbook-harness")).collect();
    krate.write("Cargo.toml", lines.join("\n")).write("src/lib.rs", "");
    krate.add_to_manifest(dependencies);
    krate.command(command_program()).args(["init", "--in-process", framework]).run().succeeded();
    krate.cargo(&["fetch"]).env_remove("CARGO_NET_OFFLINE").run().succeeded();
    krate
}

/// `handler` is the template's, which gives way to one that logs an error.
fn assert_green_and_then_logging(krate: &Crate, handler: &str) {
    let test = || krate.cargo(&["test", "--test", "runbooks"]).run();
    test().succeeded().shows("service.answers::S01 The service answers ... ok").hides("warning");
    krate.edit("tests/runbooks.rs", handler, r#"async || { tracing::error!("no disk"); "" }"#);
    krate.edit("docs/runbooks/service/answers.md", "Expected: 200", "Expected: 204");
    // A server that is still starting may log its own lines first.
    test().exited(101).shows("\napp      ").shows("    ERROR runbooks: no disk");
}

#[test]
fn the_axum_template_is_green_and_shows_the_logs() {
    let tracing = r#"tracing = { version = "0.1", default-features = false }"#;
    assert_green_and_then_logging(&after_init("init-axum", "axum", tracing), r#"async || "ok""#);
}

#[test]
fn the_actix_template_is_green_and_shows_the_logs() {
    let krate = after_init("init-actix", "actix", ACTIX_DEPENDENCIES);
    assert_green_and_then_logging(&krate, "HttpResponse::Ok");
}

#[test]
fn five_hundred_passes_of_an_actix_app_run_with_1024_open_files() {
    let krate = after_init("actix-500", "actix", ACTIX_DEPENDENCIES);
    for number in 2..=500 {
        krate.runbook(&format!("service.flow-{number}"), "", &step("S01", "GET /health", "200."));
    }
    let mut command = krate.run_in("sh".as_ref(), &krate);
    command.args(["-c", r#"ulimit -n 1024 && exec "$0""#]).arg(krate.build());
    command.run().succeeded().shows("500 passed");
}

#[test]
fn an_app_with_its_own_port_and_subscriber_runs_and_an_unmet_mock_fails() {
    let krate = after_init("newsletter", "actix", ACTIX_DEPENDENCIES);
    std::fs::remove_dir_all(krate.path("docs/runbooks/service")).unwrap();
    krate.copy(&workspace().join("tests/newsletter"));
    let test = || krate.cargo(&["test", "--test", "runbooks"]).run();
    test().succeeded().shows("2 passed").hides("warning");

    let source = krate.read("src/lib.rs");
    krate.edit("src/lib.rs", "/email", "/no-such-path");
    test().exited(101).shows("ERROR newsletter: no confirmation was sent");

    krate.write("src/lib.rs", source);
    krate.edit("src/lib.rs", "mailer.confirm(body).await", "Ok::<(), String>(())");
    test().exited(101).shows("Verifications failed");

    // Many test suites do this, and it panics if a subscriber or a logger is there already.
    krate.copy(&workspace().join("tests/newsletter")).edit(
        "tests/runbooks.rs",
        "Result<Server> {",
        "Result<Server> {
            static TRACING: std::sync::Once = std::sync::Once::new();
            TRACING.call_once(|| tracing_subscriber::fmt().with_writer(std::io::sink).init());",
    );
    test().succeeded().shows("2 passed");
}
