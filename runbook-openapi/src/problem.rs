//! One way in which a request or a reply differs from the document.

use serde_json::Value;

use crate::files::{Flaw, Place};

/// One way in which a request or a reply differs from the document.
#[derive(Debug, Clone)]
pub struct Problem {
    /// Which rule it breaks.
    pub kind: ProblemKind,
    /// The part that differs, such as ``the body's `items[0].total` ``.
    pub subject: String,
    /// Such as `expected an integer`. It holds no value of the exchange.
    pub complaint: String,
    /// What the exchange has there, if that helps. It may be a secret.
    pub actual: Option<Value>,
    /// Where the document says so.
    pub place: Place,
}

/// Which rule a [`Problem`] breaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProblemKind {
    /// The operation has no reply with this status.
    Status,
    /// The body is missing, or is of a type that is not listed.
    ContentType,
    /// A header or a parameter is missing, or breaks its schema.
    Field,
    /// The body breaks its schema.
    Body,
    /// A `writeOnly` property came back.
    WriteOnly,
    /// The document cannot be used here, so the exchange went unchecked.
    Document,
}

impl Problem {
    pub(crate) fn new(
        kind: ProblemKind,
        subject: impl Into<String>,
        complaint: impl Into<String>,
        place: &Place,
    ) -> Self {
        let (subject, complaint) = (subject.into(), complaint.into());
        Self { kind, subject, complaint, actual: None, place: place.clone() }
    }

    pub(crate) fn got(self, actual: impl Into<Value>) -> Self {
        Self { actual: Some(actual.into()), ..self }
    }

    pub(crate) fn of_flaw(subject: &str, flaw: &Flaw) -> Self {
        let complaint = format!("it cannot be checked, since {}", flaw.message);
        Self::new(ProblemKind::Document, subject, complaint, &flaw.place)
    }

    pub(crate) fn write_only(subject: String, value: &Value, place: &Place) -> Self {
        let complaint = "it is `writeOnly`, and must not come back";
        Self::new(ProblemKind::WriteOnly, subject, complaint, place).got(value.clone())
    }

    /// In words. `show` gets the JSON of the actual value, to mask it and to cut it short. A
    /// `writeOnly` value is never shown.
    pub fn describe(&self, show: impl Fn(&str) -> String) -> String {
        let Self { subject, complaint, .. } = self;
        match self.actual.as_ref().filter(|_| self.kind != ProblemKind::WriteOnly) {
            Some(actual) => format!("{subject}: {complaint}, got {}", show(&actual.to_string())),
            None => format!("{subject}: {complaint}"),
        }
    }
}
