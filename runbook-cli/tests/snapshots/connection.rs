//! An app that is not there, is too slow, or sends a broken reply.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use runbook_tests::{Folder, Mock, Reply, Snapshot, reply, step};
use serde_json::{Value, json};

use crate::{ADMIN, BOTH, all_formats_of, project, run, runbook, table};

fn two_steps() -> String {
    step("S01", "GET /order", "200.") + &step("S02", "GET /order", "200.")
}

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

/// A URL at which nothing listens. The connection keeps its port from other tests while it is open.
fn closed_port() -> (String, [TcpStream; 2]) {
    let (listener, url) = listen();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (url, [client, listener.accept().unwrap().0])
}

/// A project whose config starts `app`, and expects it at `url`.
fn with_app_command(keys: &str, app: Value, url: &str) -> Folder {
    let folder = project(keys, &two_steps());
    let base_url = format!(r#""tests": {{ "api": {{ "baseUrl": "{url}" }} }}, "stack""#);
    folder.configure(json!({ "app": app }));
    folder.edit("docs/runbooks/runbooks.config.json", r#""stack""#, &base_url);
    folder
}

#[test]
fn a_refused_connection() {
    let (url, _connection) = closed_port();
    let folder = project(BOTH, &two_steps());
    all_formats_of(&folder, |format| run(&folder, &url, format)).assert("refused");
}

#[test]
fn an_app_that_goes_down() {
    let (listener, url) = listen();
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        drop(listener);
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        stream
            .write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
            .unwrap();
        // Open until the test ends, to keep the port from other tests.
        stream
    });
    let output = run(&project(ADMIN, &two_steps()), &url, &[]);
    Snapshot::default().output("runbook run", &output).assert("goes_down");
    server.join().unwrap();
}

#[test]
fn a_timeout() {
    let mock = Mock::new(|_| reply(200, "").after(600_000));
    let folder = project(ADMIN, &step("S01", "GET /order", "200."));
    all_formats_of(&folder, |format| {
        run(&folder, &mock.url, &[&["--timeout", "0.1"], format].concat())
    })
    .assert("timeout");
}

#[test]
fn a_reply_that_is_cut_short() {
    let mock = Mock::new(|_| Reply::raw("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"));
    let folder = project(ADMIN, &step("S01", "GET /order", "200."));
    all_formats_of(&folder, |format| run(&folder, &mock.url, format)).assert("cut_short");
}

#[test]
fn other_broken_replies() {
    let get = |path: &'static str| {
        (path, step("S01", &format!("GET {path}"), "200. The `X-Name` header is `a`."))
    };
    table(
        |seen| match seen.line.as_str() {
            "GET /nothing" => Reply::raw(""),
            "GET /not-http" => Reply::raw("hello\r\n\r\n"),
            "GET /bad-gzip" => reply(200, "this is plain text").header("Content-Encoding: gzip"),
            "GET /huge" => reply(200, vec![b'a'; (64 << 20) + 1]),
            _ => Reply::raw(b"HTTP/1.1 200 OK\r\nX-Name: caf\xe9\r\nContent-Length: 0\r\n\r\n"),
        },
        &["/nothing", "/not-http", "/bad-gzip", "/huge", "/latin-1-header"].map(get),
    )
    .assert("broken_replies");
}

#[cfg(unix)]
#[test]
fn an_app_command_that_ends_before_it_is_ready() {
    let (url, _connection) = closed_port();
    let folder = with_app_command(BOTH, json!({ "command": ["sh", "serve.sh"] }), &url);
    // The pause lets its output be read before it ends.
    folder.write("serve.sh", "echo 'no database'; sleep 0.2; exit 3");
    all_formats_of(&folder, |format| runbook(&folder, &[&["run", "--jobs", "1"], format].concat()))
        .assert("app_ends");
}

#[cfg(unix)]
#[test]
fn other_ways_to_have_no_app() {
    let ((closed, _connection), mock) = (closed_port(), Mock::new(|_| reply(200, "")));
    let mut snapshot = Snapshot::default();
    snapshot.output("no base URL", &runbook(&project(ADMIN, &two_steps()), &["run"]));
    for (title, app, url) in [
        ("no such program", json!({ "command": ["./serve"] }), &closed),
        ("an unset variable", json!({ "command": ["./serve"], "env": ["SHOP_UNSET"] }), &closed),
        ("never ready", json!({ "command": ["sleep", "600"], "timeoutSeconds": 1 }), &closed),
        ("the port is taken", json!({ "command": ["./serve"] }), &mock.url),
    ] {
        snapshot.output(title, &runbook(&with_app_command(ADMIN, app, url), &["run"]));
    }
    snapshot.assert("no_app");
}
