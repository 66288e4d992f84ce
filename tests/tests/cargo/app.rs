//! The app as a command: it is started, waited for, and always stopped.
#![cfg(unix)]

use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use runbook_tests::{Crate, Folder, Mock, Output, Run, reply, states, step, wait_until};

/// With `serve`, the test program is itself the app.
const TESTS: &str = r#"
use runbook_harness::prelude::*;

runbooks!("shop.*");

#[tokio::main]
async fn serve(port: &str) {
    let note = async |request: axum::extract::Request| {
        std::fs::write(format!("seen{}", request.uri().path().replace('/', "-")), "").unwrap();
        if request.uri().path() == "/hang" && std::env::var_os("HANG").is_some() {
            std::future::pending::<()>().await;
        }
    };
    let listener = TcpListener::bind(format!("127.0.0.1:{port}")).await.unwrap();
    std::fs::write("port", port).unwrap();
    axum::serve(listener, axum::Router::new().fallback(note)).await.unwrap();
}

fn harness() -> Harness {
    if let [_, "serve", port] = std::env::args().collect::<Vec<_>>().iter().map(|word| &**word).collect::<Vec<_>>()[..] {
        serve(port);
    }
    let own = std::env::current_exe().unwrap();
    // The shell stays in between, as a script or `cargo run` does.
    Harness::new().command(["sh", "-c", &std::env::var("SCRIPT").unwrap(), own.to_str().unwrap(), "{port}"], "/health")
}

runbook_harness::main!(harness());
"#;

static BUILT: LazyLock<(Crate, PathBuf)> = LazyLock::new(|| {
    let krate = Crate::new("app");
    let cleanup = "## Cleanup\n\n- Wipe:\n\n  ```http\n  DELETE /all\n  ```";
    let steps = step("S01", "GET /hang", "200.") + &step("S02", "GET /later", "200.");
    krate
        .runbook("shop.flow", "roles: [admin]", &(steps + cleanup))
        .write("tests/runbooks.rs", TESTS);
    let program = krate.build();
    (krate, program)
});

fn test(folder: &Folder) -> Command {
    let mut command = BUILT.0.run_in(&BUILT.1, folder);
    command.env("SCRIPT", "sleep 0.2; \"$0\" serve $1; true");
    command
}

fn is_up(folder: &Folder) -> bool {
    TcpStream::connect(format!("127.0.0.1:{}", folder.read("port"))).is_ok()
}

#[test]
fn the_command_runs_for_the_length_of_the_run() {
    let folder = Folder::empty();
    test(&folder).run().succeeded().shows("2 passed");
    assert!(folder.path("seen-health").exists() && !is_up(&folder));
}

#[test]
fn a_command_that_ends_early_blocks_with_its_output() {
    let output =
        test(&Folder::empty()).env("SCRIPT", "echo no database for $ADMIN_TOKEN >&2; exit 3").run();
    output
        .exited(101)
        .shows("ended before it was ready (exit status: 3)")
        .shows("no database for ***");
    assert!(states(&output).values().all(|state| state == "blocked"));
}

#[test]
fn a_base_url_from_outside_starts_nothing() {
    let (folder, mock) = (Folder::empty(), Mock::new(|_| reply(200, "")));
    test(&folder).env("RUNBOOKS_BASE_URL", &mock.url).run().succeeded();
    assert!(mock.lines().len() == 3 && !folder.path("port").exists());
}

fn signalled(folder: &Folder, signal: &str) -> Output {
    let child = test(folder)
        .env("HANG", "1")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| folder.path("seen-hang").exists());
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).run().succeeded();
    child.wait_with_output().unwrap().into()
}

#[test]
fn ctrl_c_runs_cleanup_and_stops_the_app() {
    for signal in ["INT", "TERM"] {
        let folder = Folder::empty();
        let output = signalled(&folder, signal);
        assert!(
            states(output.exited(130).shows("the run was interrupted"))
                .values()
                .all(|state| state == "blocked")
        );
        assert!(
            folder.path("seen-all").exists()
                && !folder.path("seen-later").exists()
                && !is_up(&folder)
        );
    }
}

#[test]
fn the_app_does_not_outlive_a_killed_run() {
    let folder = Folder::empty();
    assert_eq!(signalled(&folder, "KILL").code, None);
    wait_until(|| !is_up(&folder));
}
