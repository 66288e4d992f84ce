//! The JavaScript that runs in each page, and how it is called.

use serde_json::{Value, json};

/// Sets the library up in a document that its parent cannot read: the top one, or a frame of another
/// origin. Its parts share one scope, and each uses those before it.
pub(crate) const INSTALL: &str = concat!(
    include_str!("js/watch.js"),
    "if (!frameElement) (() => {",
    include_str!("js/tree.js"),
    include_str!("js/sight.js"),
    include_str!("js/text.js"),
    include_str!("js/names.js"),
    include_str!("js/regions.js"),
    include_str!("js/find.js"),
    include_str!("js/checks.js"),
    include_str!("js/lookout.js"),
    include_str!("js/frames.js"),
    include_str!("js/actions.js"),
    include_str!("js/sign-in.js"),
    include_str!("js/snapshot.js"),
    include_str!("js/cover.js"),
    include_str!("js/ask.js"),
    "})();"
);

/// The library, in a script.
pub(crate) const HANDLE: &str = "window[Symbol.for('runbook')]";

/// The answer is `"missing"` in a document that lacks the library.
pub(crate) fn call(question: &str, arguments: &Value, waits_for_requests: bool) -> String {
    format!("{HANDLE}?.ask?.({}, {arguments}, {waits_for_requests}) ?? 'missing'", json!(question))
}
