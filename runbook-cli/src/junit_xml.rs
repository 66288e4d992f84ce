//! Reads the test cases of any framework's JUnit file.

use std::path::Path;

use quick_xml::escape::unescape;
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
    let mut report = Report::default();
    loop {
        match reader.read_event()? {
            Event::Start(element) => report.start(&element)?,
            Event::Empty(element) => {
                report.start(&element)?;
                report.end();
            }
            Event::End(_) => report.end(),
            Event::Text(text) => report.add_text(&String::from_utf8_lossy(&text)),
            Event::CData(text) => report.add_text(&String::from_utf8_lossy(&text)),
            Event::GeneralRef(name) => {
                let entity = format!("&{};", String::from_utf8_lossy(&name));
                report.add_text(unescape(&entity).as_deref().unwrap_or(&entity));
            }
            // Were the rest missing, a failure might be too.
            Event::Eof if !report.open.is_empty() => return Err("it is truncated".into()),
            Event::Eof if !report.has_suite && report.tests.is_empty() => {
                return Err("it has no <testsuite>".into());
            }
            Event::Eof => return Ok(report.tests),
            _ => {}
        }
    }
}

/// What has been read so far.
#[derive(Default)]
struct Report {
    tests: Vec<Test>,
    /// The elements that have started and not ended, outermost first.
    open: Vec<Element>,
    /// One for each [`Element::Suite`] that is open.
    suites: Vec<Suite>,
    /// The index of the test whose `<testcase>` is open.
    case: Option<usize>,
    has_suite: bool,
}

enum Element {
    Suite,
    Case,
    /// The failure, error or skip that gives the test with this index its verdict.
    Verdict(usize),
    Other,
}

struct Suite {
    name: Option<String>,
    first_test: usize,
    /// The indices of the tests that are in no suite inside it.
    direct_tests: Vec<usize>,
}

impl Report {
    fn start(&mut self, element: &BytesStart<'_>) -> quick_xml::Result<()> {
        let started = match (element.local_name().as_ref(), self.case) {
            (b"testsuite" | b"testsuites", _) => {
                let (name, first_test) = (attribute(element, "name")?, self.tests.len());
                self.suites.push(Suite { name, first_test, direct_tests: Vec::new() });
                self.has_suite = true;
                Element::Suite
            }
            (b"testcase", _) => {
                self.case = Some(self.add_test(test_case(element)?));
                Element::Case
            }
            (b"skipped", Some(test)) => self.set_verdict(test, Verdict::Skipped, element)?,
            (b"failure" | b"error", Some(test)) => {
                self.set_verdict(test, Verdict::Failed, element)?
            }
            (b"failure" | b"error", None) => {
                let classname = self.suites.last().and_then(|suite| suite.name.clone());
                let name = "the suite itself".into();
                let test = self.add_test(Test { name, classname, ..Test::default() });
                self.set_verdict(test, Verdict::Failed, element)?
            }
            (b"property", Some(test)) => {
                match attribute(element, "name")?.as_deref() {
                    Some(WAIVED) => self.tests[test].waived = attribute(element, "value")?,
                    Some(PASS_BLOCKED) => self.tests[test].pass_blocked = true,
                    _ => {}
                }
                Element::Other
            }
            _ => Element::Other,
        };
        self.open.push(started);
        Ok(())
    }

    fn end(&mut self) {
        match self.open.pop() {
            Some(Element::Suite) => {
                let Some(suite) = self.suites.pop() else { return };
                for test in suite.direct_tests {
                    self.tests[test].suite = suite.first_test..self.tests.len();
                }
            }
            Some(Element::Case) => self.case = None,
            Some(Element::Verdict(test)) => {
                let test = &mut self.tests[test];
                test.detail = test.detail.trim().replace("\r\n", "\n");
                if test.message.is_empty() {
                    test.message = test.detail.lines().next().unwrap_or_default().into();
                }
            }
            Some(Element::Other) | None => {}
        }
    }

    /// Gives its index.
    fn add_test(&mut self, test: Test) -> usize {
        let index = self.tests.len();
        // Outside any suite, the whole file is its suite.
        self.tests.push(Test { suite: 0..usize::MAX, ..test });
        if let Some(suite) = self.suites.last_mut() {
            suite.direct_tests.push(index);
        }
        index
    }

    fn set_verdict(
        &mut self,
        index: usize,
        verdict: Verdict,
        element: &BytesStart<'_>,
    ) -> quick_xml::Result<Element> {
        let test = &mut self.tests[index];
        if verdict < test.verdict {
            return Ok(Element::Other);
        }
        test.verdict = verdict;
        test.message = attribute(element, "message")?.unwrap_or_default();
        test.detail.clear();
        Ok(Element::Verdict(index))
    }

    fn add_text(&mut self, text: &str) {
        if let Some(&Element::Verdict(test)) = self.open.last() {
            self.tests[test].detail += text;
        }
    }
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
    Ok(Test { name, classname, verdict, ..Test::default() })
}

fn attribute(element: &BytesStart<'_>, name: &str) -> quick_xml::Result<Option<String>> {
    let Some(found) = element.try_get_attribute(name)? else { return Ok(None) };
    Ok(Some(found.normalized_value(XmlVersion::Implicit1_0)?.into_owned()))
}
