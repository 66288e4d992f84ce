//! One probe, as it is planned.

use std::sync::Arc;

use runbook_core::diagnostic::Span;
use runbook_format::config::ProbeKind;
use runbook_format::request::Request;
use runbook_format::{Case, PlannedPass, Role};
use serde_json::Value;

use crate::auth::Forgery;

#[derive(Clone)]
pub(super) struct Probe {
    /// The index of the step that it is derived from.
    pub(super) step: usize,
    pub(super) moment: Moment,
    /// Who sends it. `None` with role tracking off.
    pub(super) role: Option<Role>,
    /// A role that the step allows, which reads the data.
    pub(super) reader: Option<Role>,
    pub(super) aim: Aim,
}

/// When in its pass a probe is sent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Moment {
    BeforeTheStep,
    AfterTheStep,
    AfterCleanup,
}

#[derive(Clone)]
pub(super) enum Aim {
    /// The step's request as the probe's role.
    Role(Rule),
    /// The step's request with no credentials, or with forged ones.
    Credentials {
        forgery: Option<Forgery>,
        rule: Rule,
        may_try_password: bool,
    },
    /// An operation of the document that no step sends.
    OtherMethod {
        request: Arc<Request>,
        rule: Rule,
    },
    /// A list, which must not show the record that `name` stands for, or these keys of it.
    List {
        request: Arc<Request>,
        name: Option<String>,
        hidden_keys: Vec<String>,
        rule: Statement,
    },
    /// The step's request with `child` from the pass `donor`, in which `parent` is another.
    WrongParent {
        donor: Arc<PlannedPass>,
        parent: String,
        child: String,
    },
    /// Stands for the probes that only the document can tell, once it has been read.
    Documented,
    /// Each of `values` in turn, until one does not come back.
    MassAssignment {
        path: Vec<String>,
        values: Vec<Value>,
    },
    OddInput(Oddity),
    /// The step's `GET`, of what Cleanup has removed.
    Gone,
    /// The step itself. If it fails, the refusals before it prove nothing.
    Control,
}

/// A value of the wrong type, and its place.
#[derive(Clone)]
#[cfg_attr(not(feature = "openapi"), allow(dead_code))]
pub(super) enum Oddity {
    /// Counted from the end, less any empty ones.
    Segment {
        from_end: usize,
    },
    Query {
        name: String,
    },
    Field {
        path: Vec<String>,
        value: Value,
    },
}

/// What the project says of a role and a request.
#[derive(Clone, PartialEq)]
pub(super) enum Rule {
    Allowed,
    Denied(Statement),
    Unstated,
}

/// A rule in words, and the place in the runbook to show with it.
#[derive(Clone, PartialEq)]
pub(super) struct Statement {
    pub(super) text: String,
    pub(super) span: Span,
}

impl Aim {
    pub(super) fn kind(&self) -> ProbeKind {
        match self {
            Self::Role(_) | Self::Control => ProbeKind::UntestedRole,
            Self::Credentials { .. } => ProbeKind::BadCredentials,
            Self::OtherMethod { .. } => ProbeKind::OtherMethod,
            Self::List { .. } => ProbeKind::ListLeaks,
            Self::WrongParent { .. } => ProbeKind::WrongParent,
            Self::MassAssignment { .. } => ProbeKind::MassAssignment,
            Self::Documented | Self::OddInput(_) | Self::Gone => ProbeKind::OddInput,
        }
    }
}

/// ` in <case>`, or nothing.
pub(super) fn in_case(case: Option<&Case>) -> String {
    case.map(|case| format!(" in {case}")).unwrap_or_default()
}
