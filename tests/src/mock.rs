//! A server on loopback that answers as a test says, and remembers what it was sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// A request as it arrived.
#[derive(Debug, Clone)]
pub struct Seen {
    /// The method and the raw target.
    pub line: String,
    /// With the names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0 == name).map(|header| &*header.1)
    }

    /// The role whose token the request carries.
    pub fn who(&self) -> &str {
        let token = self.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        token.and_then(|token| token.split('-').next()).unwrap_or("anonymous")
    }

    /// Whether it has the made-up token with which a denial is controlled.
    pub fn is_made_up(&self) -> bool {
        !["admin", "editor", "viewer", "anonymous"].contains(&self.who())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

#[derive(Clone)]
pub struct Reply {
    head: String,
    body: Vec<u8>,
    delay: Duration,
}

pub fn reply(status: u16, body: impl Into<Vec<u8>>) -> Reply {
    Reply { head: format!("HTTP/1.1 {status} Reply\r\n"), body: body.into(), delay: Duration::ZERO }
}

impl Reply {
    /// These bytes, and then the connection closes.
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        Self { head: String::new(), body: bytes.into(), delay: Duration::ZERO }
    }

    pub fn header(mut self, line: &str) -> Self {
        self.head += &format!("{line}\r\n");
        self
    }

    pub fn after(self, milliseconds: u64) -> Self {
        Self { delay: Duration::from_millis(milliseconds), ..self }
    }
}

#[derive(Default)]
struct Log {
    seen: Vec<Seen>,
    open: usize,
    most_open: usize,
}

pub struct Mock {
    pub url: String,
    log: Arc<Mutex<Log>>,
}

impl Mock {
    pub fn new(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::on_port(0, answer)
    }

    pub fn on_port(port: u16, answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let mock =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), log: Arc::default() };
        let (answer, log) = (Arc::new(answer), mock.log.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (answer, log) = (answer.clone(), log.clone());
                thread::spawn(move || serve(stream, &*answer, &log));
            }
        });
        mock
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.log.lock().unwrap().seen.clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.line).collect()
    }

    /// The most requests that were waiting for their reply at one time.
    pub fn most_at_once(&self) -> usize {
        self.log.lock().unwrap().most_open
    }
}

fn serve(stream: TcpStream, answer: &dyn Fn(&Seen) -> Reply, log: &Mutex<Log>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    loop {
        let mut lines = reader.by_ref().lines().map_while(Result::ok);
        let line = lines.next()?.rsplit_once(" HTTP/")?.0.to_owned();
        let header = |line: String| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
        };
        let mut seen = Seen { line, headers: lines.map_while(header).collect(), body: Vec::new() };
        seen.body =
            vec![0; seen.header("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut seen.body).ok()?;
        {
            let mut log = log.lock().unwrap();
            log.seen.push(seen.clone());
            log.open += 1;
            log.most_open = log.most_open.max(log.open);
        }
        let Reply { head, body, delay } = answer(&seen);
        thread::sleep(delay);
        log.lock().unwrap().open -= 1;
        if head.is_empty() {
            return (&stream).write_all(&body).ok();
        }
        let head = format!("{head}Content-Length: {}\r\n\r\n", body.len());
        (&stream).write_all(&[head.as_bytes(), &body].concat()).ok()?;
    }
}
