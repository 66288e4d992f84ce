//! Reads the test cases of any framework's JUnit file.

use std::path::Path;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use runbook_core::files;
use runbook_core::text::line_at;
use runbook_format::Error;
use runbook_format::junit::{Test, Verdict};
use runbook_runner::report::junit::{PASS_BLOCKED, WAIVED};

const MAX_BYTES: u64 = 256 << 20;

/// The test cases, in the order of the file.
pub(crate) fn read(path: &Path) -> Result<Vec<Test>, Error> {
    if path.metadata().map_err(files::at(path))?.len() > MAX_BYTES {
        return Err(Error::new(format!(
            "{}: larger than the limit of {} MiB",
            path.display(),
            MAX_BYTES >> 20
        )));
    }
    let bytes = std::fs::read(path).map_err(files::at(path))?;
    // Only the ids in a name count, and they are ASCII in every encoding that JUnit comes in.
    let text = String::from_utf8_lossy(&bytes);
    let mut reader = Reader::from_str(&text);
    parse(&mut reader).map_err(|why| {
        let line = line_at(&text, reader.buffer_position() as usize);
        Error::new(format!("{}:{line}: not a JUnit file in UTF-8: {why}", path.display()))
    })
}

fn parse(reader: &mut Reader<&[u8]>) -> Result<Vec<Test>, Box<dyn std::error::Error>> {
    let mut tests: Vec<Test> = Vec::new();
    let (mut depth, mut case_depth, mut has_suite) = (0_usize, None, false);
    // Whether the failure that is open has no message yet.
    let mut wants_text = false;
    loop {
        let (element, is_open) = match reader.read_event()? {
            Event::Start(element) => (element, true),
            Event::Empty(element) => (element, false),
            Event::End(_) => {
                (depth, wants_text) = (depth.saturating_sub(1), false);
                case_depth = case_depth.filter(|&opened_at| opened_at < depth);
                continue;
            }
            Event::Text(text) if wants_text => {
                wants_text = !set_message(&mut tests, &text);
                continue;
            }
            Event::CData(text) if wants_text => {
                wants_text = !set_message(&mut tests, &text);
                continue;
            }
            // Were the rest missing, a failure might be too.
            Event::Eof if depth > 0 => return Err("it is cut short".into()),
            Event::Eof if !has_suite && tests.is_empty() => {
                return Err("it has no <testsuite>".into());
            }
            Event::Eof => return Ok(tests),
            _ => continue,
        };
        match (element.local_name().as_ref(), tests.last_mut().filter(|_| case_depth.is_some())) {
            (b"testsuite" | b"testsuites", _) => has_suite = true,
            (b"testcase", _) => {
                tests.push(test_case(&element)?);
                case_depth = is_open.then_some(depth);
            }
            (kind @ (b"failure" | b"error" | b"skipped"), Some(test)) => {
                let verdict = if kind == b"skipped" { Verdict::Skipped } else { Verdict::Failed };
                if verdict >= test.verdict {
                    (test.verdict, test.message) =
                        (verdict, attribute(&element, "message")?.unwrap_or_default());
                    wants_text = is_open && test.message.is_empty();
                }
            }
            (b"property", Some(test)) => match attribute(&element, "name")?.as_deref() {
                Some(WAIVED) => test.waived = attribute(&element, "value")?,
                Some(PASS_BLOCKED) => test.pass_blocked = true,
                _ => {}
            },
            _ => {}
        }
        if is_open {
            depth += 1;
        }
    }
}

/// Gives the last test the first line of `text` as its message. Says whether there was one.
fn set_message(tests: &mut [Test], text: &[u8]) -> bool {
    let line = String::from_utf8_lossy(text).trim().lines().next().map(String::from);
    let (Some(test), Some(line)) = (tests.last_mut(), line) else { return false };
    test.message = line;
    true
}

fn test_case(element: &BytesStart<'_>) -> quick_xml::Result<Test> {
    // Some frameworks say it in an attribute alone.
    let verdict = match attribute(element, "status")?.map(|status| status.to_lowercase()).as_deref()
    {
        Some("notrun" | "skipped" | "disabled" | "pending" | "ignored") => Verdict::Skipped,
        Some("fail" | "failed" | "failure" | "error") => Verdict::Failed,
        _ => Verdict::Passed,
    };
    let (name, classname) =
        (attribute(element, "name")?.unwrap_or_default(), attribute(element, "classname")?);
    Ok(Test { name, classname, verdict, message: String::new(), waived: None, pass_blocked: false })
}

fn attribute(element: &BytesStart<'_>, name: &str) -> quick_xml::Result<Option<String>> {
    let Some(found) = element.try_get_attribute(name)? else { return Ok(None) };
    Ok(Some(found.normalized_value(XmlVersion::Implicit1_0)?.into_owned()))
}
