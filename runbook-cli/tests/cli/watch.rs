//! `run --watch`.
#![cfg(unix)]

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use runbook_tests::{config, wait_until};
use serde_json::json;

use crate::*;

const WAITING: &str = "watching for saves; Ctrl-C stops\n";
const CONFIG: &str = "docs/runbooks/runbooks.config.json";
const SHARED: &str = "docs/runbooks/_shared/seed.md";

fn text(name: &str, body: &str) -> String {
    runbook_tests::runbook(&format!("shop.{name}"), "roles: [admin]", body)
}

fn get(path: &str) -> String {
    step("S01", &format!("GET {path}"), "200.")
}

fn shop() -> Folder {
    let folder = Folder::project();
    let include = "## Preconditions\n\n- Include `_shared/seed.md`.\n\n## Steps\n\n";
    folder.write("docs/runbooks/shop/a.md", text("a", &get("/a")));
    folder.write("docs/runbooks/shop/b.md", text("b", &(include.to_owned() + &get("/b"))));
    folder
        .write("docs/runbooks/shop/c.md", text("c", &step("S01", "POST /c\n\n@_files/c", "200.")));
    folder.write(SHARED, setup_bullet("Seed:", "POST /seed", ""));
    folder.write("docs/runbooks/shop/_files/c", "1");
    folder
}

struct Watching<'f> {
    folder: &'f Folder,
    child: Child,
    marks: usize,
    /// How many requests have been asked about.
    told: usize,
}

impl<'f> Watching<'f> {
    fn start(folder: &'f Folder, arguments: &[&str]) -> Self {
        let log = File::create(folder.path("log")).unwrap();
        let mut command = folder.command(PROGRAM);
        command.args(["run", "--watch"]).args(arguments);
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        Self { folder, child, marks: 0, told: 0 }
    }

    /// Waits until `text` has been printed, and its round is over.
    #[track_caller]
    fn wait_for(&self, text: &str) {
        wait_until(|| {
            self.folder.read("log").split_once(text).is_some_and(|it| it.1.contains(WAITING))
        });
    }

    /// As editors do that never leave half a file.
    fn save(&self, path: &str, text: impl AsRef<[u8]>) {
        self.folder.write(".saved", text);
        fs::rename(self.folder.path(".saved"), self.folder.path(path)).unwrap();
    }

    /// The requests since the last call, sorted. To know that no more will come, it saves the
    /// runbook that is looked at first, and waits for its round.
    fn requests(&mut self, mock: &Mock) -> Vec<String> {
        self.marks += 1;
        let name = format!("0-mark-{}", self.marks);
        self.save(&format!("docs/runbooks/shop/{name}.md"), text(&name, &get("/mark")));
        self.wait_for(&format!("passed  shop.{name} "));
        let mut lines = mock.lines().split_off(self.told);
        self.told += lines.len();
        lines.retain(|line| line != "GET /mark");
        lines.sort();
        lines
    }

    fn interrupt(&mut self) -> Option<i32> {
        let kill = format!("kill -INT {}", self.child.id());
        self.folder.command("sh").args(["-c", &kill]).run().succeeded();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Watching<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// After its first round.
fn watching<'f>(folder: &'f Folder, mock: &Mock, arguments: &[&str]) -> Watching<'f> {
    let mut watch = Watching::start(folder, &[&["--base-url", &mock.url], arguments].concat());
    watch.wait_for("");
    watch.told = mock.lines().len();
    watch
}

#[test]
fn a_save_reruns_what_depends_on_it_and_recording_reruns_nothing() {
    let (folder, mock) = (shop(), Mock::new(|_| reply(200, "")));
    let mut watch = watching(&folder, &mock, &["--record"]);
    assert_eq!(mock.lines().len(), 4);
    assert!(folder.read("docs/runbooks/shop/a.md").contains("last_run"));
    assert!(watch.requests(&mock).is_empty());

    watch.save("docs/runbooks/shop/a.md", text("a", &get("/a2")));
    assert_eq!(watch.requests(&mock), ["GET /a2"]);
    watch.save("docs/runbooks/shop/a.md", folder.read("docs/runbooks/shop/a.md"));
    assert_eq!(watch.requests(&mock), ["GET /a2"]);
    // An editor may still hold the text from before the recording.
    watch.save("docs/runbooks/shop/a.md", text("a", &get("/a2")));
    assert_eq!(watch.requests(&mock), ["GET /a2"]);
    watch.save(SHARED, setup_bullet("Seed:", "POST /seed2", ""));
    assert_eq!(watch.requests(&mock), ["GET /b", "POST /seed2"]);
    watch.save("docs/runbooks/shop/_files/c", "2");
    assert_eq!(watch.requests(&mock), ["POST /c"]);
    assert_eq!(watch.interrupt(), Some(130));
}

