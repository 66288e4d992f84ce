//! How a phrase is shown to people.

runbook_core::keywords! {
    /// The tables of `docs/phrases.md`.
    pub Topic {
        /// What a phrase can speak of.
        Subjects = "subjects",
        /// Equality and existence.
        Values = "values",
        /// What is said of strings.
        Text = "text",
        /// Numbers, dates and times.
        Order = "order",
        /// What is said of arrays.
        Lists = "lists",
        /// What a reply must not have.
        Absence = "absence",
        /// Headers and cookies.
        Headers = "headers",
        /// What changes how a `json` block matches.
        Blocks = "blocks",
        /// Bodies that are not JSON.
        Bodies = "bodies",
        /// Further requests, and time.
        Flow = "flow",
        /// What stands above `Expected:`.
        Before = "before",
    }
}

/// One built-in phrase.
#[derive(Debug, Clone, Copy)]
pub struct Entry {
    /// Where the docs list it.
    pub topic: Topic,
    /// A whole sentence. It holds for the sample replies of `docs/phrases.md`.
    pub example: &'static str,
    /// What the example does not show by itself, in Markdown.
    pub meaning: &'static str,
    /// The `json` block that goes with the example, or nothing.
    pub block: &'static str,
    /// Other words that people write for it. They only lead to a suggestion.
    pub guesses: &'static str,
}

impl Entry {
    pub(super) const fn new(topic: Topic, example: &'static str, meaning: &'static str) -> Self {
        Self { topic, example, meaning, block: "", guesses: "" }
    }

    pub(super) const fn block(self, block: &'static str) -> Self {
        Self { block, ..self }
    }

    pub(super) const fn guesses(self, guesses: &'static str) -> Self {
        Self { guesses, ..self }
    }
}
