//! All that some runs printed and wrote, compared with a file that pins it.

use std::panic::Location;

use crate::{Output, workspace};

/// What differs from run to run, and what a snapshot shows in its place.
const FILTERS: &[(&str, &str)] = &[
    (r"127\.0\.0\.1:\d+", "127.0.0.1:[port]"),
    (r"[\w/.-]*/\.tmp\w{6}", "[folder]"),
    (r" (in|took) [\d.]+ ?(ns|µs|ms|s)\b", " $1 [time]"),
    (r#""(seconds|exec_time)": ?[\d.e-]+"#, r#""$1": [time]"#),
    (r#" time="[\d.]+""#, r#" time="[time]""#),
    (r"\d{4}-\d\d-\d\d(-\d{4}|[T ]\d\d:[\d:.]+(Z|[+-][\d:]+)?)?", "[date]"),
    // A scenario writes `u-<unique>`, so that the random text can be found.
    (r"\b(u|runbook)-[a-z2-7]{12}\b", "$1-[unique]"),
    (r#"(unique(?:>|&gt;) = (?:\\?"|&quot;))[a-z2-7]{12}"#, "$1[unique]"),
    (r"-[a-z2-7]{12}(-\d+)?\.png", "-[unique]$1.png"),
    (r#""at": \d+\.\d+"#, r#""at": [time]"#),
    (r"\.rs:\d+(:\d+)?", ".rs:[line]"),
    (r"thread '[^']*'( \(\d+\))?", "thread [name]"),
    (r"os error \d+", "os error [code]"),
];

/// Titled sections of text.
#[derive(Default)]
pub struct Snapshot {
    text: String,
}

impl Snapshot {
    /// Adds `text` under a title.
    pub fn section(&mut self, title: &str, text: &str) -> &mut Self {
        self.text += &format!("===== {title}\n{text}");
        if !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self
    }

    /// Adds the exit code of `command`, and each stream on which it printed something.
    pub fn output(&mut self, command: &str, output: &Output) -> &mut Self {
        let code = output.code.expect("no signal ends it");
        self.section(&format!("{command} (exit code {code})"), "");
        for (stream, text) in [("stdout", &output.stdout), ("stderr", &output.stderr)] {
            if !text.is_empty() {
                self.section(stream, text);
            }
        }
        self
    }

    /// Compares the text with `pinned/<calling file>/<name>.snap`, beside the calling file.
    #[track_caller]
    pub fn assert(&self, name: &str) {
        let caller = workspace().join(Location::caller().file());
        let mut settings = insta::Settings::new();
        settings
            .set_snapshot_path(caller.with_file_name("pinned").join(caller.file_stem().unwrap()));
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.set_filters(FILTERS.to_vec());
        settings.bind(|| insta::assert_snapshot!(name, self.text));
    }
}