#[test]
fn a_broken_save_shows_its_error_and_watching_goes_on() {
    let (folder, mock) = (shop(), Mock::new(|_| reply(200, "")));
    let mut watch = watching(&folder, &mock, &[]);
    watch.save("docs/runbooks/shop/a.md", text("a", &step("S01 Parents: S09", "GET /", "200.")));
    watch.wait_for("--> docs/runbooks/shop/a.md:");
    assert!(folder.read(".runbooks/junit/shop.a.xml").contains("<error"));
    fs::rename(folder.path(SHARED), folder.path("away")).unwrap();
    watch.wait_for("there is no docs/runbooks/_shared/seed.md");
    fs::rename(folder.path("away"), folder.path(SHARED)).unwrap();
    assert_eq!(watch.requests(&mock), ["GET /b", "POST /seed"]);

    watch.save(CONFIG, "{ oops");
    watch.wait_for("runbooks.config.json:1");
    assert!(folder.files(".runbooks/junit").is_empty());
    watch.save("docs/runbooks/shop/a.md", text("a", &get("/a2")));
    watch.save(CONFIG, config(json!({})));
    watch.wait_for("passed: 4 cells");
    assert_eq!(watch.requests(&mock), ["GET /a2", "GET /b", "POST /c", "POST /seed"]);
    watch.save(".env.local", "A=1");
    watch.wait_for("changed: .env.local");
    assert_eq!(watch.requests(&mock).len(), 4);
}

#[test]
fn a_renamed_runbook_runs_under_its_new_name_and_each_round_is_a_run() {
    let (folder, mock) = (shop(), Mock::new(|_| reply(200, "")));
    let mut watch = watching(&folder, &mock, &[]);
    fs::rename(folder.path("docs/runbooks/shop/a.md"), folder.path("docs/runbooks/shop/d.md"))
        .unwrap();
    watch.wait_for("write `id: shop.d`");
    watch.save("docs/runbooks/shop/d.md", text("d", &get("/d")));
    watch.wait_for("passed  shop.d");
    assert_eq!(folder.files(".runbooks/junit"), ["shop.b.xml", "shop.c.xml", "shop.d.xml"]);
    runbook(&folder, &["record"]).succeeded().shows("recorded shop.d").hides("shop.b");
    assert_eq!(watch.requests(&mock), ["GET /d"]);
}

#[test]
fn saves_during_a_round_give_one_more_with_the_last_text() {
    let (folder, is_released) = (shop(), Arc::new(AtomicBool::new(false)));
    let release = is_released.clone();
    let mock = Mock::new(move |seen| {
        wait_until(|| seen.line != "GET /held" || is_released.load(Ordering::SeqCst));
        reply(200, "")
    });
    let mut watch = watching(&folder, &mock, &["--record", "--timeout", "600"]);
    watch.save("docs/runbooks/shop/a.md", text("a", &get("/held")));
    wait_until(|| mock.lines().iter().any(|line| line == "GET /held"));
    for path in ["/1", "/2", "/3"] {
        folder.write("docs/runbooks/shop/a.md", text("a", &get(path)));
    }
    release.store(true, Ordering::SeqCst);
    assert_eq!(watch.requests(&mock), ["GET /3", "GET /held"]);
}

/// The command only tells when it starts and stops. A mock answers in its place.
#[test]
fn the_app_stays_up_until_ctrl_c_which_lets_cleanup_run() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let script = "trap 'echo stop >> app; exit' TERM; echo start >> app; sleep 600 & wait";
    let folder = shop();
    let mut settings: serde_json::Value =
        serde_json::from_str(&config(json!({ "app": { "command": ["sh", "-c", script] } })))
            .unwrap();
    settings["tests"] = json!({ "api": { "baseUrl": format!("http://{address}") } });
    folder.write(CONFIG, settings.to_string()).write("app", "");
    let mut watch = Watching::start(&folder, &[]);
    wait_until(|| folder.read("app") == "start\n");
    let mock = Mock::on_port(address.port(), |seen| {
        reply(200, "").after(if seen.line == "GET /slow" { 60_000 } else { 0 })
    });
    watch.wait_for("passed: 3 cells");

    let cleanup = setup_bullet("Wipe:", "DELETE /all", "");
    watch.save("docs/runbooks/shop/a.md", text("a", &(get("/slow") + "## Cleanup\n\n" + &cleanup)));
    wait_until(|| mock.lines().iter().any(|line| line == "GET /slow"));
    assert_eq!(folder.read("app"), "start\n");
    assert_eq!(watch.interrupt(), Some(130));
    assert_eq!(mock.lines().last().unwrap(), "DELETE /all");
    assert_eq!(folder.read("app"), "start\nstop\n");
}

#[test]
fn filters_hold_in_each_round_and_failed_only_in_the_first() {
    let (folder, mock) = (shop(), Mock::new(|_| reply(200, "")));
    run_in(&folder, &mock, &["--watch", "shop.nothing"]).exited(2).shows("there is no runbook");
    run_in(&folder, &mock, &[]).succeeded();
    let watch = watching(&folder, &mock, &["shop.a", "--failed"]);
    watch.save("docs/runbooks/shop/_files/c", "2");
    watch.wait_for("the changed runbook is excluded");
    watch.save("docs/runbooks/shop/a.md", text("a", &get("/a2")));
    watch.wait_for("passed: 1 cell");
    assert_eq!(mock.lines()[4..], ["GET /a2"]);
}
