//! The names of a pass and of a cell, as `last_run` and the reports write them.

use std::fmt;

use crate::{Case, Role, StepId, Viewport};

/// What tells one pass of a runbook from another. A part is `None` where it does not apply.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PassKey {
    /// The role that runs it.
    pub role: Option<Role>,
    /// The case, or [`Case::once`] for a role that runs once.
    pub case: Option<Case>,
    /// The screen size.
    pub viewport: Option<Viewport>,
}

/// One step in one pass.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell {
    /// The step.
    pub step: StepId,
    /// The pass.
    pub pass: PassKey,
}

impl PassKey {
    /// The end of a test's name, from the space before `as`.
    pub fn suffix(&self) -> String {
        let mut suffix = String::new();
        if let Some(role) = &self.role {
            suffix.extend([" as ", role.as_str()]);
        }
        if let Some(case) = self.case.as_ref().filter(|case| !case.is_once()) {
            suffix.extend([" in ", case.as_str()]);
        }
        if let Some(viewport) = &self.viewport {
            suffix.extend([" @ ", viewport.as_str()]);
        }
        suffix
    }

    /// For the head of a column: as `Display`, less the case of a role that runs once.
    pub fn label(&self) -> String {
        self.to_string().replace("/*", "")
    }

    /// Reads what `Display` writes.
    pub fn parse(key: &str) -> Self {
        let (rest, viewport) = key.split_once('@').unwrap_or((key, ""));
        let (role, case) = rest.split_once('/').unwrap_or((rest, ""));
        let [role, case, viewport] =
            [role, case, viewport].map(|part| Some(part.trim()).filter(|part| !part.is_empty()));
        Self {
            role: role.map(Role::new),
            case: case.map(Case::new),
            viewport: viewport.map(Viewport::new),
        }
    }
}

/// `role/case@viewport`, as in `last_run`.
impl fmt::Display for PassKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(role) = &self.role {
            write!(f, "{role}")?;
        }
        if let Some(case) = &self.case {
            write!(f, "/{case}")?;
        }
        if let Some(viewport) = &self.viewport {
            write!(f, "@{viewport}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.step, self.pass.suffix())
    }
}
